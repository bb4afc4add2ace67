use std::process::ExitCode;

use clap::Parser;
use deltaglass::app::Launch;
use deltaglass::cli::{self, Arguments, Next};
use deltaglass::delta::Result;
use deltaglass::settings::Home;
use deltaglass::ui;

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| cli::report(&error))
}

fn run(arguments: Arguments) -> Result<ExitCode> {
    let (home, read_only) = (Home::find(), arguments.read_only);
    match cli::run(arguments, &home)? {
        Next::Exit(status) => Ok(status),
        Next::Window { open, at } => ui::open_window(Launch { home, open, at, read_only }).map(|()| ExitCode::SUCCESS),
    }
}
