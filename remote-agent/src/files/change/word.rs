//! Replaces a name across files.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use mework_shared::{
    HostPath,
    wire::{Fault, MAX_CHANGED_FILES, MAX_EDITED_BYTES},
    words::occurrences,
};
use tokio_util::sync::CancellationToken;

use crate::{
    files::{
        Bounds, cause, read,
        walk::{self, Ignored, NameGlob},
    },
    offload::refuse_if_abandoned,
};

const MAX_PASSED_OVER: usize = 20;
/// In these, `$total` is another name than `total`. In a shell or in PHP, it is a use of it.
const WITH_DOLLARS: [&str; 13] =
    ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro", "html", "java"];

/// As `grep` would find them. What may have the word and can't be changed goes into `passed_over`.
pub fn files_with(
    bounds: &Bounds,
    top: &HostPath,
    glob: &str,
    word: &str,
    passed_over: &mut Vec<String>,
    abandoned: &CancellationToken,
) -> Result<Vec<PathBuf>, Fault> {
    let top = bounds.resolve(top)?;
    if !bounds.is_in_a_workspace(&top.path) || top.is_secret() {
        return Err(Fault::failed(format!("{}: glob works only on a workspace's files", bounds.shown(&top.path))));
    }
    top.path.metadata().map_err(|error| bounds.fault(&top.path, error))?;
    let glob = NameGlob::negatable(glob)?;
    let mut files = Vec::new();
    let mut faults = Vec::new();
    for entry in walk::walker(bounds, &top.path, Ignored::Skip).build() {
        refuse_if_abandoned(abandoned).map_err(Fault::failed)?;
        let entry = match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) && glob.matches(&entry, &top.path) => {
                entry
            }
            Ok(_) => continue,
            Err(error) => {
                faults.push(error.to_string());
                continue;
            }
        };
        match has_word(entry.path(), word) {
            Ok(true) => files.push(entry.into_path()),
            Ok(false) => {}
            Err(why) => faults.push(format!("{}: {why}", bounds.shown(entry.path()))),
        }
        if files.len() > MAX_CHANGED_FILES {
            break;
        }
    }
    if faults.len() > MAX_PASSED_OVER {
        let rest = faults.split_off(MAX_PASSED_OVER);
        faults.push(format!("{} more", rest.len()));
    }
    if let withheld @ 1.. = bounds.screen().withheld() {
        faults.push(format!("{withheld} that the user's rules or the sandbox keep back"));
    }
    if files.is_empty() {
        let others = if faults.is_empty() { String::new() } else { format!(". Passed over: {}", faults.join("; ")) };
        return Err(Fault::failed(format!("no file that the glob matches has {word:?} as a whole word{others}")));
    }
    passed_over.extend(faults);
    Ok(files)
}

fn has_word(path: &Path, word: &str) -> Result<bool, String> {
    let (file, _) = read::open(path).map_err(|error| cause(&error))?;
    let mut bytes = Vec::new();
    file.take(MAX_EDITED_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| cause(&error))?;
    if bytes.contains(&0) {
        return Ok(false);
    }
    if bytes.len() > MAX_EDITED_BYTES {
        return Err(format!("it is over {} MiB", MAX_EDITED_BYTES >> 20));
    }
    let has_it = places(path, &String::from_utf8_lossy(&bytes), word).next().is_some();
    if has_it && str::from_utf8(&bytes).is_err() { Err("it is not UTF-8".into()) } else { Ok(has_it) }
}

fn places<'a>(path: &Path, text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + use<'a> {
    let names_have_dollars = path.extension().is_some_and(|ending| WITH_DOLLARS.iter().any(|known| ending == *known));
    occurrences(text, word).filter(move |at| {
        let after = &text[at + word.len()..];
        let touches_a_dollar = text[..*at].ends_with('$') || (after.starts_with('$') && !after.starts_with("${"));
        !(names_have_dollars && touches_a_dollar)
    })
}

/// The new text, and how many were replaced. It stops once the text is too long to be saved.
pub fn replace(path: &Path, text: &str, old: &str, new: &str) -> (String, u64) {
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    let mut count = 0;
    for at in places(path, text, old) {
        if result.len() > MAX_EDITED_BYTES {
            break;
        }
        result += &text[copied..at];
        result += new;
        copied = at + old.len();
        count += 1;
    }
    (result + &text[copied..], count)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_dollar_is_part_of_a_name_only_in_some_languages() {
        let renamed = |file: &str| super::replace(file.as_ref(), "$a a$ ${a} a${b}", "a", "x").0;
        assert_eq!([renamed("f.ts"), renamed("f.sh")], ["$a a$ ${x} x${b}", "$x x$ ${x} x${b}"]);
    }
}
