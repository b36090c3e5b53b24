//! The names in the user's ssh_config, for listing. What a name means is always left to `ssh -G`.

use std::path::{Path, PathBuf};

use crate::Caller;

/// OpenSSH's own limit.
const MAX_INCLUDE_DEPTH: usize = 16;

pub fn config_file(caller: &Caller) -> PathBuf {
    caller.ssh_config.clone().unwrap_or_else(|| caller.home().join(".ssh/config"))
}

pub fn aliases(caller: &Caller) -> Vec<String> {
    let mut names = Vec::new();
    collect(&config_file(caller), &caller.home(), &mut Vec::new(), &mut names);
    names
}

fn collect(file: &Path, home: &Path, reading: &mut Vec<PathBuf>, names: &mut Vec<String>) {
    if reading.len() > MAX_INCLUDE_DEPTH || reading.iter().any(|open| open == file) {
        return;
    }
    let Ok(bytes) = std::fs::read(file) else { return };
    reading.push(file.into());
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
        let Some((keyword, rest)) = line.trim().split_once([' ', '\t', '=']) else { continue };
        let values = shlex::split(&rest.trim_start_matches([' ', '\t', '=']).replace('\\', "/")).unwrap_or_default();
        if keyword.eq_ignore_ascii_case("host") {
            names.extend(values.into_iter().filter(|name| !name.contains(['*', '?', '!'])));
        } else if keyword.eq_ignore_ascii_case("include") {
            for value in values {
                let pattern =
                    value.strip_prefix("~/").map_or_else(|| home.join(".ssh").join(&value), |rest| home.join(rest));
                for included in glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten() {
                    collect(&included, home, reading, names);
                }
            }
        }
    }
    reading.pop();
}
