use std::process::ExitCode;

use deltaglass::app::Launch;
use deltaglass::{allocator, shell};
use deltaglass_cli::{Arguments, Next, VerboseLines};
use deltaglass_core::signals::Signals;
use deltaglass_core::{Result, environment};
use deltaglass_table::Config;
use deltaglass_table::settings::Home;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// The system's allocator gives large buffers back at once, and a query then spends its time on page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // SAFETY: no thread has been started yet.
    unsafe { environment::normalize_variables() };
    let arguments = Arguments::of_process();
    if arguments.verbose {
        let ours = Targets::new().with_target("deltaglass", LevelFilter::DEBUG).with_default(LevelFilter::WARN);
        let lines = tracing_subscriber::fmt::layer().with_writer(|| VerboseLines).with_ansi(false);
        tracing_subscriber::registry().with(lines).with(ours).init();
    }
    deltaglass_core::start_pool();
    let signals = Signals::default();
    let status = run(arguments, &signals).unwrap_or_else(|error| deltaglass_cli::report(&error));
    signals.end_process();
    status
}

fn run(arguments: Arguments, signals: &Signals) -> Result<ExitCode> {
    let home = Home::find();
    let config = Config::default();
    let (read_only, time_zone) = (arguments.read_only, arguments.time_zone);
    match deltaglass_cli::run(arguments, &home, &config, signals)? {
        Next::Exit(status) => Ok(status),
        Next::Window { open, at, is_demo } => {
            allocator::avoid_huge_pages();
            #[cfg(windows)]
            leave_own_console();
            shell::open_window(Launch { home, config, open, at, read_only, is_demo, time_zone }, signals)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Windows gives a program that starts from Explorer a console of its own, and since Windows 11 24H2 the manifest
/// prevents that. A terminal's console is shared, and stays.
#[cfg(windows)]
fn leave_own_console() {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetConsoleProcessList(processes: *mut u32, count: u32) -> u32;
        safe fn FreeConsole() -> i32;
    }
    let mut processes = [0; 2];
    // SAFETY: the list has room for the two ids that are asked for.
    if unsafe { GetConsoleProcessList(processes.as_mut_ptr(), 2) } == 1 {
        FreeConsole();
    }
}
