//! The environment variables of the process.

use std::env;

/// Unsets each empty variable, and takes the CR off one that comes from a file with Windows line endings.
///
/// A script that expands an unset variable exports an empty one. As a path, that would mean the working folder.
///
/// # Safety
///
/// No other thread may be running, since one could be reading the environment.
pub unsafe fn normalize_variables() {
    for (name, value) in env::vars_os() {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
        // Windows keeps variables of its own under names with `=`, which cannot be changed.
        if name.is_empty() || name.contains('=') {
            continue;
        }
        if value.trim().is_empty() {
            // SAFETY: the caller has promised that this is the only thread.
            unsafe { env::remove_var(name) };
        } else if let Some(value) = value.strip_suffix('\r') {
            // SAFETY: the caller has promised that this is the only thread.
            unsafe { env::set_var(name, value) };
        }
    }
}

/// Whether a window can open. Only Linux and other Unix systems can be without a display.
pub fn has_display() -> bool {
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    !cfg!(unix) || cfg!(target_os = "macos") || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(is_set)
}
