//! Named Markdown documents with an index: the notes of a handoff, and memory.

const MAX_BYTES: usize = 256 * 1024;

/// Names have no `.md`.
#[derive(Clone, Debug)]
pub enum DocumentAction {
    Read { name: String },
    Create { name: String, content: String, description: String },
    Edit { name: String, old_text: String, new_text: String, description: String },
}

impl DocumentAction {
    pub fn name(&self) -> &str {
        let (Self::Read { name } | Self::Create { name, .. } | Self::Edit { name, .. }) = self;
        name
    }
}

pub fn content(text: String) -> Result<String, String> {
    match text {
        _ if text.is_empty() => Err("the text is empty".into()),
        _ if text.len() > MAX_BYTES || text.contains('\0') => Err("the text is over 256 KiB, or holds a NUL".into()),
        text => Ok(text),
    }
}

pub fn edited(document: &str, old_text: &str, new_text: &str) -> Result<String, String> {
    match document.matches(old_text).count() {
        1 => content(document.replacen(old_text, new_text, 1)),
        times => Err(format!("old_text occurs {times} times in it, and must occur once.")),
    }
}

pub fn index_line(name: &str, description: &str) -> String {
    format!("- [{name}]({name}.md) — {description}")
}
