//! Small helpers for messages.

/// The request itself is at fault, not the state of the world. The command line exits with 2 for these.
#[derive(Debug)]
pub struct WrongCall(pub String);

impl std::fmt::Display for WrongCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}

/// `there is no tool "raed"; did you mean read?`, or the whole list if nothing is close.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let close = close_to(name, known.iter().copied());
    match (&close[..], &known[..]) {
        (_, []) => format!("there is no {kind} {name:?}"),
        ([], all) => format!("there is no {kind} {name:?}; there are: {}", all.join(", ")),
        (close, _) => format!("there is no {kind} {name:?}; did you mean {}?", close.join(" or ")),
    }
}

/// The few that `name` may be a slip for, or the start of.
pub fn close_to<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let distance = |candidate: &str| strsim::damerau_levenshtein(&candidate.to_lowercase(), &name.to_lowercase());
    let is_close = |candidate: &&str| match name.len() {
        0 => false,
        1..=2 => candidate.starts_with(name) || (name.len() == 2 && distance(candidate) <= 1),
        length => distance(candidate) <= length / 3 || candidate.contains(name),
    };
    known.filter(is_close).take(6).collect()
}

/// The one of `T`'s variants that is written so. The error lists them.
pub fn variant<T: serde::de::DeserializeOwned>(value: &str) -> Result<T, String> {
    T::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(value)).map_err(|error| {
        let text = error.to_string().replace('`', "");
        text.split_once(", expected ").map_or(text.clone(), |(_, choices)| format!("it is {choices}"))
    })
}

/// The first line, cut to `limit` characters.
pub fn headline(text: &str, limit: usize) -> String {
    let text = text.trim();
    let kept: String = text.lines().next().unwrap_or_default().chars().take(limit).collect();
    if kept.len() < text.len() { kept + "…" } else { kept }
}

/// For a file's name, whose line break would otherwise pass for one of ours.
pub fn on_one_line(text: &str) -> String {
    text.replace('\n', "\\n")
}

/// Makes visible whatever could move a terminal's cursor, retitle its window or reorder what the user reads.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && !matches!(c, '\n' | '\t')) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}

/// At most about `limit` bytes, from both ends.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}

/// `a, b, c`
pub fn list(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

pub fn dollars(usd: f64) -> String {
    // Sums of the same amounts differ in their last bits, which must not decide how a half is rounded.
    let settled = (usd * 1e9).round() / 1e9;
    if usd > 0.0 && usd < 0.001 { "$0.001".into() } else { format!("${settled:.3}") }
}

/// The number of the line that holds a byte.
pub fn line_at(text: &str, byte: usize) -> usize {
    text[..text.floor_char_boundary(byte)].matches('\n').count() + 1
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sum_is_shown_the_same_in_whatever_order_it_was_added() {
        let amounts = [0.0195, 0.0045, 0.0345];
        let sums =
            [amounts.iter().sum::<f64>(), amounts.iter().rev().sum(), 0.0585_f64.next_down(), 0.0585_f64.next_up()];
        assert_eq!(sums.map(super::dollars), ["$0.059"; 4]);
    }
}
