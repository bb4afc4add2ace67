//! Takes the keys that `object_store` cannot name out of a listing, before it reads one.
//!
//! It fails a whole page for a key with `//`, and takes `/a` for `a`, which is another object. No file of a table has
//! such a key, and what is never listed is never vacuumed.

use object_store::path::Path;

use super::refusal::element;

/// The XML elements of a listing for an object and for a folder, each with the child that holds its key.
type Entries = [(&'static str, &'static str); 2];

const OF_S3: Entries = [("Contents", "Key"), ("CommonPrefixes", "Prefix")];
const OF_AZURE: Entries = [("Blob", "Name"), ("BlobPrefix", "Name")];

/// Returns `None` unless the query asks for a listing, and the reply has such a key.
pub fn without_odd_keys(query: &str, reply: &[u8]) -> Option<String> {
    let [objects, folders] = query.split('&').find_map(|pair| match pair {
        "list-type=2" => Some(OF_S3),
        "comp=list" => Some(OF_AZURE),
        _ => None,
    })?;
    let listing = without_odd(&without_odd(str::from_utf8(reply).ok()?, objects), folders);
    (listing.len() < reply.len()).then_some(listing)
}

fn without_odd(listing: &str, (entry, field): (&str, &str)) -> String {
    let (start, end) = (format!("<{entry}>"), format!("</{entry}>"));
    let mut kept = String::with_capacity(listing.len());
    for piece in listing.split_inclusive(&end) {
        match piece.split_once(&start) {
            Some((before, inside)) if !element(inside, field).is_none_or(can_be_named) => kept.push_str(before),
            _ => kept.push_str(piece),
        }
    }
    kept
}

fn can_be_named(escaped: &str) -> bool {
    let Ok(key) = quick_xml::escape::unescape(escaped) else { return false };
    !key.starts_with('/') && Path::parse(&key).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(keys: &[&str], folders: &[&str]) -> String {
        let objects: String = keys.iter().map(|key| format!("<Contents><Key>{key}</Key></Contents>")).collect();
        let folders: String =
            folders.iter().map(|key| format!("<CommonPrefixes><Prefix>{key}</Prefix></CommonPrefixes>")).collect();
        format!("<ListBucketResult><Prefix>/</Prefix>{objects}{folders}</ListBucketResult>")
    }

    #[test]
    fn only_the_keys_that_cannot_be_named_go() {
        let (keys, folders) = (["t/", "t/a &amp; b"], ["t/p=1/"]);
        let odd = listing(&["/t/a", keys[0], "t//a", "t/../a", keys[1], "t/a&#10;"], &["/", folders[0], "t//"]);
        assert_eq!(without_odd_keys("list-type=2&prefix=", odd.as_bytes()), Some(listing(&keys, &folders)));
        assert_eq!(without_odd_keys("list-type=2", listing(&keys, &folders).as_bytes()), None);
        assert_eq!(without_odd_keys("uploadId=1", odd.as_bytes()), None);
    }
}
