//! Applies the hunks of `apply_patch` to a text. They have no line numbers, and come in the order of the file.

use mework_shared::wire::{Hunk, LineFate};

use super::{nearest, style::BOM};

/// From the strictest. Models often get the space around a line of context wrong.
const COMPARISONS: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
const MAX_QUOTED_LINES: usize = 20;

/// Each line of the patch goes through `given` first. Lines that are kept keep their bytes.
pub fn apply(text: &str, hunks: &[Hunk], given: fn(&str) -> String) -> Result<(String, u64), String> {
    let body = text.strip_prefix(BOM).unwrap_or(text);
    let whole: Vec<&str> = body.split_inclusive('\n').collect();
    let lines: Vec<&str> = body.lines().collect();
    let mut result = String::from(&text[..text.len() - body.len()]);
    let mut next = 0;
    let mut has_lines = false;
    let mut push = |line: &str, ending: &str| {
        if has_lines && !result.ends_with('\n') {
            result += ending;
        }
        result += line;
        has_lines = true;
    };
    for (number, hunk) in (1..).zip(hunks) {
        let start = place_of(hunk, &lines, next, given).map_err(|why| format!("hunk {number} {why}"))?;
        let neighbour = whole.iter().take(start + 1).rfind(|line| line.ends_with('\n'));
        let ending = if neighbour.is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
        for line in &whole[next..start] {
            push(line, ending);
        }
        next = start;
        for (fate, line) in &hunk.lines {
            match fate {
                LineFate::Added => push(&(given(line) + ending), ending),
                LineFate::Kept => push(whole[next], ending),
                LineFate::Removed => {}
            }
            next += usize::from(*fate != LineFate::Added);
        }
    }
    result.extend(whole[next..].iter().copied());
    // A file that had no final line ending gets none.
    if !body.is_empty() && !body.ends_with('\n') && result.ends_with('\n') {
        result.pop();
        result.truncate(result.strip_suffix('\r').map_or(result.len(), str::len));
    }
    Ok((result, hunks.len() as u64))
}

/// The index of its first old line, which is `from` or later.
fn place_of(hunk: &Hunk, lines: &[&str], mut from: usize, given: fn(&str) -> String) -> Result<usize, String> {
    let mut anchor_at = None;
    for anchor in hunk.anchors.iter().map(|anchor| given(anchor)) {
        let after = anchor_at.map_or(from, |at| at + 1);
        let position = |fits: &dyn Fn(&str) -> bool| (after..lines.len()).find(|at| fits(lines[*at].trim()));
        // A second hunk in one function repeats its anchor.
        let is_behind = lines[..after].iter().any(|line| line.trim().starts_with(anchor.trim()));
        match position(&|line| line == anchor.trim()).or_else(|| position(&|line| line.starts_with(anchor.trim()))) {
            Some(at) => anchor_at = Some(at),
            None if is_behind => {}
            None => return Err(format!("comes after the line {anchor:?}, which the file doesn't have")),
        }
    }
    from = anchor_at.unwrap_or(from);
    let old: Vec<String> =
        hunk.lines.iter().filter(|(fate, _)| *fate != LineFate::Added).map(|(_, line)| given(line)).collect();
    if old.is_empty() {
        return Ok(anchor_at.filter(|_| !hunk.is_at_the_end).map_or(lines.len(), |at| at + 1));
    }
    if hunk.is_at_the_end {
        from = from.max(lines.len().saturating_sub(old.len()));
    }
    for plain in COMPARISONS {
        let fits = |window: &[&str]| window.iter().zip(&old).all(|(line, wanted)| plain(line) == plain(wanted));
        let mut places = (from..).zip(lines[from..].windows(old.len())).filter(|(_, window)| fits(window));
        match (places.next(), places.next()) {
            (Some((first, _)), Some((second, _))) if anchor_at.is_none() => {
                return Err(format!(
                    "fits at lines {} and {}; add lines of context, or after @@, a line that comes before it",
                    first + 1,
                    second + 1
                ));
            }
            (Some((first, window)), _) if !can_trust_indentation(hunk, window, &old) => {
                return Err(format!(
                    "fits at line {} only with other indentation. Indent it as the file does:\n{}",
                    first + 1,
                    window[..window.len().min(MAX_QUOTED_LINES)].join("\n")
                ));
            }
            (Some((first, _)), _) => return Ok(first),
            (None, _) => {}
        }
    }
    Err(format!("was not found after line {from}. {}", nearest::advice(&lines.join("\n"), &old.join("\n"))))
}

/// Added lines are written as they are given. Their indentation is right if that of the lines that they replace is, or
/// else that of the context.
fn can_trust_indentation(hunk: &Hunk, found: &[&str], old: &[String]) -> bool {
    let fates = hunk.lines.iter().map(|(fate, _)| *fate);
    let compared = fates.clone().filter(|fate| *fate != LineFate::Added).zip(found.iter().zip(old));
    let mut compared: Vec<_> = compared.filter(|(_, (line, _))| !line.trim().is_empty()).collect();
    if compared.iter().any(|(fate, _)| *fate == LineFate::Removed) {
        compared.retain(|(fate, _)| *fate == LineFate::Removed);
    }
    let adds_nothing = fates.clone().all(|fate| fate != LineFate::Added);
    adds_nothing || compared.iter().all(|(_, (line, given))| line.trim_end() == given.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hunk(anchor: &str, lines: &str) -> Hunk {
        let line = |line: &str| {
            let fate = [LineFate::Kept, LineFate::Removed, LineFate::Added][" -+".find(&line[..1]).unwrap()];
            (fate, line[1..].to_owned())
        };
        let anchors = anchor.lines().map(str::to_owned).collect();
        Hunk { anchors, lines: lines.lines().map(line).collect(), is_at_the_end: false }
    }

    fn patched(text: &str, hunks: &[Hunk]) -> String {
        apply(text, hunks, str::to_owned).map_or_else(|why| why, |(text, _)| text)
    }

    #[test]
    fn a_file_keeps_its_mark_its_endings_and_the_bytes_of_its_context() {
        assert_eq!(patched("\u{feff}a \r\nb\r\nc", &[hunk("", " a\n-b\n+x\n+y")]), "\u{feff}a \r\nx\r\ny\r\nc");
        assert_eq!(patched("a\r\nb", &[hunk("", " b\n+c")]), "a\r\nb\r\nc");
        assert_eq!(patched("a\nb", &[hunk("", "-b\n+c")]), "a\nc");
        assert_eq!(patched("", &[hunk("", "+a")]), "a\n");
    }

    #[test]
    fn lines_are_never_added_at_a_depth_that_the_file_does_not_have() {
        let text = "a:\n  b:\n    port: 1\n";
        for lines in ["-port: 1\n+port: 2", " port: 1\n+host: x", "   b:\n-  port: 1\n+  port: 2"] {
            assert!(patched(text, &[hunk("", lines)]).contains("other indentation"), "{lines}");
        }
        assert_eq!(patched(text, &[hunk("", " b:\n-    port: 1\n+    port: 2")]), "a:\n  b:\n    port: 2\n");
    }

    #[test]
    fn an_anchor_settles_what_would_be_ambiguous() {
        let text = "fn a() {\n  x\n}\nfn b() {\n  x\n  y\n}\n";
        assert!(patched(text, &[hunk("", "-  x")]).starts_with("hunk 1 fits at lines 2 and 5"));
        let hunks = [hunk("fn b()", "-  x"), hunk("fn b()", "-  y\n+  z")];
        assert_eq!(patched(text, &hunks), "fn a() {\n  x\n}\nfn b() {\n  z\n}\n");
        assert!(patched(text, &[hunk("fn c()", "-  x")]).contains("which the file doesn't have"));
    }
}
