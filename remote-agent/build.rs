//! Leaves the unwinding tables out of the small Linux agent, which never unwinds. They are a ninth of it.

use std::env;

fn main() {
    let is = |name, value| env::var(name).is_ok_and(|found| found == value);
    println!("cargo::rerun-if-changed=no-unwinding.ld");
    if is("CARGO_CFG_TARGET_OS", "linux") && is("OPT_LEVEL", "z") {
        println!("cargo::rustc-link-arg-bins=-T{}/no-unwinding.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
