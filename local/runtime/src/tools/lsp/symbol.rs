//! From a symbol's name to its position, so that the model need not count columns.

use mework_protocol::files::Position;
use mework_shared::words::occurrences;

/// In one line, which may be all of a minified file.
const MAX_PLACES: usize = 20;

/// Of `Shape::area()`, that is `area`.
pub fn own_name(symbol: &str) -> &str {
    // In `B().run`, the brackets are not the name's own.
    let last = symbol.rsplit_once(").").or(symbol.rsplit_once(")->")).map_or(symbol, |(_, last)| last);
    let name = last.split('(').next().unwrap_or_default().trim_end_matches('!');
    name.rsplit(['.', ':', '>', ' ']).find(|part| !part.is_empty()).unwrap_or(symbol)
}

/// Servers write whatever they are given. A sign such as `-` is taken only where the old name shows that names have it.
pub fn can_become(symbol: &str, new_name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "_$#'".contains(c) || own_name(symbol).contains(c);
    new_name.chars().all(is_allowed) && !new_name.starts_with(|c: char| c.is_ascii_digit())
}

/// On the line, which counts from 1, or else on the nearest that has it. Without a line, the first in the file.
pub fn find(text: &str, symbol: &str, line: Option<u32>) -> Option<Position> {
    let on_line = |(number, line)| Some(Position { line: number, column: *columns(line, symbol).first()? });
    let wanted = line.map_or(0, |line| line - 1);
    (0..).zip(text.lines()).filter_map(on_line).min_by_key(|position| position.line.abs_diff(wanted))
}

/// Where the whole of `symbol` stands in the line, or else its own name.
pub fn columns(line: &str, symbol: &str) -> Vec<u32> {
    let name = own_name(symbol);
    let mut places: Vec<usize> = occurrences(line, symbol).map(|at| at + symbol.rfind(name).unwrap_or(0)).collect();
    if places.is_empty() {
        places.extend(occurrences(line, name).take(MAX_PLACES));
    }
    places.into_iter().take(MAX_PLACES).map(|at| line[..at].encode_utf16().count() as u32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_in_utf16_and_is_that_of_the_last_part() {
        let text = "areas\n\"😀é\"; area + b.area(1)\n\narea";
        let at = |symbol, line| find(text, symbol, line).map(|position| (position.line, position.column));
        assert_eq!(at("area", Some(2)), Some((1, 7)));
        assert_eq!(at("b.area", Some(2)), Some((1, 16)));
        assert_eq!(at("Shape::area()", None), Some((1, 7)));
        assert_eq!(at("area", Some(9)), Some((3, 0)));
        assert_eq!(at("are", None), None);
        assert_eq!(
            ["größe_2", "a-b", "t()", "a.b", "1a"].map(|new| can_become("b.area", new)),
            [true, false, false, false, false]
        );
        assert_eq!(columns("A().run(); B().run()", "B().run"), [15]);
    }
}
