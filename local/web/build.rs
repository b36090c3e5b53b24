//! Builds the page with Node and embeds it. Without Node there is no page, and everything else still builds.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::Command,
};

use flate2::{Compression, write::GzEncoder};

const INPUTS: [&str; 7] =
    ["package.json", "package-lock.json", "index.html", "vite.config.ts", "tsconfig.json", "public", "src"];
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

fn main() {
    INPUTS.iter().for_each(|input| println!("cargo::rerun-if-changed={input}"));
    println!("cargo::rerun-if-env-changed=MEWORK_NEEDS_PAGE");
    let out = PathBuf::from(env::var("OUT_DIR").expect("cargo sets OUT_DIR"));
    let files = match build(&out).and_then(|built| embed(&built, &out)) {
        Ok(files) => format!("Ok(&[{files}])"),
        Err(error) => {
            let why = format!(
                "this build has no web page, because {error}. With Node.js 20.19 or later and npm (https://nodejs.org), \
                 run `cargo clean --release -p mework-web` and build again"
            );
            assert!(env::var_os("MEWORK_NEEDS_PAGE").is_none(), "{why}");
            println!("cargo::warning={}", why.replace('\n', " "));
            format!("Err({why:?})")
        }
    };
    fs::write(out.join("files.rs"), files).unwrap();
}

/// In a copy, since a build must leave its source as it is.
fn build(out: &Path) -> io::Result<PathBuf> {
    let work = out.join("page");
    fs::create_dir_all(&work)?;
    let _ = fs::remove_dir_all(work.join("src"));
    for file in INPUTS.iter().flat_map(|input| files_in(Path::new(input))) {
        fs::create_dir_all(work.join(&file).parent().unwrap_or(&work))?;
        fs::copy(&file, work.join(&file))?;
    }
    let (lock, installed) = (fs::read("package-lock.json")?, work.join("node_modules/installed"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(&work, &["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"])?;
        fs::write(installed, lock)?;
    }
    npm(&work, &["run", "build"]).map(|()| work.join("dist"))
}

fn npm(folder: &Path, arguments: &[&str]) -> io::Result<()> {
    let output = Command::new(NPM).args(arguments).current_dir(folder).output();
    let output = output.map_err(|error| io::Error::other(format!("npm could not be run: {error}")))?;
    let complaint: String = String::from_utf8_lossy(&output.stderr).trim().chars().take(1_000).collect();
    let failed = || io::Error::other(format!("`npm {}` failed: {complaint}", arguments[0]));
    output.status.success().then_some(()).ok_or_else(failed)
}

fn embed(built: &Path, out: &Path) -> io::Result<String> {
    let mut table = String::new();
    for (number, file) in files_in(built).iter().enumerate() {
        let media_type = match file.extension().and_then(|extension| extension.to_str()) {
            Some("html") => "text/html; charset=utf-8",
            Some("js") => "text/javascript",
            Some("css") => "text/css",
            Some("svg") => "image/svg+xml",
            _ => "application/octet-stream",
        };
        let path = format!("/{}", file.strip_prefix(built).unwrap_or(file).display()).replace('\\', "/");
        let gzip = out.join(format!("{number}.gz"));
        let mut encoder = GzEncoder::new(fs::File::create(&gzip)?, Compression::best());
        encoder.write_all(&fs::read(file)?).and_then(|()| encoder.finish())?;
        table += &format!("({path:?}, {media_type:?}, include_bytes!({gzip:?})),");
    }
    Ok(table)
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| files_in(&entry.path())).collect(),
        Err(_) => vec![path.into()],
    }
}
