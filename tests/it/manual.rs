//! The manual's examples give the output that it shows, and its links lead somewhere.
//!
//! A `console` block holds `$ deltaglass …` lines, each followed by its output. A line `...` stands for any lines.
//! The commands of one page run in order, in that page's own copy of the demo, which the manual calls `/data/lake`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::support::{output_of, program};

/// Each pattern matches text that differs between runs of the demo, and is replaced on both sides of a comparison.
const MASKS: [(&str, &str); 11] = [
    (r"\\+", "/"),
    (r#"([A-Z]:)?/[^`"]*/lake\b"#, "LAKE"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?", "TIME"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|deltaglass-[0-9a-f]{12}", "ID"),
    // Times and the order of rows change how well a file compresses.
    (r"\b\d[\d.]* [KM]?B\b", "SIZE"),
    (r"^sizeInBytes +\d+", "sizeInBytes SIZE"),
    // The daily loads are smaller at weekends, so what an overwrite replaced depends on today's weekday.
    (r"^7,\d{3} rows will come back|keeps its \d{3} new rows", "LOADS"),
    // A revert lists its conflicts in no fixed order.
    (r"^order_id = \d+", "ROW"),
    // The deltalake crate writes the two rows of an update to the feed in either order.
    (r"^42 +(click +update_preimage|purchase +update_postimage) +2 +TIME", "FEED"),
    // A column is as wide as its widest value.
    (r" +", " "),
    (r"^ | $", ""),
];

fn repository() -> &'static Path {
    let is_root = |folder: &&Path| folder.join("docs/tutorial.md").exists();
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().find(is_root).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let folders = [repository().to_owned(), repository().join("docs")];
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).sorted().collect()
}

fn read(page: &Path) -> String {
    fs::read_to_string(page).unwrap().replace("\r\n", "\n")
}

struct Example {
    command: String,
    shown: String,
}

fn examples(page: &Path) -> Vec<Example> {
    let blocks = Regex::new(r"(?ms)^```console\n(.*?)^```").unwrap();
    let mut examples = Vec::new();
    for block in blocks.captures_iter(&read(page)) {
        assert!(block[1].starts_with("$ "), "{}: a console block must start with a command", page.display());
        for line in block[1].lines() {
            match line.strip_prefix("$ ") {
                Some(command) => examples.push(Example { command: command.into(), shown: String::new() }),
                None => examples.last_mut().unwrap().shown += &format!("{line}\n"),
            }
        }
    }
    examples
}

/// The copies keep their modification times, since vacuum and the doctor depend on them.
fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let copy = to.join(entry.file_name());
        let metadata = entry.metadata().unwrap();
        if metadata.is_dir() {
            copy_folder(&entry.path(), &copy);
        } else {
            fs::copy(entry.path(), &copy).unwrap();
            File::options().write(true).open(copy).unwrap().set_modified(metadata.modified().unwrap()).unwrap();
        }
    }
}

/// Masks the lines, and moves standard error's to the end, since a page interleaves them as a terminal does.
fn comparable(output: &str) -> Vec<String> {
    static PATTERNS: LazyLock<[(Regex, &str); MASKS.len()]> =
        LazyLock::new(|| MASKS.map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask)));
    let masked = |line: &str| {
        PATTERNS.iter().fold(line.to_owned(), |line, (pattern, mask)| pattern.replace_all(&line, *mask).into_owned())
    };
    let is_diagnostic = |line: &&str| ["warning: ", "error: ", "hint: "].iter().any(|start| line.starts_with(start));
    output.lines().sorted_by_key(is_diagnostic).map(masked).collect()
}

fn is_match(shown: &[String], real: &[String]) -> bool {
    match shown {
        [] => real.is_empty(),
        [gap, rest @ ..] if gap == "..." => (0..=real.len()).any(|skipped| is_match(rest, &real[skipped..])),
        [line, rest @ ..] => real.first() == Some(line) && is_match(rest, &real[1..]),
    }
}

/// Runs an example, and says how it went wrong if it did.
fn fault_of(Example { command, shown }: &Example, home: &Path, lake: &Path) -> Option<String> {
    let words = shlex::split(command).filter(|words| words[0] == "deltaglass");
    let Some(words) = words else { return Some(format!("`{command}` is not a deltaglass command")) };
    let output = output_of(program(home).current_dir(lake).args(&words[1..]));
    let real = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let should_fail = shown.lines().any(|line| line.starts_with("error: "));
    // `anomalies` exits with 3 when it has found something.
    let has_succeeded = matches!(output.status.code(), Some(0 | 3));
    let is_right = has_succeeded != should_fail && is_match(&comparable(shown), &comparable(&real));
    (!is_right).then(|| format!("$ {command}\n--- The page shows\n{shown}--- It gave, with {}\n{real}", output.status))
}

#[test]
fn every_example_gives_the_output_that_the_manual_shows() {
    let scratch = tempfile::tempdir().unwrap();
    let demo = scratch.path().join("demo");
    let written = output_of(program(&scratch.path().join("home")).args(["demo", "--no-window"]).arg(&demo));
    assert!(written.status.success(), "{}", String::from_utf8_lossy(&written.stderr));

    let mut faults = Vec::new();
    for page in pages() {
        let examples = examples(&page);
        if examples.is_empty() {
            continue;
        }
        let folder = tempfile::tempdir().unwrap();
        let [home, lake] = ["home", "lake"].map(|name| folder.path().join(name));
        copy_folder(&demo, &lake);
        let wrong = examples.iter().filter_map(|example| fault_of(example, &home, &lake));
        faults.extend(wrong.map(|fault| format!("{}: {fault}", page.display())));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// A page without its code blocks, in which `#` starts no heading.
fn prose(page: &Path) -> String {
    Regex::new(r"(?ms)^```.*?^```").unwrap().replace_all(&read(page), "").into_owned()
}

/// The anchors of a page's headings, as GitHub forms them.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_relative_link_leads_somewhere() {
    let links = Regex::new(r"\]\(([^():#\s]*)(?:#([^()\s]+))?\)").unwrap();
    let mut broken = Vec::new();
    for page in pages() {
        for link in links.captures_iter(&prose(&page)) {
            let target = if link[1].is_empty() { page.clone() } else { page.parent().unwrap().join(&link[1]) };
            let has_anchor = || link.get(2).is_none_or(|anchor| anchors(&target).contains(&anchor.as_str().into()));
            if !target.exists() || !has_anchor() {
                broken.push(format!("{}: {}", page.display(), &link[0]));
            }
        }
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}
