//! Colours for code, line by line.

use std::{
    sync::{LazyLock, Mutex},
    thread::{self, JoinHandle},
};

use anstyle::Style;
use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

use super::{
    line::Line,
    style::{ACCENT, BAD, BOLD, DIM, GOOD, NAME, PLAIN, SPECIAL},
};

/// Past these, colours would take long enough to hold up typing.
const MAX_LINE_BYTES: usize = 1_000;
const MAX_LINES: usize = 1_000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first that fits counts.
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
        ("comment", DIM.italic()),
        ("string", GOOD),
        ("constant", ACCENT),
        ("keyword.operator", PLAIN),
        ("keyword", SPECIAL),
        ("storage", SPECIAL),
        ("entity.name", NAME),
        ("variable.function", NAME),
        ("support.function", NAME),
        ("support.macro", NAME),
        ("support", ACCENT),
        ("variable.language", ACCENT),
        ("markup.heading", BOLD),
        ("markup.inserted", GOOD),
        ("markup.deleted", BAD),
    ];
    styles.into_iter().filter_map(|(scope, style)| Some((Scope::new(scope).ok()?, style))).collect()
});

/// A grammar's patterns are compiled as they are first tried. These lines try most of them.
const SAMPLE: &str = "name = call(a.b, \"text {c}\", 'd', [1, 2.5], {e: f}) // remark\n# remark\n\
    def f(a: int = 1) -> int:\n    return a\nfn f(a: &u8) -> u8 { let b = if a { 1 } else { m!(2) }; }\n\
    function f(a) { for (const b of a) {} }\nclass A {}";
const MAX_WARMED_LANGUAGES: usize = 64;

/// A language's first lines take longer than an echo may. So this has a thread go through some, and is true once it has.
pub fn is_warm(language: &str) -> bool {
    static WARMING: Mutex<Vec<(String, JoinHandle<()>)>> = Mutex::new(Vec::new());
    let mut warming = WARMING.lock().unwrap();
    if let Some((_, thread)) = warming.iter().find(|(known, _)| known == language) {
        return thread.is_finished();
    }
    if warming.len() == MAX_WARMED_LANGUAGES {
        return true;
    }
    let name = language.to_owned();
    let warm = move || {
        for line in SAMPLE.lines() {
            Highlighter::new(&name).line(line);
        }
    };
    let Ok(thread) = thread::Builder::new().spawn(warm) else { return true };
    warming.push((language.into(), thread));
    false
}

pub struct Highlighter {
    /// `None` for a language that is not known.
    state: Option<(ParseState, ScopeStack)>,
    lines: usize,
}

impl Highlighter {
    /// By a language's name, or by a file's path.
    pub fn new(name: &str) -> Self {
        let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let find = |token: &str| match token {
            "" => None,
            "shell" | "console" => SYNTAXES.find_syntax_by_token("bash"),
            token => SYNTAXES.find_syntax_by_token(token),
        };
        let syntax = find(name).or_else(|| find(name.rsplit_once('.')?.1));
        Self { state: syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new())), lines: 0 }
    }

    pub fn line(&mut self, code: &str) -> Line {
        self.lines += 1;
        if code.len() > MAX_LINE_BYTES || self.lines > MAX_LINES {
            return Line::plain(code);
        }
        self.coloured(code).unwrap_or_else(|| Line::plain(code))
    }

    fn coloured(&mut self, code: &str) -> Option<Line> {
        let (parser, scopes) = self.state.as_mut()?;
        let code = format!("{code}\n");
        let changes = parser.parse_line(&code, &SYNTAXES).ok()?;
        let mut line = Line::default();
        for (text, change) in ScopeRegionIterator::new(&changes, &code) {
            scopes.apply(change).ok()?;
            line.push(text.trim_end_matches('\n'), style_of(scopes));
        }
        Some(line)
    }
}

/// Split on the newline alone: a carriage return must show, since it is part of what runs.
pub fn command(shell: &str, text: &str) -> Vec<Line> {
    let mut highlighter = Highlighter::new(shell);
    text.split('\n').map(|line| highlighter.line(line)).collect()
}

fn style_of(scopes: &ScopeStack) -> Style {
    let of_scope = |scope: &Scope| STYLES.iter().find(|(known, _)| known.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(of_scope).map_or(PLAIN, |(_, style)| *style)
}
