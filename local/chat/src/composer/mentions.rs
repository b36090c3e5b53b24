//! `@path` in a message, or `@"a path"`.

use std::ops::Range;

/// Each one's bytes, and its path.
fn places(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let starts_a_word =
        |at: &usize| !text[..*at].ends_with(|before: char| before.is_ascii() && !" \t\n([".contains(before));
    text.match_indices('@').map(|(at, _)| at).filter(starts_a_word).map(|at| {
        let rest = &text[at + 1..];
        match rest.strip_prefix('"') {
            Some(quoted) => {
                let path = quoted.split(['"', '\n']).next().unwrap_or_default();
                let closing = usize::from(quoted[path.len()..].starts_with('"'));
                (at..at + 2 + path.len() + closing, path)
            }
            None => {
                let path =
                    rest.split(|c: char| c.is_whitespace() || "，。；：？！、".contains(c)).next().unwrap_or_default();
                (at..at + 1 + path.len(), path)
            }
        }
    })
}

/// The files that a message names, each once.
pub fn all_in(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for (_, path) in places(text) {
        let path = path.trim_end_matches([',', '.', ';', ':', '?', '!', ')', ']']).to_owned();
        if !path.is_empty() && !path.ends_with('/') && !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// The one that is being typed.
pub fn at_cursor(text: &str, cursor: usize) -> Option<(Range<usize>, &str)> {
    places(text).find(|(place, _)| place.end == cursor)
}

pub fn written(path: &str) -> String {
    if path.contains(char::is_whitespace) { format!("@\"{path}\"") } else { format!("@{path}") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mention_starts_a_word_and_leaves_the_sentence_its_marks() {
        let text = "See @a.rs, (@b/c.rs) and @\"d e.txt\". 请看@conf.toml。 me@example.com @src/ @ @a.rs";
        assert_eq!(super::all_in(text), ["a.rs", "b/c.rs", "d e.txt", "conf.toml"]);
    }
}
