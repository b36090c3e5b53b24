//! Where people keep keys and tokens.

use std::{
    ffi::OsStr,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use crate::environment::Variables;

/// Below the home.
const STORES: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".password-store",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    "Library/Keychains",
    ".netrc",
    ".git-credentials",
    ".config/git/credentials",
    ".config/gh",
    ".config/glab-cli",
    ".config/github-copilot",
    ".aws",
    ".azure",
    ".boto",
    ".s3cfg",
    ".oci",
    ".config/gcloud",
    ".config/doctl",
    ".config/rclone",
    ".config/op",
    ".config/sops",
    ".kube",
    ".docker",
    ".config/containers/auth.json",
    ".vault-token",
    ".terraformrc",
    ".terraform.d/credentials.tfrc.json",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".pypirc",
    ".config/pypoetry/auth.toml",
    ".local/share/uv/credentials",
    ".gem/credentials",
    ".config/composer/auth.json",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".huggingface/token",
    ".kaggle",
    ".pgpass",
    ".my.cnf",
    ".mework/data",
    ".mework/controller/data",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".Xauthority",
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
    ".mozilla",
    ".config/google-chrome",
    ".config/chromium",
    "Library/Cookies",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Firefox",
];
/// A build needs these to find its mirror, so one is hidden only if it holds a secret too.
const SETTINGS: &[&str] = &[
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".bunfig.toml",
    ".cargo/config.toml",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".condarc",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".bundle/config",
    ".nuget/NuGet/NuGet.Config",
];
const SECRET_SIGNS: [&str; 5] = ["_auth", "token", "password", "secret", "apikey"];
const MAX_SETTINGS_BYTES: u64 = 64 * 1024;
/// Variables that move a store, and the path below their value.
const MOVED: [(&str, &str); 14] = [
    ("GNUPGHOME", ""),
    ("KUBECONFIG", ""),
    ("DOCKER_CONFIG", ""),
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("NETRC", ""),
    ("CARGO_HOME", "credentials.toml"),
    ("HF_HOME", "token"),
    ("HF_HOME", "stored_tokens"),
    ("XDG_CACHE_HOME", "huggingface/token"),
    ("XDG_CONFIG_HOME", "gh"),
    ("MEWORK_HOME", "data"),
    ("XDG_RUNTIME_DIR", "containers"),
];
const SYSTEM_STORES: [&str; 2] = ["/run/secrets", "/var/run/secrets"];
/// A variable with one of these among the words of its name.
const KEY_WORDS: [&str; 9] =
    ["TOKEN", "AUTHTOKEN", "SECRET", "PASSWORD", "PGPASSWORD", "PASSWD", "KEY", "APIKEY", "PAT"];

/// They need not exist.
pub fn paths(home: &Path, variables: &Variables) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = STORES.iter().map(|store| home.join(store)).collect();
    paths.extend(SETTINGS.iter().map(|file| home.join(file)).filter(|file| holds_a_secret(file)));
    paths.extend(SYSTEM_STORES.map(PathBuf::from));
    for (name, below) in MOVED {
        let values = variables.get(OsStr::new(name)).into_iter().flat_map(std::env::split_paths);
        paths.extend(values.filter(|path| path.is_absolute()).map(|path| path.join(below).components().collect()));
    }
    let tickets = variables.get(OsStr::new("KRB5CCNAME")).and_then(|value| value.to_str()?.strip_prefix("FILE:"));
    paths.extend(tickets.map(PathBuf::from));
    paths
}

fn holds_a_secret(file: &Path) -> bool {
    let mut bytes = Vec::new();
    if file.is_file() {
        let _ = File::open(file).and_then(|file| file.take(MAX_SETTINGS_BYTES).read_to_end(&mut bytes));
    }
    let text = String::from_utf8_lossy(&bytes).to_lowercase();
    // `${NPM_TOKEN}` only names a secret.
    let mut settings = text.lines().filter(|line| !line.trim_start().starts_with(['#', ';']) && !line.contains("${"));
    settings.any(|line| SECRET_SIGNS.iter().any(|sign| line.contains(sign)) || has_url_with_login(line))
}

fn has_url_with_login(text: &str) -> bool {
    /// A longer name with no password is a token.
    const LONGEST_USER: usize = 16;
    let mut logins = text.split("://").skip(1).filter_map(|rest| rest.split(['/', ' ']).next()?.rsplit_once('@'));
    logins.any(|(login, _)| login.contains(':') || login.len() > LONGEST_USER)
}

pub fn is_key_variable(name: &OsStr, value: &OsStr) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    // Git counts these, and fails if one is missing.
    let is_a_key = !name.starts_with("GIT_CONFIG_KEY_") && name.split('_').any(|word| KEY_WORDS.contains(&word));
    is_a_key || has_url_with_login(&value.to_string_lossy())
}
