//! The profiles in `~/.databrickscfg`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use deltaglass_core::{Error, Result, absent_as_none, bail, error, words};
use ini::{Ini, ParseOption};
use itertools::Itertools;

/// The section with the settings of the Databricks CLI itself.
const SETTINGS: &str = "__settings__";

fn path() -> PathBuf {
    let usual = || dirs::home_dir().unwrap_or("~".into()).join(".databrickscfg");
    env::var_os("DATABRICKS_CONFIG_FILE").filter(|path| !path.is_empty()).map_or_else(usual, PathBuf::from)
}

fn read() -> Result<Ini> {
    let path = path();
    let text = absent_as_none(fs::read_to_string(&path).map_err(|cause| Error::io("read", &path, &cause)))?;
    let options = ParseOption { enabled_escape: false, ..ParseOption::default() };
    // The parser's own message may quote a token.
    Ini::load_from_str_opt(text.unwrap_or_default().trim_start_matches('\u{feff}'), options).map_err(|cause| {
        error!(
            Unreachable,
            "{} cannot be read at or before line {}.",
            path.display(),
            cause.line,
            hint = "Each line is a [profile], a `key = value` or a comment."
        )
    })
}

/// Lists the profiles that name a host, with the default one first.
pub fn profile_names() -> Result<Vec<String>> {
    let file = read()?;
    let mut names = names_in(&file);
    let default = default_in(&file);
    names.sort_by_key(|name| Some(name) != default.as_ref());
    Ok(names)
}

/// Returns the profile that `databricks auth switch` has chosen, or else `DEFAULT` if that names a host.
pub fn default_name() -> Result<Option<String>> {
    Ok(default_in(&read()?))
}

fn default_in(file: &Ini) -> Option<String> {
    let mut settings = file.section_all(Some(SETTINGS)).flat_map(|fields| fields.iter());
    let chosen = settings.find(|(key, name)| key.eq_ignore_ascii_case("default_profile") && !name.is_empty());
    chosen.map(|(_, name)| name.to_owned()).or_else(|| names_in(file).into_iter().find(|name| name == "DEFAULT"))
}

fn names_in(file: &Ini) -> Vec<String> {
    let with_host = file.iter().filter(|(_, fields)| fields.iter().any(|(key, _)| key.eq_ignore_ascii_case("host")));
    with_host.filter_map(|(name, _)| name.map(String::from)).unique().collect()
}

/// The keys are in lower case. As in Databricks' own tools, nothing is inherited from `DEFAULT`.
pub fn fields(profile: &str) -> Result<BTreeMap<String, String>> {
    let file = read()?;
    if file.section(Some(profile)).is_none() {
        let names = names_in(&file);
        let known = if names.is_empty() { "none".into() } else { words::list(names) };
        bail!(
            Unreachable,
            "there is no profile `{profile}` in {}.",
            path().display(),
            hint = "It has {known}. `databricks auth login` adds one."
        );
    }
    let pairs = file.section_all(Some(profile)).flat_map(|fields| fields.iter());
    // No value has a space, so what follows one is a comment.
    let pairs = pairs.filter_map(|(key, value)| Some((key.to_lowercase(), value.split_whitespace().next()?.into())));
    Ok(pairs.collect())
}
