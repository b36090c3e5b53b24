//! A word's value, as far as it can be known without running anything.

use brush_parser::{
    ParserOptions,
    word::{self, TildeExpr, WordPiece, WordPieceWithSource},
};
use wildmatch::WildMatchPattern;

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// Without quotes. What can't be known stays as it was written.
    pub text: String,
    /// Holds a variable or a substitution.
    pub is_dynamic: bool,
    /// Holds an unquoted wildcard.
    pub is_pattern: bool,
}

impl Word {
    /// So that a shell would read it as this word again.
    pub fn written(&self) -> String {
        let quoted = shlex::try_quote(&self.text).ok().filter(|_| !self.is_dynamic && !self.is_pattern);
        quoted.map_or(self.text.clone(), Into::into)
    }
}

#[derive(Default)]
pub struct Reading {
    pub word: Word,
    /// The commands that expanding it would run.
    pub substitutions: Vec<String>,
    /// It holds an expansion that could run commands which we don't see.
    pub is_opaque: bool,
}

pub fn read(raw: &str, is_here_document: bool, home: &str, options: &ParserOptions) -> Reading {
    let mut reading = Reading::default();
    match if is_here_document { word::parse_heredoc(raw, options) } else { word::parse(raw, options) } {
        Ok(pieces) => reading.add(&pieces, raw, false, home),
        Err(_) => reading.is_opaque = true,
    }
    reading
}

impl Reading {
    fn add(&mut self, pieces: &[WordPieceWithSource], raw: &str, is_quoted: bool, home: &str) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let source = raw.get(*start_index..*end_index).unwrap_or(raw);
            match piece {
                WordPiece::Text(text) => {
                    self.word.is_pattern |= !is_quoted && text.contains(['*', '?', '[']) && text != "[";
                    self.word.is_dynamic |=
                        !is_quoted && text.contains('{') && (raw.contains(',') || raw.contains(".."));
                    self.word.text += text;
                }
                WordPiece::SingleQuotedText(text) => self.word.text += text,
                WordPiece::EscapeSequence(escape) => self.word.text += escape.strip_prefix('\\').unwrap_or(escape),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.add(inner, raw, true, home);
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => self.word.text += home,
                WordPiece::CommandSubstitution(command) | WordPiece::BackquotedCommandSubstitution(command) => {
                    self.substitutions.push(command.clone());
                    self.unknown(source);
                }
                // Defaults, subscripts, prompt expansion and zsh's flags can all hold commands.
                WordPiece::ParameterExpansion(_) => {
                    self.is_opaque |= source.contains(['(', '`'])
                        || source.contains("@P")
                        || source.contains("${!")
                        || has_subscript(source);
                    self.unknown(source);
                }
                // So can the value of a variable that arithmetic looks up.
                WordPiece::ArithmeticExpression(expression) => {
                    self.is_opaque |= expression.value.contains(|c: char| c.is_alphabetic() || "$`_".contains(c));
                    self.unknown(source);
                }
                WordPiece::TildeExpansion(_) | WordPiece::AnsiCQuotedText(_) => self.unknown(source),
            }
        }
    }

    fn unknown(&mut self, source: &str) {
        self.word.is_dynamic = true;
        self.word.text += source;
    }
}

/// An array index or a substring offset, which is arithmetic.
fn has_subscript(expansion: &str) -> bool {
    let has_offset = expansion.split_once(':').is_some_and(|(_, rest)| !rest.starts_with(['-', '=', '+', '?']));
    has_offset || (expansion.contains('[') && !expansion.contains("[@]"))
}

/// Whether a rule's word fits a command's. In a rule, `*` stands for any characters, and nothing else is special.
pub fn fits(wanted: &str, text: &str) -> bool {
    WildMatchPattern::<'*', '\0'>::new(wanted).matches(text)
}
