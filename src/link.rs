//! The build script. It links the program at a fixed address on Linux.
//!
//! DataFusion brings half a million pointers, and relocating them took longer than most commands do.
//! The libraries, heap and stack are still placed at random.

fn main() {
    println!("cargo::rerun-if-changed=src/link.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
