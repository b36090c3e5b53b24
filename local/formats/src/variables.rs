//! `${NAME}` and `${NAME:-fallback}` in a setting's value.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([^}]+?)(?::-([^}]*))?\}").expect("it is valid"));

/// The error is the name of a variable that is not set.
pub fn expand(text: &str, variables: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    let mut unset = None;
    let expanded = REFERENCE.replace_all(text, |found: &Captures| {
        let fallback = found.get(2).map(|fallback| fallback.as_str().to_owned());
        let value = variables(&found[1]).filter(|value| !value.is_empty() || fallback.is_none()).or(fallback);
        if value.is_none() {
            unset.get_or_insert(found[1].to_owned());
        }
        value.unwrap_or_default()
    });
    unset.map_or(Ok(expanded.into()), Err)
}

pub fn names(text: &str) -> Vec<String> {
    // Most values have none, and compiling the pattern would be felt by every command.
    if !text.contains("${") {
        return Vec::new();
    }
    REFERENCE.captures_iter(text).map(|found| found[1].to_owned()).collect()
}
