//! For an edit that matched nothing: the lines that it most likely meant, and how they differ.

use std::fmt::Write;

const MAX_COMPARED_LINES: usize = 40;
const MAX_SEARCHED_LINES: usize = 200_000;
const MAX_SHOWN_LINES: usize = 12;
const MAX_LINE_CHARS: usize = 300;
const LEAST_SIMILARITY: f64 = 0.5;

/// Each with what it passes for, and its name.
const LOOK_ALIKES: [(char, &str, &str); 16] = [
    ('\t', " ", "tab"),
    ('\u{a0}', " ", "no-break space"),
    ('\u{2009}', " ", "thin space"),
    ('\u{202f}', " ", "narrow no-break space"),
    ('\u{3000}', " ", "ideographic space"),
    ('\u{ad}', "", "soft hyphen"),
    ('\u{200b}', "", "zero-width space"),
    ('\u{feff}', "", "zero-width no-break space"),
    ('‘', "'", "left single quotation mark"),
    ('’', "'", "right single quotation mark"),
    ('“', "\"", "left double quotation mark"),
    ('”', "\"", "right double quotation mark"),
    ('–', "-", "en dash"),
    ('—', "-", "em dash"),
    ('−', "-", "minus sign"),
    ('…', "...", "ellipsis"),
];

pub fn advice(text: &str, wanted: &str) -> String {
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().take(MAX_SEARCHED_LINES).collect();
    let wanted: Vec<&str> = wanted.lines().take(MAX_COMPARED_LINES).collect();
    let Some(start) = by_equal_lines(&lines, &wanted).or_else(|| by_similarity(&lines, &wanted)) else {
        return "Nothing in the file is like it; read the file, and copy the text exactly".into();
    };
    let pairs = || lines[start..].iter().zip(&wanted);
    let differing = pairs().position(|(line, wanted)| !line.contains(wanted)).unwrap_or(0);
    let first = start + differing.saturating_sub(MAX_SHOWN_LINES / 2);
    let end = lines.len().min(start + wanted.len()).min(first + MAX_SHOWN_LINES);
    let mut advice = String::from("The nearest lines are:");
    for (number, line) in (first + 1..).zip(&lines[first..end]) {
        let _ = write!(advice, "\n{number}\t{}", start_of(line));
    }
    if let Some(difference) = pairs().nth(differing).and_then(|(line, wanted)| hidden_difference(line, wanted)) {
        let _ = write!(advice, "\nOn line {}, {difference}", start + differing + 1);
    }
    advice
}

fn start_of(line: &str) -> &str {
    line.char_indices().nth(MAX_LINE_CHARS).map_or(line, |(at, _)| &line[..at])
}

/// Without space, and with each look-alike as what it passes for.
fn skeleton(line: &str) -> String {
    let mut plain = String::new();
    for c in start_of(line).chars().filter(|c| !c.is_whitespace()) {
        match LOOK_ALIKES.iter().find(|(known, ..)| *known == c) {
            Some((_, usual, _)) => plain += usual,
            None => plain.push(c),
        }
    }
    plain
}

/// Long lines weigh more, and a brace alone says nothing.
fn by_equal_lines(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let lines: Vec<String> = lines.iter().map(|line| skeleton(line)).collect();
    let wanted: Vec<String> = wanted.iter().map(|line| skeleton(line)).collect();
    let score = |start: &usize| -> usize {
        let equal = lines[*start..].iter().zip(&wanted).filter(|(line, wanted)| line.contains(*wanted));
        equal.map(|(_, wanted)| wanted.len()).sum()
    };
    let total: usize = wanted.iter().map(String::len).sum();
    (0..lines.len()).rev().max_by_key(score).filter(|start| score(start) > 0 && score(start) * 4 >= total)
}

fn by_similarity(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let (at, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
    let scores = lines.iter().map(|line| strsim::sorensen_dice(start_of(line), start_of(longest))).enumerate();
    let (best, score) = scores.rev().max_by(|one, other| one.1.total_cmp(&other.1))?;
    (score >= LEAST_SIMILARITY).then(|| best.saturating_sub(at))
}

/// The first difference, if it is one that the eye would miss.
fn hidden_difference(line: &str, wanted: &str) -> Option<String> {
    let (line, wanted) = (start_of(line), start_of(wanted));
    let shared = |rest: &&str| rest.chars().zip(wanted.chars()).take_while(|(one, other)| one == other).count();
    // What is wanted may start anywhere in the line, unless it is indented.
    let starts = line.char_indices().rev().filter(|(at, _)| *at == 0 || !wanted.starts_with(char::is_whitespace));
    let rest = starts.map(|(at, _)| &line[at..]).max_by_key(shared)?;
    let (has, given) = rest.chars().zip(wanted.chars()).find(|(one, other)| one != other)?;
    let is_odd = |c: char| !c.is_ascii() || c == '\t';
    (is_odd(has) || is_odd(given)).then(|| format!("the file has {} where you have {}", name(has), name(given)))
}

fn name(c: char) -> String {
    match LOOK_ALIKES.iter().find(|(known, ..)| *known == c) {
        Some((_, _, name)) => format!("U+{:04X} ({name})", c as u32),
        None if c == ' ' => "a space".into(),
        None if c.is_ascii() => format!("`{c}`"),
        None => format!("U+{:04X} ({c})", c as u32),
    }
}

#[cfg(test)]
mod tests {
    use super::advice;

    #[test]
    fn it_quotes_the_lines_that_were_meant() {
        let text = "fn a() {\n    one();\n}\nfn b() {\n    count(first, second);\n}\n";
        assert_eq!(
            advice(text, "fn b() {\n  count(first);"),
            "The nearest lines are:\n4\tfn b() {\n5\t    count(first, second);"
        );
        assert!(advice(text, "count(first, third);").ends_with("\n5\t    count(first, second);"));
        assert!(advice(text, "quite another thing").starts_with("Nothing in the file is like it"));
    }

    #[test]
    fn it_names_a_character_that_looks_like_another() {
        let named = |text, wanted| advice(text, wanted).lines().last().unwrap().to_owned();
        assert_eq!(
            named("x\nlet a = 10\u{a0}km;", "10 km"),
            "On line 2, the file has U+00A0 (no-break space) where you have a space"
        );
        assert_eq!(
            named("it’s here", "it's here"),
            "On line 1, the file has U+2019 (right single quotation mark) where you have `'`"
        );
        assert_eq!(
            named("\treturn 1;", "    return 1;"),
            "On line 1, the file has U+0009 (tab) where you have a space"
        );
        assert_eq!(
            named("password = p\u{430}th", "password = path"),
            "On line 1, the file has U+0430 (\u{430}) where you have `a`"
        );
    }
}
