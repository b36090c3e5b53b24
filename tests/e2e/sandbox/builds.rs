//! Real toolchains, with a package server of the test's own.

use std::{path::PathBuf, process::Command};

use mework_testkit::{assert_has, run};

use super::*;

on_each_kernel!(builds_need_no_card_and_installing_takes_one);

fn builds_need_no_card_and_installing_takes_one(kernel: Kernel) {
    let toolchain = PathBuf::from(run(Command::new("rustc").args(["--print", "sysroot"])));
    let scene = kernel.scene(HostOptions { shared_folder: Some(&toolchain), ..ISOLATED });
    scene.host.write("../projects.sh", include_str!("projects.sh"));
    scene.host.sh("bash -e ../projects.sh");
    kernel.confirm_on(&scene);
    let _server = serve_site(&scene);

    let builds = [
        ("make -s && ./hello", "from C"),
        ("cargo test --manifest-path plain/Cargo.toml", "1 passed"),
        ("npm test", "# pass 1"),
        ("python3 -m pytest -q", "1 passed"),
        ("python3 -m venv .venv && .venv/bin/pip --version", ".venv"),
    ];
    for ((command, sign), result) in builds.iter().zip(run_each(&scene, &[], &builds.map(|(command, _)| command))) {
        assert!(
            !result.starts_with("Exit code") && result.contains(sign) && !result.contains("sandbox"),
            "{command}: {result}"
        );
    }

    let installs = [
        ".venv/bin/pip install -q --trusted-host packages.test -i http://packages.test:8080/simple tiny && .venv/bin/python -m tiny",
        "npm install --silent --no-audit http://packages.test:8080/tiny.tgz && node -e 'require(\"tiny\")'",
        "cargo run -q --manifest-path needy/Cargo.toml",
    ];
    for command in installs {
        scene.model.then(bash(command));
    }
    scene.model.then(say("Done."));
    let mut terminal = scene.run_in_terminal(SANDBOXED);
    assert_has!(terminal.answer("Allow?", "a\r"), "Always allow net:packages.test:8080", "pip install");
    assert_eq!(terminal.exits(0).matches("Allow?").count(), 1);
    assert_eq!(
        scene.model.last_request().results.last_chunk(),
        Some(&["tiny wheel", "tiny package", "tiny crate"].map(String::from))
    );
    scene.host.sh("ls ../.cargo/registry/src/*/tiny-1.0.0 ../.npm/_cacache");
}
