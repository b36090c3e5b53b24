//! Applies a language server's edits.

use mework_shared::wire::Span;

use super::style::BOM;

const OUT_OF_DATE: &str =
    "the language server's places don't fit this file. If it has just changed, try again; if not, use edit";

pub fn apply(text: &str, symbol: &str, spans: Vec<Span>) -> Result<(String, u64), String> {
    if !text.starts_with(BOM) {
        return apply_from(0, text, symbol, spans);
    }
    // A server that has read the file by itself may count the mark as a column.
    apply_from(BOM.len(), text, symbol, spans.clone()).or_else(|_| apply_from(0, text, symbol, spans))
}

/// `first` is where the first column is.
fn apply_from(first: usize, text: &str, symbol: &str, mut spans: Vec<Span>) -> Result<(String, u64), String> {
    let starts: Vec<usize> = [first].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let offset = |(line, column): (u32, u32)| {
        let start = *starts.get(line as usize)?;
        let line = text[start..].lines().next().unwrap_or_default();
        let mut units = 0;
        let is_before = |c: &char| {
            units += c.len_utf16();
            units <= column as usize
        };
        Some(start + line.chars().take_while(is_before).map(char::len_utf8).sum::<usize>())
    };
    // Insertions at one place keep their order.
    spans.sort_by_key(|span| span.start);
    spans.dedup();
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for span in &spans {
        let range = offset(span.start).zip(offset(span.end)).filter(|(start, end)| copied <= *start && start <= end);
        let (start, end) = range.ok_or(OUT_OF_DATE)?;
        let old = &text[start..end];
        let width = old.encode_utf16().count() as u32;
        let is_cut_short = span.start.0 == span.end.0 && span.start.1.saturating_add(width) != span.end.1;
        if is_cut_short || !(old.contains(symbol) || symbol.contains(old)) {
            return Err(OUT_OF_DATE.into());
        }
        result += &text[copied..start];
        result += &span.text;
        copied = end;
    }
    Ok((result + &text[copied..], spans.len() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(line: u32, from: u32, to: u32) -> Span {
        Span { start: (line, from), end: (line, to), text: "new".into() }
    }

    #[test]
    fn columns_are_in_utf16_and_start_after_a_byte_order_mark() {
        let (text, count) = apply("\u{feff}old\r\n😀é old\r\n", "old", vec![span(1, 4, 7), span(0, 0, 3)]).unwrap();
        assert_eq!((&*text, count), ("\u{feff}new\r\n😀é new\r\n", 2));
    }

    #[test]
    fn a_server_may_count_the_mark() {
        assert_eq!(apply("\u{feff}int old\n", "old", vec![span(0, 5, 8)]).unwrap().0, "\u{feff}int new\n");
    }

    #[test]
    fn a_span_that_misses_the_symbol_is_refused() {
        for stale in [span(0, 1, 4), span(3, 0, 3), span(0, 9, 12)] {
            assert_eq!(apply("a old b\n", "old", vec![stale]), Err(OUT_OF_DATE.into()));
        }
    }
}
