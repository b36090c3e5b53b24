//! The form in which text is indexed and looked for.
//!
//! The index holds each run of three characters, so it finds a part of a word. A wide character gets a space on each
//! side, so a Chinese word of one or two is long enough too.

use mework_shared::wire::Snippet;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};
use unicode_width::UnicodeWidthChar;

const SHORTEST_TERM: usize = 3;
const MAX_TERMS: usize = 32;
const MARKDOWN_MARKS: [char; 3] = ['*', '`', '~'];

/// Gives each character of the folded form, with the place in `text` of the one that it comes from.
fn fold_with(text: &str, mut take: impl FnMut(char, usize)) {
    let mut is_after_space = false;
    let mut add = |folded: char, at| {
        if !(folded == ' ' && is_after_space) {
            take(folded, at);
        }
        is_after_space = folded == ' ';
    };
    for (at, written) in text.char_indices().filter(|(_, written)| !MARKDOWN_MARKS.contains(written)) {
        if written.is_whitespace() || written.is_control() {
            add(' ', at);
            continue;
        }
        decompose_compatible(written, |part| {
            if part.width() == Some(2) && !is_combining_mark(part) {
                for padded in [' ', part, ' '] {
                    add(padded, at);
                }
            } else if !is_combining_mark(part) {
                for lower in part.to_lowercase() {
                    add(lower, at);
                }
            }
        });
    }
}

/// Without case, accents and Markdown's marks.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    fold_with(text, |character, _| folded.push(character));
    folded
}

/// A text matches if it holds each of the words, in any order.
pub struct Query {
    terms: Vec<String>,
}

impl Query {
    /// A word that is too short for the index is looked for together with its neighbour. `None` if all of it is.
    pub fn of(text: &str) -> Option<Self> {
        let is_short = |term: &String| term.chars().count() < SHORTEST_TERM;
        let mut terms: Vec<String> = Vec::new();
        for word in text.split_whitespace().map(fold).filter(|word| !word.trim().is_empty()) {
            match terms.last_mut() {
                Some(last) if is_short(last) || is_short(&word) => *last = fold(&format!("{last} {word}")),
                _ => terms.push(word),
            }
        }
        if terms.len() > MAX_TERMS {
            terms = vec![fold(text.trim())];
        }
        terms.first().is_some_and(|first| !is_short(first)).then_some(Self { terms })
    }

    /// In the syntax of FTS5, where quotes keep a text from being an operator.
    pub fn expression(&self) -> String {
        let quoted: Vec<String> = self.terms.iter().map(|term| format!("\"{}\"", term.replace('"', "\"\""))).collect();
        quoted.join(" AND ")
    }

    pub fn matches(&self, text: &str) -> bool {
        let folded = fold(text);
        self.terms.iter().all(|term| folded.contains(term))
    }

    pub fn first_term(&self) -> &str {
        self.terms[0].trim()
    }
}

/// Around the first place at which `text` holds a folded term.
pub fn snippet(text: &str, term: &str) -> Option<Snippet> {
    let plain = text.replace(MARKDOWN_MARKS, "");
    let mut folded = String::new();
    let mut origins = Vec::new();
    fold_with(&plain, |character, at| {
        folded.push(character);
        origins.resize(folded.len(), at);
    });
    let start = folded.find(term).filter(|_| !term.is_empty())?;
    let end = plain.ceil_char_boundary(origins[start + term.len() - 1] + 1);
    Some(Snippet::of(&plain, origins[start]..end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched(text: &str, typed: &str) -> Option<String> {
        let query = Query::of(typed).filter(|query| query.matches(text))?;
        Some(snippet(text, query.first_term()).unwrap().matched)
    }

    #[test]
    fn case_accents_marks_and_order_do_not_count() {
        assert_eq!(matched("À l'École", "école").unwrap(), "École");
        assert_eq!(matched("une e\u{301}cole", "ECOLE").unwrap(), "e\u{301}cole");
        assert_eq!(matched("it is **a** `TypeError`", "is a typeerr").unwrap(), "is a");
        assert_eq!(matched("see [the docs](https://x.test) page", "page docs").unwrap(), "page");
        assert_eq!(matched("the docs", "the dogs"), None);
    }

    #[test]
    fn one_chinese_character_is_enough_and_two_must_be_neighbours() {
        assert_eq!(matched("请看@config.toml 的内容", "看").unwrap(), "看");
        assert_eq!(matched("请看@config.toml 的内容", "请看@conf").unwrap(), "请看@conf");
        assert_eq!(matched("请你看", "请看"), None);
        assert_eq!(matched("검색 결과", "결과").unwrap(), "결과");
    }

    #[test]
    fn what_is_too_short_for_the_index_is_no_query() {
        for typed in ["", "go", "**", "é"] {
            assert!(Query::of(typed).is_none(), "{typed}");
        }
    }
}
