//! From an entry of `launch.json` to a command.

use mework_catalog::{
    entries,
    level::{Level, MAX_JSON_BYTES},
};
use mework_formats::launch::{self, Launch};
use mework_protocol::words;
use mework_shared::wire::Scan;

const FILE: &str = ".mework/launch.json";

/// The entry's key, and the entry. A file with only one answers to any name.
pub async fn find(level: &Level, name: &str) -> Result<(String, Launch), String> {
    let scan = Scan { root: level.root.clone(), files: vec![(FILE.into(), MAX_JSON_BYTES)], ..Scan::default() };
    let Some(file) = level.scan(scan).await.map_err(|error| format!("{error:#}"))?.files.pop().flatten() else {
        return Err(format!(
            "{}: there is no {}. Write it first, as this tool's description shows.",
            level.machine,
            level.root.join(FILE)
        ));
    };
    let mut declared = entries::parsed(level, &file, launch::parse)?;
    let name = name.trim().to_lowercase();
    let at = declared.iter().position(|entry| entry.key == name).or((declared.len() == 1).then_some(0));
    let Some(entry) = at.map(|at| declared.swap_remove(at)) else {
        let unknown = words::unknown("configuration", &name, declared.iter().map(|entry| entry.key.as_str()));
        return Err(format!("{}: {}: {unknown}", level.machine, file.path));
    };
    Ok((entry.key, entry.item.map_err(|problem| entries::located(level, &file.path, &problem))?))
}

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
    parts.map(|parts| parts.join(" ")).map_err(|error| format!("{FILE}: {error}"))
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
