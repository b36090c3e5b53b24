//! Links `mework` so that it starts quickly on Linux. Most of a command's time and memory go to mapping the binary.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// `scripts/startup-functions` writes it, in groups with a blank line between. A name that has gone out of date is passed over.
const STARTUP_FUNCTIONS: &str = include_str!("startup-functions.txt");

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("CARGO_CFG_TARGET_ENV") != "gnu" {
        return;
    }
    // Relocating it would take a third of the time of a remote call.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // The list is of functions that are left after inlining.
    if variable("OPT_LEVEL") != "0" {
        put_startup_functions_together();
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Linux maps 64 KiB around each function that runs. Scattered, those of one prompt bring in two thirds of all code.
fn put_startup_functions_together() {
    let patterns = |group: &str| -> String {
        group.lines().map(|name| format!(".text.{name}* .text.unlikely.{name}*\n")).collect()
    };
    let sections: String = STARTUP_FUNCTIONS.split("\n\n").map(|group| format!("*({})\n", patterns(group))).collect();
    let folder = PathBuf::from(variable("OUT_DIR"));
    let script = folder.join("startup.ld");
    fs::write(&script, format!("SECTIONS {{ .text.early : {{\n{sections}}} }} INSERT BEFORE .text;\n")).unwrap();
    let argument = format!("-T{}", script.display());
    if linker_takes(&argument, &folder) {
        println!("cargo::rustc-link-arg-bins={argument}");
    } else {
        println!("cargo::warning=this linker can't order functions, so mework will start a little more slowly");
    }
}

/// The user may have chosen mold or gold, which take no such script.
fn linker_takes(argument: &str, folder: &Path) -> bool {
    fs::write(folder.join("trial.rs"), "fn main() {}").unwrap();
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.current_dir(folder).args(["trial.rs", "--target", &variable("TARGET"), &format!("-Clink-arg={argument}")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.output().is_ok_and(|output| output.status.success())
}
