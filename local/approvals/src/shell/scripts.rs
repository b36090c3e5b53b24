//! The files that a hook's or a server's command runs.

use super::{
    programs::{INTERPRETERS, SHELLS, is_option, program},
    word::Word,
};

const ENDINGS: [&str; 14] =
    [".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".ps1", ".jar"];
/// They run the script that follows their own words, as in `uv run guard.py`.
const RUNNERS: [&str; 9] = ["bunx", "java", "npx", "pipx", "pnpm", "poetry", "ts-node", "tsx", "uv"];

pub fn run_by(words: &[Word]) -> Vec<String> {
    let name = program(&words[0]).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_interpreter = SHELLS.contains(&name) || INTERPRETERS.contains(&name) || words[0].text == ".";
    let mut operands = words[1..].iter().filter(|word| !is_option(word)).map(|word| word.text.as_str());
    let mut scripts = Vec::new();
    if words[0].text.contains('/') {
        scripts.push(words[0].text.as_str());
    }
    if is_interpreter || RUNNERS.contains(&name) {
        let by_ending = operands.clone().find(|operand| ENDINGS.iter().any(|ending| operand.ends_with(ending)));
        let takes_code = words.iter().any(|word| ["-c", "-m", "-lc", "--eval"].contains(&word.text.as_str()));
        scripts.extend(by_ending.or(operands.next().filter(|_| is_interpreter)).filter(|_| !takes_code));
    }
    let mut scripts: Vec<String> = scripts.into_iter().map(str::to_owned).collect();
    if let Some(pair) = words.windows(2).find(|pair| pair[0].text == "-m")
        && (name == "python" || RUNNERS.contains(&name))
    {
        let module = pair[1].text.replace('.', "/");
        scripts.extend([".py", "/__main__.py", "/__init__.py"].map(|ending| format!("{module}{ending}")));
    }
    scripts
}

/// A path that starts with a variable is taken to be absolute.
pub fn within(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~', '$', '`']) { path.into() } else { format!("{folder}/{path}") }
}
