//! What a `find` would pick.

use wildmatch::WildMatch;

use super::{
    programs::{has_word, program},
    word::Word,
};

const BY_NAME: [&str; 7] = ["-name", "-iname", "-path", "-ipath", "-wholename", "-regex", "-iregex"];
const BY_FACTS: [&str; 5] = ["-empty", "-mtime", "-mmin", "-newer", "-inum"];
const ACTIONS: [&str; 5] = ["-delete", "-exec", "-execdir", "-ok", "-okdir"];

pub fn is_find(words: &[Word]) -> bool {
    words.first().is_some_and(|first| program(first) == "find")
}

pub fn starts(words: &[Word]) -> Vec<Word> {
    let leading = words[1..].iter().skip_while(|word| ["-H", "-L", "-P"].contains(&word.text.as_str()));
    let starts: Vec<Word> = leading.take_while(|word| !word.text.starts_with(['-', '(', '!'])).cloned().collect();
    if starts.is_empty() { vec![Word { text: ".".into(), ..Word::default() }] } else { starts }
}

/// Whether it picks only some of what is below it. A test counts if it comes before the action, is not negated, and
/// has no alternative that picks the rest.
pub fn is_narrow(words: &[Word]) -> bool {
    let tests = &words[..words.iter().position(|word| ACTIONS.contains(&&*word.text)).unwrap_or(words.len())];
    let is_negation = |word: &Word| ["!", "-not"].contains(&word.text.as_str());
    if tests.windows(2).any(|pair| is_negation(&pair[0]) && pair[1].text == "(") {
        return false;
    }
    let narrows = |branch: &[Word]| {
        (0..branch.len()).filter(|at| *at == 0 || !is_negation(&branch[at - 1])).any(|at| {
            let test = branch[at].text.as_str();
            BY_FACTS.contains(&test) || (BY_NAME.contains(&test) && branch.get(at + 1).is_some_and(is_specific))
        })
    };
    tests
        .split(|word| ["-o", "-or", ","].contains(&&*word.text))
        .all(|branch| has_word(branch, &["-prune"]) || narrows(branch))
        && tests
            .rsplit(|word| word.text == "-prune")
            .next()
            .is_some_and(|last| narrows(last) || !has_word(tests, &["-o"]))
        && narrows(tests)
}

/// Whether all that it picks has a certain name and is below the current folder, as with `-name __pycache__`.
pub fn picks_by_name_below(words: &[Word]) -> bool {
    let is_below =
        |start: &Word| !start.is_dynamic && !start.text.starts_with(['/', '~']) && !start.text.contains("..");
    let is_harmless = |name: &Word| {
        is_specific(name)
            && !["objects", "refs", "pack", "modules"].iter().any(|part| WildMatch::new(&name.text).matches(part))
    };
    let names: Vec<&Word> = words.windows(2).filter(|pair| pair[0].text == "-name").map(|pair| &pair[1]).collect();
    is_find(words)
        && is_narrow(words)
        && starts(words).iter().all(is_below)
        && !names.is_empty()
        && names.into_iter().all(is_harmless)
        && !has_word(words, &[&BY_FACTS[..], &BY_NAME[1..], &["-L", "-follow"]].concat())
}

/// Whether it could pick `folder` itself, which is at or above where it runs.
pub fn may_pick(words: &[Word], folder: &str) -> bool {
    let name = folder.rsplit('/').next().unwrap_or(folder).to_lowercase();
    let starts_outside = |start: &Word| start.is_dynamic || start.text.starts_with('/') || start.text.contains("..");
    let fits = |pair: &[Word]| {
        let pattern = WildMatch::new(&pair[1].text.to_lowercase());
        BY_NAME.contains(&pair[0].text.as_str()) && (pattern.matches(&name) || pattern.matches(&folder.to_lowercase()))
    };
    is_find(words) && starts(words).iter().any(starts_outside) && words.windows(2).any(fits)
}

fn is_specific(pattern: &Word) -> bool {
    let fits = |name| WildMatch::new(&pattern.text).matches(name);
    !pattern.is_dynamic && pattern.text.contains(char::is_alphanumeric) && !fits(".git") && !fits("./.git/objects")
}
