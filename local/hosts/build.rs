//! Builds the agent for each platform that this toolchain can link, and embeds the results.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::Command,
};

use flate2::{Compression, write::GzEncoder};
use lzma_rust2::{CheckType, XzOptions, XzWriter};

const MUSL_TARGETS: [&str; 2] = ["x86_64-unknown-linux-musl", "aarch64-unknown-linux-musl"];

fn main() {
    let root = PathBuf::from(var("CARGO_MANIFEST_DIR")).join("../..");
    for input in ["remote-agent", "shared", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    println!("cargo::rerun-if-env-changed=MEWORK_AGENT_TARGETS");
    println!("cargo::rerun-if-env-changed=MEWORK_AGENTS");

    let out = PathBuf::from(var("OUT_DIR"));
    let mut table = String::from("&[");
    let mut agents = built_elsewhere();
    for target in targets() {
        agents.entry(platform(&target)).or_insert_with(|| build(&root, &out, &target));
    }
    for (platform, file) in agents {
        let agent = fs::read(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let [gzip_file, xz_file] = ["gz", "xz"].map(|ending| out.join(format!("{platform}.{ending}")));
        fs::write(&gzip_file, gzip(&agent).unwrap()).and_then(|()| fs::write(&xz_file, xz(&agent)?)).unwrap();
        table += &format!(
            "Embedded {{ platform: {platform:?}, hash: {:?}, size: {}, gzip: include_bytes!({gzip_file:?}), xz: include_bytes!({xz_file:?}) }},",
            blake3::hash(&agent).to_hex().as_str(),
            agent.len(),
        );
    }
    fs::write(out.join("agents.rs"), table + "]").unwrap();
}

/// By platform: the `mework-agent-OS-ARCH` in the folder that `MEWORK_AGENTS` names.
fn built_elsewhere() -> BTreeMap<String, PathBuf> {
    let Ok(folder) = env::var("MEWORK_AGENTS") else { return BTreeMap::new() };
    println!("cargo::rerun-if-changed={folder}");
    let files = fs::read_dir(&folder).unwrap_or_else(|error| panic!("MEWORK_AGENTS names {folder}: {error}")).flatten();
    files
        .filter_map(|file| Some((file.file_name().to_str()?.strip_prefix("mework-agent-")?.into(), file.path())))
        .collect()
}

fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder =
        GzEncoder::new(Vec::new(), if is_optimised() { Compression::best() } else { Compression::fast() });
    encoder.write_all(bytes).and_then(|()| encoder.finish())
}

fn xz(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut options = XzOptions::with_preset(if is_optimised() { 6 } else { 0 });
    // The one check that BusyBox knows.
    options.set_check_sum_type(CheckType::Crc32);
    let mut encoder = XzWriter::new(Vec::new(), options)?;
    encoder.write_all(bytes).and_then(|()| encoder.finish())
}

fn var(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn is_release() -> bool {
    var("PROFILE") == "release"
}

fn is_optimised() -> bool {
    is_release() && var("OPT_LEVEL") != "0"
}

fn platform(target: &str) -> String {
    let os = [("linux", "linux"), ("darwin", "macos")].into_iter().find(|(word, _)| target.contains(word));
    format!("{}-{}", os.map_or("windows", |(_, os)| os), target.split('-').next().unwrap())
}

/// This machine's own, plus, in a release build, each Linux musl target that is installed.
fn targets() -> Vec<String> {
    if let Ok(chosen) = env::var("MEWORK_AGENT_TARGETS") {
        return chosen.split_whitespace().map(str::to_owned).collect();
    }
    let installed = MUSL_TARGETS.into_iter().filter(|target| is_release() && is_installed(target));
    let mut targets: Vec<String> = installed.map(str::to_owned).collect();
    if !targets.iter().any(|target| platform(target) == platform(&var("TARGET"))) {
        targets.push(var("TARGET"));
    }
    targets
}

fn is_installed(target: &str) -> bool {
    let output = Command::new(var("RUSTC")).args(["--print", "target-libdir", "--target", target]).output();
    output.is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
}

fn build(root: &Path, out: &Path, target: &str) -> PathBuf {
    let profile = match is_release() {
        true if is_optimised() => "agent",
        true => "agent-quick",
        false => "agent-dev",
    };
    // The outer target folder is locked, and one under OUT_DIR would be built again for check, test and clippy.
    let folder = out.ancestors().nth(4).unwrap_or(out).join("embedded-agent");
    let flags: &[&str] = match target {
        // A table of relocations would add 7% to its size. Identical functions are linked once.
        _ if target.ends_with("linux-musl") => {
            &["-Ctarget-feature=+crt-static", "-Crelocation-model=static", "-Clinker=rust-lld", "-Clink-arg=--icf=all"]
        }
        _ if target.contains("linux") => &["-Ctarget-feature=+crt-static", "-Crelocation-model=static"],
        _ if target.ends_with("msvc") => &["-Ctarget-feature=+crt-static"],
        _ => &[],
    };

    let status = Command::new(var("CARGO"))
        .args(["build", "--locked", "--package", "mework-agent", "--profile", profile, "--target", target])
        .arg("--manifest-path")
        .arg(root.join("Cargo.toml"))
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .status();
    assert!(status.is_ok_and(|status| status.success()), "the agent did not build for {target}");
    folder.join(target).join(profile).join(if target.contains("windows") { "mework-agent.exe" } else { "mework-agent" })
}
