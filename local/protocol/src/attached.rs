//! How a text file stands in a message.

const OPENING: &str = "<attached-file name=";
const CLOSING: &str = "\n</attached-file>";

#[derive(Debug, PartialEq)]
pub struct Quoted<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

pub fn quote(name: &str, text: &str) -> String {
    format!("{OPENING}{name:?}>\n{}{CLOSING}", text.trim_start_matches('\u{feff}').trim_end())
}

/// A message without its quoted files, and those.
pub fn split(message: &str) -> (String, Vec<Quoted<'_>>) {
    let mut typed = String::new();
    let mut files = Vec::new();
    let mut rest = message;
    while let Some((before, file)) = rest.split_once(OPENING)
        && let Some((name, body)) = file.split_once(">\n")
        && let Some((text, after)) = body.split_once(CLOSING)
    {
        typed += before.trim_end();
        files.push(Quoted { name: name.trim_matches('"'), text });
        rest = after;
    }
    (typed + rest, files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_typed_comes_apart_from_the_files() {
        let message = format!("See these\n\n{}\n\n{}\n\n[Image #1]", quote("a b.rs", "one\n"), quote("empty", ""));
        let files = vec![Quoted { name: "a b.rs", text: "one" }, Quoted { name: "empty", text: "" }];
        assert_eq!(split(&message), ("See these\n\n[Image #1]".into(), files));
    }
}
