//! An empty variable counts as unset, for us and for every library that reads one.

use std::env;

/// A script that expands an unset variable exports an empty one. As a path, that would mean the working folder.
///
/// # Safety
///
/// No other thread may be running, since one could be reading the environment.
pub unsafe fn drop_empty_variables() {
    for (name, value) in env::vars_os() {
        // Windows keeps variables of its own under names with `=`, which cannot be removed.
        let can_be_removed = !name.is_empty() && !name.as_encoded_bytes().contains(&b'=');
        if can_be_removed && value.as_encoded_bytes().trim_ascii().is_empty() {
            // SAFETY: the caller has promised that this is the only thread.
            unsafe { env::remove_var(name) };
        }
    }
}
