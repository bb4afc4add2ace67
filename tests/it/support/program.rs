//! Runs the real binary.

use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub struct RunResult {
    pub status: i32,
    pub out: String,
    pub err: String,
}

pub fn program(home: &std::path::Path) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO_BIN_EXE_deltaglass").expect("Cargo names the binary"));
    command.env("DELTAGLASS_HOME", home).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command.env_remove("DELTAGLASS_TIME_ZONE");
    // No test may reach the catalog or the cluster of whoever runs it.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("DATABRICKS_")) {
        command.env_remove(name);
    }
    command.env_remove("SPARK_REMOTE").env("DATABRICKS_CONFIG_FILE", home.join("databrickscfg"));
    command
}

/// Works like [`Command::output`], with a deadline.
#[track_caller]
pub fn output_of(command: &mut Command) -> Output {
    super::wait_for_exit(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

pub fn run_in(home: &std::path::Path, arguments: &[&str]) -> RunResult {
    let output = output_of(program(home).args(arguments));
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    RunResult { status: output.status.code().unwrap(), out, err }
}

pub fn run(arguments: &[&str]) -> RunResult {
    run_in(tempfile::tempdir().unwrap().path(), arguments)
}

#[track_caller]
pub fn output(arguments: &[&str]) -> String {
    let ran = run(arguments);
    assert_eq!(ran.status, 0, "{}", ran.err);
    ran.out
}

#[track_caller]
pub fn json_lines(arguments: &[&str]) -> Vec<Value> {
    output(arguments).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Runs a command that must fail, and returns its `error:` line and any `hint:` line.
#[track_caller]
pub fn refusal(arguments: &[&str]) -> String {
    let ran = run(arguments);
    assert_eq!(ran.status, 1, "{}{}", ran.out, ran.err);
    ran.err[ran.err.find("error: ").unwrap()..].trim_end().into()
}
