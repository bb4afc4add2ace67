//! The rules of docs/architecture.md that the compiler cannot check.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::contents;

fn project() -> PathBuf {
    env!("CARGO_MANIFEST_DIR").into()
}

fn read(path: &str) -> String {
    fs::read_to_string(project().join(path)).unwrap()
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The manual's list from the top down, as module paths such as `delta::log`.
fn layers() -> Vec<String> {
    let paths = captures(r"(?m)^\| `src/([\w/]+)(?:\.rs)?` \|", &read("docs/architecture.md"));
    paths.iter().map(|path| path.replace('/', "::")).collect()
}

fn layer_of(path: &str, layers: &[String]) -> Option<usize> {
    layers.iter().position(|layer| format!("{path}::").starts_with(&format!("{layer}::")))
}

fn module_of(file: &Path) -> String {
    let relative = file.strip_prefix(project().join("src")).unwrap().with_extension("");
    let parts: Vec<&str> = relative.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
    parts.join("::")
}

/// `a::{b, c::{d, e}}` as `a::b`, `a::c::d` and `a::c::e`.
fn without_braces(code: &str) -> String {
    let innermost = Regex::new(r"((?:\w+::)+)\{([^{}]*)\}").unwrap();
    let mut code = code.to_owned();
    while let Some(group) = innermost.captures(&code) {
        let paths: Vec<String> = group[2].split(',').map(|name| format!("{}{}", &group[1], name.trim())).collect();
        code = code.replace(&group[0], &paths.join(", "));
    }
    code
}

/// Every path into the crate that a module's code spells, in a `use` or anywhere else.
fn imports(module: &str, source: &str) -> Vec<String> {
    let before_tests = source.split("#[cfg(test)]").next().unwrap();
    let code: String = before_tests.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let reexports = captures(r"\b(\w+::\w+)", &without_braces(&read("src/delta/mod.rs")));
    let mut imports = Vec::new();
    for spelled in captures(r"\b((?:crate|super)(?:::\w+)+)", &without_braces(&code)) {
        let mut path: Vec<&str> = module.split("::").collect();
        for part in spelled.split("::") {
            match part {
                "crate" => path.clear(),
                "super" => path.truncate(path.len() - 1),
                name => path.push(name),
            }
        }
        // `delta::Table` is `delta::table::Table`.
        if let ["delta", name, ..] = path[..]
            && let Some(home) = reexports.iter().find(|reexport| reexport.ends_with(&format!("::{name}")))
        {
            path = vec!["delta", home];
        }
        imports.push(path.join("::"));
    }
    imports
}

fn upward_imports(module: &str, source: &str) -> Vec<String> {
    let layers = layers();
    let own = layer_of(module, &layers).unwrap_or_else(|| panic!("docs/architecture.md does not list {module}"));
    let mut upward = imports(module, source);
    upward.retain(|import| layer_of(import, &layers).is_some_and(|layer| layer < own));
    upward
}

#[test]
fn every_import_points_down() {
    let mut faults = Vec::new();
    for (file, source) in contents(&project().join("src")) {
        let module = module_of(&file);
        if ["lib", "main", "delta"].contains(&module.as_str()) {
            continue;
        }
        for import in upward_imports(&module, str::from_utf8(&source).unwrap()) {
            faults.push(format!("{module} imports {import}"));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn an_upward_import_is_found_however_it_is_spelled() {
    for (source, found) in [
        ("use crate::delta::rows::file;", "delta::rows::file"),
        ("use crate::delta::{store::{Stat, Store}, sql::Query};", "delta::sql::Query"),
        ("use crate::delta::{\n    Result,\n    Table,\n};", "delta::table::Table"),
        ("use super::super::diff;", "delta::diff"),
        ("fn f() { format!(\"{}\", crate::ui::title()); }", "ui::title"),
    ] {
        assert_eq!(upward_imports("delta::log::raw", source), [found]);
    }
    assert_eq!(upward_imports("delta::log::raw", "use super::index; // crate::words\n/// crate::ui"), [""; 0]);
}

#[test]
fn the_manual_names_every_folder() {
    let manual = read("docs/architecture.md");
    for file in contents(&project().join("src")).keys() {
        let folder = file.parent().unwrap().file_name().unwrap().to_str().unwrap();
        assert!(manual.contains(&format!("{folder}/")) || manual.contains(&format!("/{folder}`")), "{folder}");
    }
}

/// A profile inherits overrides too, and they beat its own `opt-level`.
#[test]
fn the_published_profile_raises_every_crate_that_the_release_profile_leaves_at_level_1() {
    let manifest = read("Cargo.toml");
    let at_level = |profile: &str, level: u8| -> BTreeSet<String> {
        let section =
            manifest.split(&format!("[profile.{profile}.package]")).nth(1).unwrap().split("\n[").next().unwrap();
        captures(&format!(r"(?m)^([\w-]+)\.opt-level = {level}"), section).into_iter().collect()
    };
    assert!(!at_level("release", 1).is_empty());
    assert_eq!(at_level("release", 1), at_level("dist", 3));
}
