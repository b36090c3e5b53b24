//! The lines of an ssh_config and of the files that it includes. What they mean for a host is left to `ssh -G`.

use std::path::{Path, PathBuf};

use crate::Caller;

/// OpenSSH's own limit.
const MAX_INCLUDE_DEPTH: usize = 16;

pub struct Line {
    /// As it is written.
    pub keyword: String,
    pub values: Vec<String>,
}

impl Line {
    pub fn is(&self, keyword: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(keyword)
    }
}

pub fn config_file(caller: &Caller) -> PathBuf {
    caller.ssh_config.clone().unwrap_or_else(|| caller.home().join(".ssh/config"))
}

/// The names in the user's ssh_config, for listing.
pub fn aliases(caller: &Caller) -> Vec<String> {
    let hosts = lines(&config_file(caller), caller).into_iter().filter(|line| line.is("host"));
    hosts.flat_map(|line| line.values).filter(|name| !name.contains(['*', '?', '!'])).collect()
}

pub fn lines(file: &Path, caller: &Caller) -> Vec<Line> {
    let mut lines = Vec::new();
    collect(file, &caller.home(), &mut Vec::new(), &mut lines);
    lines
}

fn collect(file: &Path, home: &Path, reading: &mut Vec<PathBuf>, lines: &mut Vec<Line>) {
    if reading.len() > MAX_INCLUDE_DEPTH || reading.iter().any(|open| open == file) {
        return;
    }
    let Ok(bytes) = std::fs::read(file) else { return };
    reading.push(file.into());
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
        let Some((keyword, rest)) = line.trim().split_once([' ', '\t', '=']) else { continue };
        let values = shlex::split(&rest.trim_start_matches([' ', '\t', '=']).replace('\\', "/")).unwrap_or_default();
        if !keyword.eq_ignore_ascii_case("include") {
            lines.push(Line { keyword: keyword.into(), values });
            continue;
        }
        for value in values {
            let pattern =
                value.strip_prefix("~/").map_or_else(|| home.join(".ssh").join(&value), |rest| home.join(rest));
            for included in glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten() {
                collect(&included, home, reading, lines);
            }
        }
    }
    reading.pop();
}
