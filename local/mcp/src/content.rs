//! The blocks of a tool's result or of a prompt.

use serde_json::Value;

/// Any block of a result but an image that can be shown.
pub fn text_of(block: &Value) -> String {
    let field = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let kind = field(&block["type"]);
    let resource = &block["resource"];
    match kind.as_str() {
        "text" => field(&block["text"]),
        "resource" if resource["text"].is_string() => {
            format!("[Resource {}]\n{}", field(&resource["uri"]), field(&resource["text"]))
        }
        "resource" => format!("[Resource {}, which is binary]", field(&resource["uri"])),
        "resource_link" => {
            format!("[Resource {}] {} {}", field(&block["uri"]), field(&block["name"]), field(&block["description"]))
        }
        _ => format!("[{kind} of the type {}, which can't be shown]", field(&block["mimeType"])),
    }
}
