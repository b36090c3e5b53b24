use imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};

const MAX_BYTES: usize = 100_000;

/// A byte-order mark and the kind of line ending are not shown.
pub fn unified_diff(names: [&str; 2], texts: [&str; 2]) -> String {
    // A name with a line break could pass for other changes on a card.
    let [old_name, new_name] = names.map(|name| name.replace('\n', "\\n").replace('\r', "\\r"));
    let [old, new] = texts.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    let input = InternedInput::new(old.as_str(), new.as_str());
    let mut changes = Diff::compute(Algorithm::Histogram, &input);
    changes.postprocess_lines(&input);
    let printer = BasicLineDiffPrinter(&input.interner);
    let mut hunks = changes.unified_diff(&printer, UnifiedDiffConfig::default(), &input).to_string();
    // An empty side starts at line 0, which is how `patch` knows that the file comes or goes.
    if old.is_empty() || new.is_empty() {
        hunks = hunks.replacen(
            if old.is_empty() { "-1,0 " } else { "+1,0 " },
            if old.is_empty() { "-0,0 " } else { "+0,0 " },
            1,
        );
    }
    let mut diff = format!("--- {old_name}\n+++ {new_name}\n{hunks}");
    if diff.len() > MAX_BYTES {
        let dropped = diff.split_off(diff.floor_char_boundary(MAX_BYTES));
        diff += &format!("\n… {} more lines of this diff are not shown\n", dropped.lines().count());
    }
    diff
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_on_its_line() {
        assert_eq!(unified_diff(["a\n+b"; 2], ["", "x\n"]), "--- a\\n+b\n+++ a\\n+b\n@@ -0,0 +1,1 @@\n+x\n");
    }
}
