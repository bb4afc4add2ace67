//! Reads a JSON log file one action at a time.

use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;

use deltaglass_core::{Error, Progress, Result, bail};

use crate::Store;
use crate::store::{Stat, StoredFile};

pub const MAX_LINE: u64 = 64 << 20;

/// Visits each line that is not blank, with its byte offset, from `start` until the visitor breaks.
pub fn each_line(
    store: &Store,
    path: &str,
    start: u64,
    progress: &Progress,
    visit: impl FnMut(u64, &str) -> serde_json::Result<ControlFlow<()>>,
) -> Result<Stat> {
    let file = store.open(path, progress)?;
    read_lines(store, path, &file, start, visit).inspect_err(|error| file.distrust_after(error))
}

fn read_lines(
    store: &Store,
    path: &str,
    file: &StoredFile,
    start: u64,
    mut visit: impl FnMut(u64, &str) -> serde_json::Result<ControlFlow<()>>,
) -> Result<Stat> {
    let mut reader = BufReader::with_capacity(file.stat.size.clamp(1, 64 << 10) as usize, file.reader_at(start));
    let mut joined = Vec::new();
    let mut offset = start;
    let unreadable = |cause| Error::io_at("read", store.locate(path), &cause);
    for number in 1_u64.. {
        // Only a line that crosses the buffer's end is copied.
        let buffered = memchr::memchr(b'\n', reader.fill_buf().map_err(unreadable)?).map_or(0, |end| end + 1);
        let line = if buffered > 0 {
            &reader.buffer()[..buffered]
        } else {
            joined.clear();
            reader.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut joined).map_err(unreadable)?;
            &joined
        };
        let length = line.len() as u64;
        let damaged = |cause: String| Error::damaged(store.locate(path), format!("line {number} {cause}"));
        if length > MAX_LINE {
            let file = store.locate(path);
            bail!(OverLimit, "line {number} of {file} is longer than deltaglass's limit of {} MiB.", MAX_LINE >> 20);
        }
        let text = str::from_utf8(line).map_err(|_| damaged("is not UTF-8 text".into()))?;
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        let flow = if text.is_empty() { Ok(ControlFlow::Continue(())) } else { visit(offset, text) };
        let flow = flow.map_err(|cause| match cause.is_eof() {
            true => damaged("is cut off (each action must be whole, on one line)".into()),
            false if text.contains('\r') => damaged("has CR line endings (each must be LF or CRLF)".into()),
            false => damaged(format!("is not a valid action ({})", cause.to_string().replace(" line 1 ", " "))),
        })?;
        if length == 0 || flow.is_break() {
            break;
        }
        reader.consume(buffered);
        offset += length;
    }
    Ok(file.stat)
}
