use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A path on some host, in that host's syntax.
///
/// It is deliberately not a [`std::path::Path`], so the controller can't open one on its own disk by mistake.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
pub struct HostPath(String);

impl HostPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// It ends in a separator.
    pub fn names_a_folder(&self) -> bool {
        self.as_str().ends_with(['/', '\\'])
    }

    /// Where `path` leads from this folder.
    pub fn resolve(&self, path: &str) -> Self {
        match path {
            "." => self.clone(),
            _ if path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":") => path.into(),
            _ => self.join(path.trim_start_matches("./")),
        }
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default()
    }

    /// `relative` has forward slashes.
    pub fn join(&self, relative: &str) -> Self {
        let is_of_windows = self.0.starts_with('\\') || self.0.get(1..2) == Some(":");
        let separator = if is_of_windows && !self.0.starts_with('/') { "\\" } else { "/" };
        Self(format!("{}{separator}{}", self.0.trim_end_matches(separator), relative.replace('/', separator)))
    }

    /// What is left of this path below `folder`: empty for the folder itself, `None` outside it.
    pub fn below(&self, folder: &HostPath) -> Option<&str> {
        let rest = self.0.strip_prefix(folder.0.trim_end_matches(['/', '\\']))?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix(['/', '\\']) }
    }
}

impl<T: Into<String>> From<T> for HostPath {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for HostPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn below_compares_whole_components() {
        let below = |path: &str, folder: &str| HostPath::from(path).below(&folder.into()).map(str::to_owned);
        assert_eq!(below("/src/app/main.rs", "/src/app").as_deref(), Some("main.rs"));
        assert_eq!(below("/src/app", "/src/app/").as_deref(), Some(""));
        assert_eq!(below("/src", "/").as_deref(), Some("src"));
        assert_eq!(below(r"C:\src\a", r"C:\src").as_deref(), Some("a"));
        assert_eq!(below("/src/apple", "/src/app"), None);
    }
}
