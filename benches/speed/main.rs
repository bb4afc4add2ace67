//! Measures what timing the whole process cannot show. docs/performance.md has the instructions and the figures.

mod index;
mod window;

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use deltaglass_core::Result;

const TABLES: [&str; 4] = ["long-log", "many-files", "big-rows", "wide"];

type Part = fn(&Path) -> Result<()>;

const PARTS: [(&str, Part); 7] = [
    ("scrub", index::scrub),
    ("extend", index::extend),
    ("launch", window::launch),
    ("demo", window::demo),
    ("frames", window::frames),
    ("anatomy", window::anatomy),
    ("lakehouse", window::lakehouse),
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let Some((tables, wanted)) = arguments.split_first() else {
        eprintln!("usage: cargo bench -- TABLES [{}]...", PARTS.map(|(name, _)| name).join("|"));
        return ExitCode::from(2);
    };
    let mut parts = PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name));
    match parts.try_for_each(|(_, run)| run(Path::new(tables))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => deltaglass_cli::report(&error),
    }
}

fn median(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let time = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    Ok(percentile((0..runs).map(time).collect::<Result<_>>()?, 50))
}

fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort();
    times[(times.len() - 1) * percent / 100]
}
