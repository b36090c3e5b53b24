//! Finds the references to images in an update's text, so that the images can be put in while it is being sent.

use std::ops::Range;

use memchr::memmem;
use mework_models::REFERENCE_LENGTH;

const IMAGE_OPENING: &str = r#"{"media_type":""#;
const REFERENCE_OPENING: &str = r#""reference":""#;
/// With an image's base64 after it, this takes the place of a [`FoundReference`].
pub const BASE64_OPENING: &str = r#""base64":""#;

pub struct FoundReference<'a> {
    /// The field's name and value, without the closing quote.
    pub place: Range<usize>,
    pub reference: &'a str,
}

/// `json` is compact, as the controller writes it. No message can imitate a reference, since its quotes are escaped.
pub fn references_in(json: &str) -> impl Iterator<Item = FoundReference<'_>> {
    memmem::find_iter(json.as_bytes(), REFERENCE_OPENING).filter_map(|start| {
        let end = start + REFERENCE_OPENING.len() + REFERENCE_LENGTH;
        let reference = json.get(end - REFERENCE_LENGTH..end)?;
        let is_an_image = reference.bytes().all(|byte| byte.is_ascii_hexdigit())
            && json[end..].starts_with("\"}")
            && json[json[..start].rfind('{')?..].starts_with(IMAGE_OPENING);
        is_an_image.then_some(FoundReference { place: start..end, reference })
    })
}

#[cfg(test)]
mod tests {
    use mework_models::Image;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_image_counts_and_not_a_text_or_another_object_that_looks_like_one() {
        let stored = |digit: &str| Image::Stored { media_type: "image/png".into(), reference: digit.repeat(64) };
        let text = json!([
            json!(stored("a")).to_string(),
            {"title": "x", "reference": "b".repeat(64)},
            {"media_type": "image/png", "reference": "€".repeat(30)},
            stored("c"),
            {"media_type": "image/png", "reference": "d"},
        ]);
        let text = text.to_string();
        let found: Vec<_> = references_in(&text).map(|found| found.reference).collect();
        assert_eq!(found, ["c".repeat(64)]);
    }
}
