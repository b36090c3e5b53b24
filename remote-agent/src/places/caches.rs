//! The download caches that a sandboxed command may write.
//!
//! All of `~/.cache` would be too much: shells and Git hooks run code from there.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use crate::environment::{self, Variables};

struct Cache {
    /// If this is installed, a missing cache is made, since a confined command could not do that.
    program: Option<&'static str>,
    /// A variable that moves it, and the path below that variable's folder.
    moved_by: Option<(&'static str, &'static str)>,
    /// Below the home. `.cache` stands for the system's folder of caches.
    usual: &'static str,
}

const fn of(program: &'static str, usual: &'static str) -> Cache {
    Cache { program: Some(program), moved_by: None, usual }
}

const fn if_present(usual: &'static str) -> Cache {
    Cache { program: None, moved_by: None, usual }
}

impl Cache {
    const fn or(self, variable: &'static str, below: &'static str) -> Self {
        Self { moved_by: Some((variable, below)), ..self }
    }
}

const CACHES: &[Cache] = &[
    of("cargo", ".cargo/registry").or("CARGO_HOME", "registry"),
    of("cargo", ".cargo/git").or("CARGO_HOME", "git"),
    if_present(".cargo/.package-cache").or("CARGO_HOME", ".package-cache"),
    if_present(".cargo/.package-cache-mutate").or("CARGO_HOME", ".package-cache-mutate"),
    of("npm", ".npm").or("npm_config_cache", ""),
    of("npm", ".cache/node-gyp"),
    of("corepack", ".cache/node/corepack").or("COREPACK_HOME", ""),
    of("yarn", ".cache/yarn").or("YARN_CACHE_FOLDER", ""),
    if_present(".yarn/berry"),
    of("pnpm", ".cache/pnpm"),
    of("pnpm", ".local/share/pnpm/store").or("PNPM_HOME", "store"),
    of("bun", ".bun/install/cache"),
    of("deno", ".cache/deno").or("DENO_DIR", ""),
    if_present(".cache/ms-playwright").or("PLAYWRIGHT_BROWSERS_PATH", ""),
    of("python3", ".cache/pip").or("PIP_CACHE_DIR", ""),
    of("uv", ".cache/uv").or("UV_CACHE_DIR", ""),
    of("poetry", ".cache/pypoetry").or("POETRY_CACHE_DIR", ""),
    if_present(".conda/pkgs"),
    of("go", ".cache/go-build").or("GOCACHE", ""),
    of("go", "go/pkg").or("GOPATH", "pkg"),
    of("mvn", ".m2/repository"),
    if_present(".gradle/caches").or("GRADLE_USER_HOME", "caches"),
    of("dotnet", ".nuget/packages").or("NUGET_PACKAGES", ""),
    of("composer", ".cache/composer"),
    of("ccache", ".cache/ccache").or("CCACHE_DIR", ""),
    of("sccache", ".cache/sccache").or("SCCACHE_DIR", ""),
    of("zig", ".cache/zig"),
    of("nvidia-smi", ".nv").or("CUDA_CACHE_PATH", ""),
    of("nvidia-smi", ".triton").or("TRITON_CACHE_DIR", ""),
    of("nvidia-smi", ".cache/torch").or("TORCH_HOME", ""),
    of("nvidia-smi", ".cache/torch_extensions").or("TORCH_EXTENSIONS_DIR", ""),
    of("nvidia-smi", ".cache/huggingface").or("HF_HOME", ""),
    if_present(".cache/miopen"),
    if_present(".cache/matplotlib"),
];

pub fn writable(home: &Path, variables: &Variables) -> Vec<PathBuf> {
    let folder_in = |name: &str| variables.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute());
    let mut system_caches = vec![folder_in("XDG_CACHE_HOME").unwrap_or(home.join(".cache"))];
    if cfg!(target_os = "macos") {
        system_caches.push(home.join("Library/Caches"));
    }
    let mut found = Vec::new();
    for Cache { program, moved_by, usual } in CACHES {
        let moved = moved_by.and_then(|(name, below)| Some(folder_in(name)?.join(below)));
        let paths = match (moved, usual.strip_prefix(".cache/")) {
            (Some(moved), _) => vec![moved],
            (None, Some(name)) => system_caches.iter().map(|folder| folder.join(name)).collect(),
            (None, None) => vec![home.join(usual)],
        };
        let is_installed = || program.is_some_and(|program| environment::which(variables, program).is_some());
        // A variable such as `GOCACHE=~` must not open the home.
        for path in paths.into_iter().filter(|path| !home.starts_with(path)) {
            if path.exists() || (is_installed() && fs::create_dir_all(&path).is_ok()) {
                found.push(path);
            }
        }
    }
    found
}
