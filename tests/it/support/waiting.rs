//! Every wait of a test has a deadline, so that a hang fails that test and not the whole run.

use std::io::Read;
use std::process::{Child, Output};
use std::time::{Duration, Instant};

/// Only a hang takes this long.
pub const TIMEOUT: Duration = Duration::from_secs(300);

#[track_caller]
pub fn wait_until(what: &str, is_done: impl FnMut() -> bool) {
    assert!(happens_in_time(is_done), "{what} never happened");
}

fn happens_in_time(mut is_done: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !is_done() {
        if started.elapsed() > TIMEOUT {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

/// Waits for a process and reads its pipes. The process is killed at the deadline.
#[track_caller]
pub fn wait_for_exit(mut child: Child) -> Output {
    let (out, err) = (child.stdout.take(), child.stderr.take());
    let (has_ended, output) = std::thread::scope(|threads| {
        let stdout = threads.spawn(|| read_all(out));
        let stderr = threads.spawn(|| read_all(err));
        let has_ended = happens_in_time(|| child.try_wait().unwrap().is_some());
        if !has_ended {
            child.kill().unwrap();
        }
        let status = child.wait().unwrap();
        (has_ended, Output { status, stdout: stdout.join().unwrap(), stderr: stderr.join().unwrap() })
    });
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(has_ended, "the program never ended: {said}");
    super::assert_no_panic(&said);
    output
}

fn read_all(pipe: Option<impl Read>) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).unwrap();
    }
    bytes
}
