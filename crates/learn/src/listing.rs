//! A small folder as a tree of lines, for a lesson to show.

use std::fs::{self, DirEntry};
use std::path::Path;

use deltaglass_core::{Error, Result, words};

/// Longer names are clipped, since a lesson's panel is narrow.
const MAX_NAME_LENGTH: usize = 25;

pub fn of(folder: &Path) -> Result<Vec<String>> {
    let mut lines = vec![format!("{}/", folder.file_name().unwrap_or_default().to_string_lossy())];
    add(folder, 1, &mut lines).map_err(|cause| Error::io("list", folder, &cause))?;
    Ok(lines)
}

fn add(folder: &Path, depth: usize, lines: &mut Vec<String>) -> std::io::Result<()> {
    let mut entries: Vec<DirEntry> = fs::read_dir(folder)?.collect::<Result<_, _>>()?;
    entries.sort_by_key(DirEntry::file_name);
    let indent = "  ".repeat(depth);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            lines.push(format!("{indent}{name}/"));
            add(&entry.path(), depth + 1, lines)?;
            continue;
        }
        let short = match name.rsplit_once('.') {
            Some((stem, extension)) if name.len() > MAX_NAME_LENGTH => {
                format!("{}.{extension}", words::clipped(stem, 16))
            }
            _ => name,
        };
        lines.push(format!("{:30}{:>7}", indent.clone() + &short, words::bytes(entry.metadata()?.len())));
    }
    Ok(())
}
