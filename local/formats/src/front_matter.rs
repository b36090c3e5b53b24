//! YAML between `---` fences at the top of a Markdown file.

use serde_json::{Map, Value};

use crate::{Problem, unknown};

/// The fields of a skill, a command or an agent.
pub struct Fields(Value);

impl Fields {
    /// With the rest of the text. It refuses a file whose front matter would be taken for its body.
    pub fn of(text: &str) -> Result<(Self, String), Problem> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let mut lines = text.trim().lines();
        let cause = match lines.next() {
            None => "it is empty",
            Some(first) if first.contains('\r') && !text.trim().contains('\n') => {
                "its lines end in CR alone. Save it with LF or CRLF"
            }
            Some(first) if is_fence(first) && !lines.any(is_fence) => {
                "its front matter is not closed. End that with a line of ---"
            }
            Some(_) => return split(text).map(|(fields, body)| (Self(fields), body)),
        };
        Err(Problem { line: 1, cause: cause.into() })
    }

    /// On one line. `None` if it is empty.
    pub fn text(&self, name: &str) -> Option<String> {
        let text = match &self.0[name] {
            Value::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
            Value::Null => String::new(),
            other => other.to_string().replace('"', ""),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    pub fn switch(&self, name: &str) -> Result<Option<bool>, Problem> {
        match self.text(name).map(|text| text.to_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "yes" | "on" | "1") => Ok(Some(true)),
            Some("false" | "no" | "off" | "0") => Ok(Some(false)),
            Some(_) => Err(Problem { line: 1, cause: format!("{name} is true or false") }),
        }
    }

    /// A list, or words with commas or spaces between them. A word goes on to the end of its parentheses.
    pub fn list(&self, name: &str) -> Option<Vec<String>> {
        let text = match &self.0[name] {
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","),
            _ => self.text(name)?,
        };
        let mut depth = 0;
        let is_separator = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0 && (c == ',' || c == ' ')
        };
        Some(text.split(is_separator).filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }

    /// A note on each key that is not among `used`. `reasons` has those that deserve one.
    pub fn notes(&self, used: &[&str], reasons: &[(&str, &str)]) -> Vec<String> {
        let mut notes = Vec::new();
        let mut plain = Vec::new();
        for key in keys(&self.0).filter(|key| !used.contains(key)) {
            match reasons.iter().find(|(known, _)| *known == key) {
                Some((_, reason)) => notes.push(format!("{key} has no effect: {reason}")),
                None => plain.push(key),
            }
        }
        notes.extend(unknown::note_on(&plain));
        notes
    }
}

/// The fields, and the rest of the text.
pub fn split(text: &str) -> Result<(Value, String), Problem> {
    let text = text.replace("\r\n", "\n");
    let lines: Vec<&str> = text.trim_start().split_inclusive('\n').collect();
    let mut fences = lines.iter().enumerate().filter(|(_, line)| line.trim_end() == "---").map(|(at, _)| at);
    let Some(end) = fences.next().filter(|at| *at == 0).and(fences.next()) else { return Ok((Value::Null, text)) };
    let front = &lines[1..end];
    let fields = yaml(&front.concat()).or_else(|_| yaml(&with_quotes(front)));
    Ok((fields?, lines[end + 1..].concat()))
}

fn yaml(text: &str) -> Result<Value, Problem> {
    // Or a skill called `no` would be `false`.
    let options = serde_saphyr::options! { strict_booleans: true };
    serde_saphyr::from_str_with_options::<Option<Value>>(text, options).map(Option::unwrap_or_default).map_err(
        |error| Problem {
            line: error.location().map_or(1, |at| at.line() as usize + 1),
            cause: format!("the front matter is not YAML: {}", error.to_string().lines().next().unwrap_or_default()),
        },
    )
}

/// The keys of a file's front matter.
pub fn keys(fields: &Value) -> impl Iterator<Item = &str> {
    fields.as_object().into_iter().flat_map(Map::keys).map(String::as_str)
}

/// People leave values unquoted that YAML can't take so: `description: Use when: …`, or `- **/*.rs`.
fn with_quotes(lines: &[&str]) -> String {
    let (mut quoted, mut lines) = (String::new(), lines.iter().peekable());
    while let Some(line) = lines.next() {
        let is_item = line.trim_start().starts_with("- ");
        let start = if is_item { line.find("- ") } else { line.find(": ").filter(|_| !line.starts_with([' ', '#'])) };
        let Some((key, value)) = start.map(|at| line.split_at(at + 2)).filter(|(_, value)| !value.trim().is_empty())
        else {
            quoted += line;
            continue;
        };
        let more: String = std::iter::from_fn(|| {
            lines.next_if(|next| !is_item && (next.starts_with([' ', '\t']) || next.trim().is_empty())).copied()
        })
        .collect();
        let whole = format!("{line}{more}");
        let folded = Value::from(format!("{value}{more}").split_whitespace().collect::<Vec<_>>().join(" "));
        quoted +=
            &if yaml(&whole).is_ok() { whole } else { format!("{key}{folded}\n{}", "\n".repeat(more.lines().count())) };
    }
    quoted
}
