//! Finds recursive deletes that may hit something irreplaceable. Paths are judged by their text.

use wildmatch::WildMatch;

use super::{
    Surroundings,
    part::{Part, program},
    word::Word,
};

const SYSTEM_FOLDERS: [&str; 15] = [
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/lib",
    "/lib64",
    "/opt",
    "/proc",
    "/sbin",
    "/sys",
    "/usr",
    "/var",
    "/Library",
    "/System",
    "/private/etc",
];
const SCRATCH_FOLDERS: [&str; 3] = ["/var/tmp", "/var/folders", "/dev/shm"];
/// Tests after which `find -delete` removes only some of what is below it.
const FIND_FILTERS: [&str; 8] = ["-name", "-iname", "-path", "-regex", "-empty", "-mtime", "-mmin", "-newer"];

/// `folders` are those that the command might run in; `None` is one that can't be known.
pub fn danger(part: &Part, folders: &[Option<String>], surroundings: &Surroundings) -> Option<String> {
    let is_fed = part.invocations().any(|words| program(&words[0]) == "xargs");
    part.invocations().find_map(|words| {
        let targets = recursive_targets(words)?;
        let unknown =
            |target: &str| Some(format!("it deletes recursively, and its target ({target}) can't be worked out"));
        if is_fed {
            return unknown("what xargs reads");
        }
        targets.iter().find_map(|target| {
            if target.is_dynamic || target.text.contains("{}") {
                return unknown(&target.text);
            }
            folders.iter().find_map(|folder| match folder.as_deref().or(target.text.starts_with('/').then_some("/")) {
                Some(folder) => what_it_hits(&resolve(folder, &target.text), target.is_pattern, surroundings)
                    .map(|what| format!("it recursively deletes {}, which may hit {what}", target.text)),
                None => unknown(&target.text),
            })
        })
    })
}

fn recursive_targets(words: &[Word]) -> Option<Vec<Word>> {
    let (name, arguments) = (program(&words[0]), &words[1..]);
    let options_end = arguments.iter().position(|word| word.text == "--").unwrap_or(arguments.len());
    let (options, mut targets): (Vec<Word>, Vec<Word>) =
        arguments[..options_end].iter().cloned().partition(|word| word.text.starts_with('-'));
    let has = |wanted: &[&str]| options.iter().any(|option| wanted.contains(&option.text.as_str()));
    let is_recursive = options.iter().any(|option| match option.text.strip_prefix("--") {
        Some(long) => "recursive".starts_with(long),
        None => option.is_dynamic || option.text.contains(['r', 'R']),
    });
    match name {
        "rm" if is_recursive => targets.extend(arguments.iter().skip(options_end + 1).cloned()),
        "find" if has(&["-delete"]) && !has(&FIND_FILTERS) => {
            let is_start = |word: &&Word| {
                !word.text.starts_with(['-', '(', '!']) || ["-H", "-L", "-P"].contains(&word.text.as_str())
            };
            targets =
                arguments.iter().take_while(is_start).filter(|word| !word.text.starts_with('-')).cloned().collect();
            targets.extend(targets.is_empty().then(|| Word { text: ".".into(), ..Word::default() }));
        }
        _ => return None,
    }
    Some(targets)
}

pub fn resolve(folder: &str, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in if path.starts_with('/') { "" } else { folder }.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

fn components(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !part.is_empty()).collect()
}

fn what_it_hits(target: &str, is_pattern: bool, surroundings: &Surroundings) -> Option<&'static str> {
    let mut target = components(target);
    // Everything in a folder is as good as the folder.
    while is_pattern && target.last().is_some_and(|last| last.contains('[') || last.chars().all(|c| "*?.".contains(c)))
    {
        target.pop();
    }
    let fits = |ours: &&str, theirs: &&str| {
        ours == theirs || (is_pattern && (ours.contains('[') || WildMatch::new(ours).matches(theirs)))
    };
    let overlaps = |path: &str| target.iter().zip(&components(path)).all(|(ours, theirs)| fits(ours, theirs));
    let contains = |path: &&str| overlaps(path) && target.len() <= components(path).len();
    let is_within = |path: &&str| *path != "/" && target.starts_with(&components(path));

    if target.is_empty() {
        Some("the whole file system")
    } else if contains(&surroundings.home) {
        Some("the home folder")
    } else if surroundings.workspaces.iter().any(contains) {
        Some("the workspace itself")
    } else if surroundings.workspaces.iter().chain([&surroundings.home]).any(is_within) {
        None
    } else {
        let is_scratch = SCRATCH_FOLDERS.iter().any(|folder| is_within(folder) && !contains(folder));
        (target.len() == 1 || (!is_scratch && SYSTEM_FOLDERS.iter().any(|folder| overlaps(folder))))
            .then_some("a system folder")
    }
}

/// For text that could not be parsed.
pub fn is_mentioned(command: &str) -> bool {
    let lower = command.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| c.is_whitespace() || ";|&(){}`'\"".contains(c)).collect();
    let deletes = |word: &&str| {
        ["rm", "remove-item", "ri", "rd", "rmdir", "del", "erase"].contains(&word.rsplit('/').next().unwrap_or(word))
    };
    let recurses =
        |word: &&str| *word == "/s" || word.starts_with("-r") || word.starts_with("--r") || word.starts_with("-fr");
    words.contains(&"-delete") || words.iter().position(deletes).is_some_and(|at| words[at..].iter().any(recurses))
}
