//! The globs of `read:` and `edit:` rules.
//!
//! One that starts with `/` or `~/` is absolute. Any other holds in each workspace: at any depth if it is a bare name,
//! and else from the root. What matches a folder covers all that is in it.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone)]
pub struct PathGlob {
    text: String,
    /// What comes before the first wildcard.
    base: PathBuf,
    rest: Option<GlobMatcher>,
}

impl PathGlob {
    /// One for each place where it holds.
    pub fn all_of(text: &str, home: &Path, workspaces: &[PathBuf]) -> Result<Vec<Self>, globset::Error> {
        let glob = text.strip_suffix("/**").unwrap_or(text).trim_end_matches('/');
        let below = |folder: &Path, glob: &str| Self::below(text, folder, glob);
        if glob == "~" || glob.starts_with("~/") {
            return Ok(vec![below(home, &glob[1..])?]);
        }
        if text.starts_with('/') {
            return Ok(vec![below(Path::new("/"), glob)?]);
        }
        if let Some((drive, rest)) = text.split_once(":/").filter(|(drive, _)| drive.len() == 1) {
            return Ok(vec![below(Path::new(&format!("{drive}:/")), rest.trim_end_matches("/**"))?]);
        }
        let is_bare_name = !text.trim_end_matches('/').contains('/') && glob != "." && glob != "..";
        let mut globs = Vec::new();
        for workspace in workspaces {
            // At the root, a plain name is known even before such a file exists.
            globs.push(below(workspace, glob)?);
            if is_bare_name {
                globs.push(below(workspace, &format!("**/{glob}"))?);
            }
        }
        Ok(globs)
    }

    fn below(text: &str, folder: &Path, glob: &str) -> Result<Self, globset::Error> {
        let parts: Vec<&str> = glob.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let (plain, wild) = parts.split_at(parts.iter().take_while(|part| !part.contains(WILDCARDS)).count());
        let mut base = folder.to_owned();
        base.extend(plain);
        let mut rest = None;
        if !wild.is_empty() {
            rest = Some(GlobBuilder::new(&wild.join("/")).literal_separator(true).build()?.compile_matcher());
        }
        Ok(Self { text: text.into(), base, rest })
    }

    /// As the rule has it.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn base(&self) -> &Path {
        &self.base
    }

    /// For a base that is a link.
    pub fn moved_to(&self, base: PathBuf) -> Self {
        Self { base, ..self.clone() }
    }

    /// How many levels below its base a match can start. `None` is any number.
    pub fn depth(&self) -> Option<usize> {
        let Some(rest) = &self.rest else { return Some(0) };
        let glob = rest.glob().glob();
        (!glob.contains("**")).then(|| glob.split('/').count())
    }

    pub fn covers(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.base) else { return false };
        let Some(rest) = &self.rest else { return true };
        below.ancestors().any(|part| !part.as_os_str().is_empty() && rest.is_match(part))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_covers_what_its_writer_meant() {
        for (glob, covered, free) in [
            (".env", "/w/a/b/.env", "/w/.env.example"),
            ("./.env", "/w/.env", "/w/a/.env"),
            ("*.pem", "/w/a/key.pem", "/elsewhere/key.pem"),
            ("secrets/", "/w/a/secrets/b/c", "/w/secrets.md"),
            ("secrets/**", "/w/secrets", "/w/a/secrets/b"),
            ("src/*.rs", "/w/src/a.rs", "/w/src/b/a.rs"),
            ("src/**/*.{rs,ts}", "/w/src/b/a.ts", "/w/src/a.js"),
            ("~/notes", "/home/notes/a", "/w/notes"),
            ("/etc/*.conf", "/etc/a.conf", "/etc/a"),
            ("**", "/w/a/b", "/other"),
        ] {
            let globs = PathGlob::all_of(glob, Path::new("/home"), &["/w".into()]).unwrap();
            let covers = |path: &str| globs.iter().any(|glob| glob.covers(Path::new(path)));
            assert!(covers(covered) && !covers(free), "{glob}");
        }
    }
}
