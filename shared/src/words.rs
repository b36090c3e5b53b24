//! Finds a name in source text.

fn is_in_a_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The byte offsets at which `word` stands without being a part of a longer name.
pub fn occurrences<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.match_indices(word).map(|(at, _)| at).filter(move |at| {
        let runs_on_before = word.starts_with(is_in_a_word) && text[..*at].ends_with(is_in_a_word);
        let runs_on_after = word.ends_with(is_in_a_word) && text[at + word.len()..].starts_with(is_in_a_word);
        !word.is_empty() && !runs_on_before && !runs_on_after
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_part_of_a_longer_name_is_no_occurrence() {
        let found = |text, word| super::occurrences(text, word).collect::<Vec<_>>();
        assert_eq!(found("id, ids, _id, éid, a.id(id)", "id"), [0, 22, 25]);
        assert_eq!(found("a.id(b) a.idx(", ".id("), [1]);
    }
}
