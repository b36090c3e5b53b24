//! A file's byte-order mark and line endings.

use mework_shared::wire::How;

pub const BOM: &str = "\u{feff}";

/// `read` shows neither a byte-order mark nor CRLF, so a model can't be expected to write them back.
pub fn in_the_style_of(old: &str, mut content: String) -> (String, How) {
    let lines = content.lines().count() as u64;
    let kept_crlf = is_all_crlf(old) && content.contains('\n') && !content.contains('\r');
    if kept_crlf {
        content = content.replace('\n', "\r\n");
    }
    if old.starts_with(BOM) && !content.starts_with(BOM) {
        content.insert_str(0, BOM);
    }
    (content, How::Overwritten { lines, kept_crlf })
}

/// Takes off just what [`in_the_style_of`] puts back.
pub fn without_style(text: &str) -> String {
    let text = text.strip_prefix(BOM).filter(|rest| !rest.starts_with(BOM)).unwrap_or(text);
    let plain = is_all_crlf(text).then(|| text.replace("\r\n", "\n"));
    plain.filter(|plain| !plain.contains('\r')).unwrap_or_else(|| text.into())
}

fn is_all_crlf(text: &str) -> bool {
    text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count()
}
