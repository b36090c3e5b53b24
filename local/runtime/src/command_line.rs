//! A program and its arguments as a line for a shell.

/// Every word stays one word, whatever is in it.
pub fn command_line(shell: &str, variables: &[(String, String)], words: &[String]) -> Result<String, String> {
    if shell == "powershell" {
        // PowerShell takes typographic quotes for plain ones.
        let doubled = |c: char| std::iter::repeat_n(c, if matches!(c, '\'' | '‘' | '’' | '‚' | '‛') { 2 } else { 1 });
        let quoted = |word: &String| format!("'{}'", word.chars().flat_map(doubled).collect::<String>());
        let set: String = variables.iter().map(|(name, value)| format!("$env:{name} = {}; ", quoted(value))).collect();
        return Ok(format!("{set}& {}", words.iter().map(quoted).collect::<Vec<_>>().join(" ")));
    }
    let set = variables.iter().map(|(name, value)| Ok(format!("{name}={}", shlex::try_quote(value)?)));
    let parts: Result<Vec<_>, shlex::QuoteError> =
        set.chain([shlex::try_join(words.iter().map(String::as_str))]).collect();
    parts.map(|parts| parts.join(" ")).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_values_stay_text_in_both_kinds_of_shell() {
        let (variables, words) = ([("NOTE".into(), "it's $HOME".into())], ["my app".into(), "a;b’".into()]);
        let posix = command_line("bash", &variables, &words).unwrap();
        assert_eq!(shlex::split(&posix).unwrap(), ["NOTE=it's $HOME", "my app", "a;b’"]);
        assert_eq!(
            command_line("powershell", &variables, &words).unwrap(),
            "$env:NOTE = 'it''s $HOME'; & 'my app' 'a;b’’'"
        );
    }
}
