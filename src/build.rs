//! Links the program at a fixed address on Linux.
//!
//! The loader would otherwise relocate half a million pointers, which takes longer than most commands do. The heap,
//! the stack and the libraries still get random addresses.

fn main() {
    println!("cargo::rerun-if-changed=src/build.rs");
    let has = |name: &str, wanted: &str| std::env::var(name).is_ok_and(|found| found == wanted);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if has("CARGO_CFG_TARGET_OS", "linux") && has("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
