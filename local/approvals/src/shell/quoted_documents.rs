//! The body of `$(cat <<'END' … END)`, as in a commit message. It is plain text, but the parser reads its quotes and
//! brackets as syntax. So a mark takes its place, and the walk must then meet each mark as a quoted here-document.

pub const MARK: &str = "mework-quoted-text\n";
const OPENING: &str = "$(cat <<";

/// The command with marks for those bodies, and how many there are.
pub fn take_out(command: &str) -> (String, usize) {
    let mut shortened = String::new();
    let mut count = 0;
    let mut rest = command;
    while let Some(at) = rest.find(OPENING).filter(|_| !command.contains(MARK.trim_end())) {
        let (before, after) = rest.split_at(at + OPENING.len());
        shortened += before;
        rest = after;
        if let Some((first_line, from_the_end)) = around_the_body(after) {
            shortened += &format!("{first_line}\n{MARK}");
            rest = from_the_end;
            count += 1;
        }
    }
    (shortened + rest, count)
}

fn around_the_body(text: &str) -> Option<(&str, &str)> {
    let (first_line, rest) = text.split_once('\n')?;
    let unquoted = |quote| first_line.trim().strip_prefix(quote)?.strip_suffix(quote);
    let end = unquoted('\'').or(unquoted('"'))?;
    // Bash also ends it at a line such as `END)`.
    let length: usize = rest.split_inclusive('\n').take_while(|line| !line.starts_with(end)).map(str::len).sum();
    let (body, after) = rest.split_at(length);
    let is_a_name = !end.is_empty() && end.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_a_name && after.strip_prefix(end)?.starts_with('\n') && is_text_to_old_bash(body))
        .then_some((first_line, after))
}

/// The bash of macOS ends the substitution at a stray `)`, and takes what follows for part of the command.
fn is_text_to_old_bash(body: &str) -> bool {
    let mut open = 0;
    let mut is_escaped = false;
    for (at, character) in body.char_indices() {
        match character {
            '(' if !is_escaped => open += 1,
            ')' if open > 0 => open -= 1,
            ')' => return !body[at..].contains(['"', '`', '$']),
            '\'' | '"' | '`' | '\\' | '\n' => open = 0,
            _ => {}
        }
        is_escaped = character == '\\';
    }
    true
}
