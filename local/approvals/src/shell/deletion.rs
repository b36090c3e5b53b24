//! Finds recursive deletes that may hit something irreplaceable. Paths are judged by their text.

use wildmatch::WildMatch;

use super::{
    find, git,
    part::Part,
    programs::{has_letter, has_long, has_word, is_option, program},
    surroundings::{Surroundings, components, resolve},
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
const REMOVERS: [&str; 3] = ["rm", "unlink", "shred"];
/// What a repository can't do without.
const HISTORY: [&str; 3] = ["objects", "refs", "modules"];

/// Why a command must be confirmed at every level.
#[derive(Debug)]
pub struct Danger {
    pub reason: String,
    /// It is not if the target can't be worked out.
    pub is_certain: bool,
}

fn unknown(target: &str) -> Danger {
    let reason = format!("it deletes recursively, and its target ({target}) can't be worked out");
    Danger { reason, is_certain: false }
}

/// `earlier` are the parts before it. `folders` are those that it might run in; `None` is one that can't be known.
pub fn danger(
    part: &Part,
    earlier: &[Part],
    folders: &[Option<String>],
    surroundings: &Surroundings,
) -> Option<Danger> {
    let mut dangers = Vec::new();
    for target in targets(part, earlier).into_iter().chain(workspaces_found(part, earlier, surroundings)) {
        let target = match target {
            Ok(target) if !target.is_dynamic && !target.text.contains("{}") => target,
            Ok(target) => {
                dangers.push(unknown(&target.text));
                continue;
            }
            Err(source) => {
                dangers.push(unknown(source));
                continue;
            }
        };
        for folder in folders {
            let Some(folder) = folder.as_deref().or(target.text.starts_with('/').then_some("/")) else {
                dangers.push(unknown(&target.text));
                continue;
            };
            if let Some(what) = what_it_hits(&resolve(folder, &target.text), target.is_pattern, surroundings) {
                let reason = format!("it recursively deletes {}, which may hit {what}", target.text);
                dangers.push(Danger { reason, is_certain: true });
            }
        }
    }
    dangers.into_iter().rev().max_by_key(|danger| danger.is_certain)
}

/// The folders of which it may delete everything. An error says where targets come from that can't be known.
fn targets(part: &Part, earlier: &[Part]) -> Vec<Result<Word, &'static str>> {
    let mut targets = Vec::new();
    let removes = part.invocations().any(|words| REMOVERS.contains(&program(&words[0])));
    for words in part.invocations() {
        let arguments = &words[1..];
        let options_end = arguments.iter().position(|word| word.text == "--").unwrap_or(arguments.len());
        let (options, after) = arguments.split_at(options_end);
        let mut operands = options.iter().filter(|word| !is_option(word)).chain(after.iter().skip(1)).cloned();
        match program(&words[0]) {
            "find"
                if (removes || has_word(words, &["-delete"]) || runs_a_remover(words)) && !find::is_narrow(words) =>
            {
                targets.extend(find::starts(words).into_iter().map(Ok));
            }
            "rm" if is_recursive(options) && part.is_fed() => targets.push(Err("what xargs reads")),
            "rm" if is_recursive(options) => {
                let is_harmless = |word: &Word| word.text == "{}" && find::picks_by_name_below(part.core());
                targets.extend(operands.filter(|word| !is_harmless(word)).map(Ok));
            }
            "rsync" if options.iter().any(|word| word.text.starts_with("--del")) => {
                targets.extend(operands.next_back().filter(|word| !word.text.contains(':')).map(Ok));
            }
            _ => {}
        }
    }
    // A list of all files does what `-r` would.
    let takes_a_list = part.is_fed() || part.core().iter().any(|word| word.is_dynamic);
    if removes && takes_a_list {
        let source = earlier.iter().rev().map(Part::core).find(|words| find::is_find(words) || lists_everything(words));
        match source {
            Some(words) if find::is_find(words) && find::is_narrow(words) => {}
            Some(words) if find::is_find(words) => targets.extend(find::starts(words).into_iter().map(Ok)),
            Some(_) => targets.push(Ok(Word { text: ".".into(), ..Word::default() })),
            None if part.is_fed() => targets.push(Err("what xargs reads")),
            None => {}
        }
    }
    targets
}

/// The workspaces that a `find` could hand to its `rm -r` by name.
fn workspaces_found(part: &Part, earlier: &[Part], surroundings: &Surroundings) -> Vec<Result<Word, &'static str>> {
    let removes_folders = part.invocations().any(|words| program(&words[0]) == "rm" && is_recursive(&words[1..]));
    let source = earlier.last().filter(|_| part.is_fed()).unwrap_or(part).core();
    let found = surroundings.workspaces.iter().filter(move |root| removes_folders && find::may_pick(source, root));
    found.map(|root| Ok(Word { text: (*root).into(), ..Word::default() })).collect()
}

fn is_recursive(options: &[Word]) -> bool {
    has_letter(options, "rR")
        || has_long(options, "recursive")
        || options.iter().any(|word| word.is_dynamic && is_option(word))
}

/// As in `-exec sh -c 'rm "$1"'`.
fn runs_a_remover(words: &[Word]) -> bool {
    let mut action = words.iter().skip_while(|word| !word.text.starts_with("-exec"));
    action.any(|word| word.text.split_whitespace().any(|word| REMOVERS.contains(&word)))
}

fn lists_everything(words: &[Word]) -> bool {
    let has_operands = |from: usize| words[from..].iter().any(|word| !is_option(word) && word.text != ".");
    match words.first().map(program) {
        Some("ls") => !has_operands(1),
        Some("git") => {
            git::subcommand_at(words).is_some_and(|at| words[at].text == "ls-files" && !has_operands(at + 1))
        }
        _ => false,
    }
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
    // As in a shell, a wildcard at the start passes over `.git`.
    let names_git = |ours: &&str| ours.starts_with('.') && fits(ours, &".git");
    let holds_history = |workspace: &&str| match target.strip_prefix(&components(workspace)[..]) {
        Some([.., git]) if names_git(git) => true,
        Some([.., git, part]) => names_git(git) && HISTORY.iter().any(|history| fits(part, history)),
        _ => false,
    };

    if target.is_empty() {
        Some("the whole file system")
    } else if contains(&surroundings.home) {
        Some("the home folder")
    } else if surroundings.workspaces.iter().any(contains) {
        Some("the workspace itself")
    } else if surroundings.workspaces.iter().any(holds_history) {
        Some("the workspace's Git history")
    } else if surroundings.workspaces.iter().chain([&surroundings.home]).any(is_within) {
        None
    } else {
        let is_scratch = SCRATCH_FOLDERS.iter().any(|folder| is_within(folder) && !contains(folder));
        (target.len() == 1 || (!is_scratch && SYSTEM_FOLDERS.iter().any(|folder| overlaps(folder))))
            .then_some("a system folder")
    }
}

/// For text that could not be parsed.
pub fn mentioned_in(command: &str) -> Option<Danger> {
    let lower = command.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| c.is_whitespace() || ";|&(){}`'\"".contains(c)).collect();
    let deletes = |word: &&str| {
        ["rm", "remove-item", "ri", "rd", "rmdir", "del", "erase"].contains(&word.rsplit('/').next().unwrap_or(word))
    };
    let recurses =
        |word: &&str| *word == "/s" || word.starts_with("-r") || word.starts_with("--r") || word.starts_with("-fr");
    let takes_a_list = |word: &&str| ["xargs", "-exec", "-execdir"].contains(word);
    let deletes_much = |at: usize| words[at..].iter().any(recurses) || words[..at].iter().any(takes_a_list);
    let reason = "it may delete recursively, and its target can't be worked out".into();
    (words.contains(&"-delete") || words.iter().position(deletes).is_some_and(deletes_much))
        .then_some(Danger { reason, is_certain: false })
}
