//! Tests environment variables that are empty or hold a stray character.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use crate::support::*;

/// Builds a command that reads a bucket with dummy keys, from a loopback server that denies every request.
fn with_bucket(fixture: &Fixture) -> Command {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let _ = client.write_all(b"HTTP/1.1 403 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
    });
    let mut command = program(&fixture.sibling("home"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
        command.env_remove(name);
    }
    command.envs([("AWS_ACCESS_KEY_ID", "dummy"), ("AWS_SECRET_ACCESS_KEY", "dummy"), ("AWS_ENDPOINT_URL", &endpoint)]);
    command.env("HOME", fixture.sibling("home")).env("NO_PROXY", "127.0.0.1").args(["history", "s3://lake/t"]);
    command
}

fn stderr(command: &mut Command) -> String {
    String::from_utf8(output_of(command).stderr).unwrap()
}

#[test]
fn a_line_ending_is_trimmed_from_a_credential_and_any_other_stray_character_is_named() {
    let fixture = Fixture::empty();
    for variable in ["AWS_SESSION_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_REGION"] {
        assert_has(&stderr(with_bucket(&fixture).env(variable, "dummy\r")), &["access is denied"]);
        for value in ["hunter2\nx", "“hunter2”"] {
            let refusal = stderr(with_bucket(&fixture).env(variable, value));
            assert_has(&refusal, &[&variable.to_lowercase(), "stray character"]);
            assert!(!refusal.contains("hunter2"));
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_empty_variable_never_means_the_working_folder() {
    let fixture = Fixture::people();
    let mut command = program(&fixture.sibling("home"));
    command.env("DELTAGLASS_HOME", "").env("XDG_DATA_HOME", fixture.sibling("data")).current_dir(&fixture.root);
    let printed = String::from_utf8(output_of(command.arg("cache")).stdout).unwrap();
    assert_has(&printed, &[fixture.sibling("data/deltaglass/cache").to_str().unwrap()]);

    // A checkpoint is drafted in a temporary folder, and nobody can make one in `/proc`.
    let mut command = program(&fixture.sibling("home"));
    command.env("TMPDIR", "").current_dir("/proc").args(["checkpoint", fixture.path(), "--yes"]);
    assert_eq!(stderr(&mut command), "");
}

#[test]
fn clearing_the_cache_deletes_only_its_own_files() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("cache/a");
    fs::create_dir_all(&folder).unwrap();
    let [block, notes] = [&"a".repeat(32), "notes.txt"].map(|name| folder.join(name));
    fs::write(&block, "ours").unwrap();
    fs::write(&notes, "theirs").unwrap();
    assert_eq!(run_in(home.path(), &["cache", "--clear"]).status, 0);
    assert!(!block.exists() && notes.exists());
}
