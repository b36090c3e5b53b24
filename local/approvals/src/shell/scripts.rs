//! The files that a hook's or a server's command runs.

use super::{
    programs::{INTERPRETERS, SHELLS, is_option, program},
    word::Word,
};

const ENDINGS: [&str; 14] =
    [".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".ps1", ".jar"];
/// They run the script that follows their own words, as in `uv run guard.py`.
const RUNNERS: [&str; 9] = ["bunx", "java", "npx", "pipx", "pnpm", "poetry", "ts-node", "tsx", "uv"];
const ENTERING: [&str; 3] = ["-C", "--chdir", "--directory"];

pub fn run_by(words: &[Word]) -> Vec<String> {
    let name = program(&words[0]).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_interpreter = SHELLS.contains(&name) || INTERPRETERS.contains(&name) || words[0].text == ".";
    let mut operands = words[1..].iter().filter(|word| !is_option(word)).map(|word| word.text.as_str());
    let mut scripts = Vec::new();
    if words[0].text.contains('/') {
        scripts.push(words[0].text.as_str());
    }
    if is_interpreter || RUNNERS.contains(&name) {
        let by_ending = operands.clone().find(|operand| has_an_ending(operand));
        let takes_code = words.iter().any(|word| ["-c", "-m", "-lc", "--eval"].contains(&word.text.as_str()));
        scripts.extend(by_ending.or(operands.next().filter(|_| is_interpreter)).filter(|_| !takes_code));
    }
    let mut scripts: Vec<String> = scripts.into_iter().map(str::to_owned).collect();
    let found_from_a_bare_name: &[&str] = match name {
        "node" => &[".js", "/index.js"],
        "python" => &["/__main__.py"],
        _ => &[],
    };
    for bare in scripts.clone().iter().filter(|script| !has_an_ending(script)) {
        scripts.extend(found_from_a_bare_name.iter().map(|ending| format!("{bare}{ending}")));
    }
    if name == "python" || RUNNERS.contains(&name) {
        scripts.extend(module(words).into_iter().flat_map(files_of_module));
    }
    scripts
}

fn has_an_ending(path: &str) -> bool {
    ENDINGS.iter().any(|ending| path.ends_with(ending))
}

fn module<'a>(words: &'a [Word]) -> Option<&'a str> {
    let after_m = |(at, word): (usize, &'a Word)| {
        let (letters, rest) = word.text.strip_prefix('-')?.split_once('m')?;
        letters.chars().all(|letter| letter.is_ascii_alphabetic()).then_some((at, rest))
    };
    let (at, rest) = words.iter().enumerate().find_map(after_m)?;
    match rest {
        "" => Some(&words.get(at + 1)?.text),
        attached => Some(attached),
    }
}

/// Python first runs each package on the way to it.
fn files_of_module(module: &str) -> Vec<String> {
    let path = module.replace('.', "/");
    let own = [".py", "/__main__.py", "/__init__.py"].map(|ending| format!("{path}{ending}"));
    let parents = path.match_indices('/').map(|(end, _)| format!("{}/__init__.py", &path[..end]));
    own.into_iter().chain(parents).collect()
}

pub fn search_folders(words: &[Word]) -> Vec<&str> {
    let listed = words.iter().filter_map(|word| word.text.strip_prefix("PYTHONPATH=")).flat_map(|list| list.split(':'));
    let entered = words.windows(2).filter(|pair| ENTERING.contains(&pair[0].text.as_str()));
    let attached =
        words.iter().filter_map(|word| word.text.split_once('=').filter(|(name, _)| ENTERING.contains(name)));
    listed.chain(entered.map(|pair| pair[1].text.as_str())).chain(attached.map(|(_, folder)| folder)).collect()
}

/// A path that starts with a variable is taken to be absolute.
pub fn within(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~', '$', '`']) { path.into() } else { format!("{folder}/{path}") }
}
