//! `rules/*.md`: instructions that may apply only to some files.

use globset::{GlobBuilder, GlobSet};

use crate::{Problem, front_matter, unknown};

#[derive(Clone, Debug)]
pub struct Rule {
    pub body: String,
    /// Empty if it always applies.
    pub globs: Vec<String>,
    /// On the keys of its front matter that do nothing.
    pub note: Option<String>,
    matcher: GlobSet,
}

pub fn parse(text: &str) -> Result<Rule, Problem> {
    let (fields, body) = front_matter::split(text)?;
    let listed = fields["paths"].as_array().into_iter().flatten().filter_map(|glob| glob.as_str());
    let globs: Vec<String> =
        listed.chain(fields["paths"].as_str().into_iter().flat_map(split)).map(str::to_owned).collect();
    let compile = |glob: &String| {
        // As in .gitignore, one without a slash matches at any depth.
        let anchored = if glob.contains('/') {
            glob.trim_start_matches("./").trim_start_matches('/').into()
        } else {
            format!("**/{glob}")
        };
        GlobBuilder::new(&anchored).literal_separator(true).build()
    };
    let matcher = globs.iter().map(compile).collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
    let note = unknown::note_on(&front_matter::keys(&fields).filter(|key| *key != "paths").collect::<Vec<_>>());
    Ok(Rule { note, matcher: matcher.map_err(|error| Problem { line: 2, cause: error.to_string() })?, body, globs })
}

/// At each comma that is not within braces.
fn split(globs: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    globs.split(is_separator).map(str::trim).filter(|glob| !glob.is_empty())
}

impl Rule {
    /// `path` starts at the workspace.
    pub fn applies_to(&self, path: &str) -> bool {
        self.matcher.is_match(path.replace('\\', "/"))
    }
}
