//! A path as the store takes it: relative to the table's folder or absolute, decoded, with `/` between its parts.

/// Whether a path starts with a scheme, as `s3://bucket/key` does. One letter is a drive.
pub fn is_remote(path: &str) -> bool {
    let Some(end) = path.find([':', '/']) else { return false };
    let scheme = &path[..end];
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "+-._".contains(letter);
    scheme.len() > 1 && scheme.chars().all(is_allowed) && path[end..].starts_with(":/")
}

pub fn is_absolute(path: &str) -> bool {
    is_remote(path) || std::path::Path::new(path).has_root()
}

/// Whether a path can name a file outside the table's folder, other than through a link.
pub fn may_lead_out(path: &str) -> bool {
    is_absolute(path) || path.split('/').any(|part| part == "..")
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

/// Splits a path into its folder and its name.
pub fn split(path: &str) -> (&str, &str) {
    match memchr::memrchr(b'/', path.as_bytes()) {
        Some(0) => ("/", &path[1..]),
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => ("", path),
    }
}

pub fn folder_of(path: &str) -> &str {
    split(path).0
}

pub fn file_name(path: &str) -> &str {
    split(path).1
}

/// Returns the part that every way of writing a path has in common.
pub fn bare_name(path: &str) -> String {
    file_name(path).to_lowercase()
}
