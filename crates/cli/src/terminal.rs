//! Standard output and error. Control characters from a table never reach a terminal raw.
//!
//! The secrets in URLs are hidden, except in what is written as bytes: rows and code must be exact.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use deltaglass_core::{Error, Progress, Remedy, Result, TextPosition, Warnings, error, secrets, words};
use deltaglass_table::Config;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use crate::columns::{Heading, Layout};

const BUFFER: usize = 64 << 10;

pub struct Terminal {
    pub config: Config,
    pub progress: Progress,
    pub is_tty: bool,
    /// Whether a closed pipe ends the command. If not, the rest of its output is dropped.
    stops_on_closed_pipe: bool,
    pub hit_closed_pipe: bool,
    pending: Vec<u8>,
    /// Whether JSON objects go into one array, and whether that has been opened.
    wants_array: bool,
    has_open_array: bool,
    bar: Option<ProgressBar>,
    warnings: Mutex<Vec<Warnings>>,
    /// While a command runs on a folder, each line starts with the name of the current table.
    pub current_table: Option<String>,
    pub name_width: usize,
}

impl Terminal {
    pub fn new(config: Config, stops_on_closed_pipe: bool, wants_array: bool) -> Self {
        let progress = Progress::default();
        let bar = io::stderr().is_terminal().then(|| show_progress(progress.clone()));
        Self {
            config,
            progress,
            is_tty: io::stdout().is_terminal(),
            stops_on_closed_pipe,
            hit_closed_pipe: false,
            pending: Vec::new(),
            wants_array,
            has_open_array: false,
            bar,
            warnings: Mutex::default(),
            current_table: None,
            name_width: 0,
        }
    }

    fn with_table_name(&self, text: &str) -> String {
        self.current_table.as_ref().map_or(text.into(), |name| format!("{name}: {text}"))
    }

    /// Prints a line on standard error.
    pub fn note(&self, text: &str) {
        self.without_bar(|| to_standard_error(&self.with_table_name(text)));
    }

    pub fn warn(&self, text: &str) {
        self.without_bar(|| to_standard_error(&format!("warning: {}", self.with_table_name(text))));
    }

    /// Registers warnings that may still grow as rows are read. `flush_warnings` prints them.
    pub fn warn_later(&self, warnings: Warnings) {
        self.warnings.lock().push(warnings);
    }

    pub fn flush_warnings(&self) {
        for warning in self.warnings.lock().drain(..).flat_map(|warnings| warnings.all()).unique() {
            self.warn(&warning);
        }
    }

    pub fn line(&mut self, text: &str) -> Result<()> {
        self.line_of_code(&secrets::redact(text))
    }

    /// Prints a line without redacting it, since that would change what the code does.
    pub fn line_of_code(&mut self, text: &str) -> Result<()> {
        let width = self.name_width;
        let line = self.current_table.as_ref().map_or(text.into(), |name| format!("{name:width$}  {text}"));
        Ok(writeln!(self, "{}", words::printable(&line))?)
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        let line = encoded(self.current_table.as_deref(), value)?;
        self.write_json(&format!("{}\n", secrets::redact_json(&line)))
    }

    /// The field `code` is not redacted, since that would change what the code does.
    pub fn json_with_code(&mut self, value: &Value, code: &str) -> Result<()> {
        let line = encoded(self.current_table.as_deref(), value)?;
        let mut safe: Value = serde_json::from_str(&secrets::redact_json(&line))?;
        safe[code] = value[code].clone();
        self.write_json(&format!("{safe}\n"))
    }

    /// Prints a JSON line for each item, and encodes them in parallel.
    pub fn json_lines<T: Sync, L: Serialize>(&mut self, items: &[T], line: impl Fn(&T) -> L + Sync) -> Result<()> {
        let current_table = self.current_table.clone();
        let encode = |items: &[T]| {
            let mut text = String::new();
            for item in items {
                let line = encoded(current_table.as_deref(), &line(item))?;
                text.push_str(&secrets::redact_json(&line));
                text.push('\n');
            }
            Ok(text)
        };
        for window in items.chunks(8192) {
            let texts: Vec<String> = window.par_chunks(512).map(encode).collect::<Result<_>>()?;
            for text in &texts {
                self.write_json(text)?;
            }
        }
        Ok(())
    }

    /// Each of the `lines` is an object.
    fn write_json(&mut self, lines: &str) -> Result<()> {
        if !self.wants_array {
            return Ok(self.write_all(lines.as_bytes())?);
        }
        for object in lines.lines() {
            let before = if std::mem::replace(&mut self.has_open_array, true) { ',' } else { '[' };
            write!(self, "{before}\n{object}")?;
        }
        Ok(())
    }

    /// A command that fails before its first object prints no array, since an empty one would be an answer.
    pub fn close_array(&mut self, has_succeeded: bool) -> io::Result<()> {
        if self.has_open_array {
            writeln!(self, "\n]")
        } else if self.wants_array && has_succeeded {
            writeln!(self, "[]")
        } else {
            Ok(())
        }
    }

    /// `>` before a heading aligns its column right.
    pub fn table<const N: usize>(
        &mut self,
        headings: [&str; N],
        rows: impl Iterator<Item = [String; N]> + Clone,
    ) -> Result<()> {
        let headings = headings
            .map(|heading| Heading { name: heading.trim_start_matches('>'), aligns_right: heading.starts_with('>') });
        let rows = rows.map(|row| row.map(|cell| secrets::redact(&cell).into_owned()));
        let mut layout = Layout::new(headings.into());
        for row in rows.clone() {
            layout.measure(&row);
        }
        layout.write_headings(self)?;
        for row in rows {
            layout.write_row(self, &row)?;
        }
        Ok(())
    }

    pub fn hide_progress(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn without_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    fn send(&mut self, end: usize) -> io::Result<()> {
        let content = &self.pending[..end];
        let sent = self.without_bar(|| {
            let mut out = io::stdout();
            if self.is_tty {
                out.write_all(words::escaped(&String::from_utf8_lossy(content)).as_bytes())?;
            } else {
                out.write_all(content)?;
            }
            out.flush()
        });
        self.pending.drain(..end);
        let Err(cause) = sent else { return Ok(()) };
        if cause.kind() != io::ErrorKind::BrokenPipe {
            return Err(io::Error::other(Error::io_at("write to", "standard output", &cause)));
        }
        if !self.stops_on_closed_pipe {
            return Ok(());
        }
        self.hit_closed_pipe = true;
        Err(io::Error::other(error!(ClosedPipe, "nobody reads the output.")))
    }
}

impl Write for Terminal {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(content);
        if self.pending.len() >= BUFFER {
            self.progress.check().map_err(io::Error::other)?;
            // A screen gets whole lines, so that no character is cut in two.
            let whole_lines = || memchr::memrchr(b'\n', &self.pending).map_or(0, |last| last + 1);
            self.send(if self.is_tty { whole_lines() } else { self.pending.len() })?;
        }
        Ok(content.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send(self.pending.len())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.hide_progress();
    }
}

fn encoded<T: Serialize>(table: Option<&str>, fields: &T) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct OfTable<'a, T> {
        table: &'a str,
        #[serde(flatten)]
        fields: &'a T,
    }
    match table {
        Some(table) => serde_json::to_string(&OfTable { table, fields }),
        None => serde_json::to_string(fields),
    }
}

fn show_progress(progress: Progress) -> ProgressBar {
    const UNITS: f32 = 1000.0;
    let style = ProgressStyle::with_template("{spinner} {msg} {bar:30}").unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::new(UNITS as u64).with_style(style);
    let shown = bar.clone();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(300));
        while !shown.is_finished() {
            shown.set_message(progress.stage());
            shown.set_position((progress.fraction().unwrap_or(0.0) * UNITS) as u64);
            std::thread::sleep(Duration::from_millis(100));
        }
    });
    bar
}

fn to_standard_error(text: &str) {
    let line = format!("{}\n", words::printable(&secrets::redact(&text.replace('\n', " "))));
    // With standard error closed, there is nobody left to tell.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// The writer for `--verbose`. It relies on `tracing` to write each event with one call.
pub struct VerboseLines;

impl Write for VerboseLines {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        to_standard_error(String::from_utf8_lossy(event).trim_end());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn report(error: &Error) -> ExitCode {
    let place = error.position.map(|TextPosition { line, column }| format!(" (line {line}, column {column})"));
    to_standard_error(&format!("error: {}{}", error.message, place.unwrap_or_default()));
    if let Some(hint) = &error.hint {
        to_standard_error(&format!("hint: {hint}"));
    }
    match error.remedy.as_deref() {
        Some(Remedy::RunOnSpark) => to_standard_error("hint: Add --spark to plan it here and run it on a cluster."),
        Some(Remedy::AcceptStale(_)) => to_standard_error("hint: Or add --accept-stale to read the folder as it is."),
        Some(Remedy::Repair) => {
            to_standard_error("hint: `deltaglass repair` shows what can be saved, and changes nothing.")
        }
        _ => {}
    }
    ExitCode::FAILURE
}
