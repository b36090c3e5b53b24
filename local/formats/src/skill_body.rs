//! A skill's body, with its placeholders filled and its inline commands found.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use crate::skill::Manifest;

static INLINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|[ \t])(!`([^`\n]+)`)|^[ \t]*(```!\n((?s:.*?))\n[ \t]*```)").expect("it is valid")
});
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(\\)?\$(?:ARGUMENTS(?:\[(?<index>\d+)\])?|(?<number>\d+)\b|\{(?<variable>\w+)\}|(?<name>[A-Za-z_]\w*))",
    )
    .expect("it is valid")
});
/// Where `$1` is another program's: in single quotes, in an amount of money, or in a script.
static NOT_AN_ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r"(?:^|[^\w'])'(?:\s*\{[^']*|[^'\n]*)'";
    let script = r"```\w*\n(?:#!|[^`]*\(\) *\{)(?s:.*?)```";
    Regex::new(&format!(r"(?m){script}|{quoted}|\$\d+[.,]\d")).expect("it is valid")
});

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// Its output takes its place.
    Command(String),
}

struct Filler<'a> {
    manifest: &'a Manifest,
    arguments: &'a str,
    words: Vec<String>,
    variables: &'a [(&'a str, &'a str)],
    has_placed_arguments: bool,
}

/// Commands are found first, so that no argument can add one. Arguments that have no place follow the body.
pub fn fill(manifest: &Manifest, arguments: &str, variables: &[(&str, &str)]) -> Vec<Piece> {
    let arguments = arguments.trim();
    let mut filler = Filler { manifest, arguments, words: words_of(arguments), variables, has_placed_arguments: false };
    let body = &manifest.body;
    let mut pieces = Vec::new();
    let mut done = 0;
    for found in INLINE.captures_iter(body) {
        let (Some(whole), Some(command)) = (found.get(1).or(found.get(3)), found.get(2).or(found.get(4))) else {
            continue;
        };
        pieces.push(Piece::Text(filler.fill(&body[done..whole.start()], false)));
        pieces.push(Piece::Command(filler.fill(command.as_str(), true)));
        done = whole.end();
    }
    pieces.push(Piece::Text(filler.fill(&body[done..], false)));
    if !arguments.is_empty() && !filler.has_placed_arguments {
        pieces.push(Piece::Text(format!("\n\nARGUMENTS: {arguments}")));
    }
    pieces
}

/// As commands for earlier versions of Claude Code do.
pub fn counts_from_one(body: &str) -> bool {
    let own = NOT_AN_ARGUMENT.replace_all(body, "");
    let numbers = PLACEHOLDER.captures_iter(&own).filter(|place| place.get(1).is_none());
    numbers.filter_map(|place| place.name("number")?.as_str().parse::<usize>().ok()).min() == Some(1)
}

/// Quotation marks hold words together. Nothing else is special, so `#12` and `C:\src` stay whole.
pub fn words_of(arguments: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+)"#).expect("it is valid"));
    WORD.captures_iter(arguments).map(|found| found.extract::<1>().1[0].to_owned()).collect()
}

impl Filler<'_> {
    fn fill(&mut self, text: &str, is_a_command: bool) -> String {
        let foreign: Vec<Range<usize>> = NOT_AN_ARGUMENT.find_iter(text).map(|found| found.range()).collect();
        let filled = PLACEHOLDER.replace_all(text, |place: &Captures| {
            let whole = place.get_match();
            let fills_its_quotes = text[..whole.start()].ends_with('\'') && text[whole.end()..].starts_with('\'');
            let is_foreign = !fills_its_quotes && foreign.iter().any(|range| range.contains(&whole.start()));
            if is_foreign && place.name("number").is_some() {
                return whole.as_str().to_owned();
            }
            match (self.words_for(place), place.get(1)) {
                (None, _) => whole.as_str().to_owned(),
                (Some(_), Some(_)) if is_a_command => whole.as_str().to_owned(),
                (Some(_), Some(backslash)) => whole.as_str()[backslash.len()..].to_owned(),
                (Some((text_of_it, words)), None) => {
                    self.has_placed_arguments |= place.name("variable").is_none();
                    if is_a_command { quoted(&text[..whole.start()], &text_of_it, &words) } else { text_of_it }
                }
            }
        });
        filled.into()
    }

    /// As one text, and word by word. `None` leaves the placeholder as it is written.
    fn words_for(&self, place: &Captures) -> Option<(String, Vec<String>)> {
        let word = if let Some(number) = place.name("index").or(place.name("number")) {
            self.words.get(number.as_str().parse::<usize>().ok()?)?.clone()
        } else if let Some(variable) = place.name("variable") {
            self.variables.iter().find(|(name, _)| *name == variable.as_str())?.1.to_owned()
        } else if let Some(name) = place.name("name") {
            let position = self.manifest.argument_names.iter().position(|known| known == name.as_str())?;
            self.words.get(position).cloned().unwrap_or_default()
        } else {
            return Some((self.arguments.into(), self.words.clone()));
        };
        Some((word.clone(), vec![word]))
    }
}

/// So that a shell takes it as text, after `before`.
fn quoted(before: &str, text: &str, words: &[String]) -> String {
    match open_quote(before) {
        Some('\'') => text.replace('\'', r"'\''"),
        Some(_) => text.chars().map(|c| if "\"$`\\".contains(c) { format!("\\{c}") } else { c.into() }).collect(),
        None => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
    }
}

fn open_quote(command: &str) -> Option<char> {
    let mut open = None;
    let mut characters = command.chars();
    while let Some(character) = characters.next() {
        match (character, open) {
            ('\\', None | Some('"')) => drop(characters.next()),
            ('\'' | '"', None) => open = Some(character),
            _ if open == Some(character) => open = None,
            _ => {}
        }
    }
    open
}
