//! A page's accessibility tree as an indented list.

use std::collections::HashMap;

use serde_json::Value;

use crate::observed::{cut, text};

const MAX_DEPTH: usize = 8;
const MAX_CHARS: usize = 12_000;
const MAX_NAME_CHARS: usize = 200;
/// Without a name these say nothing, so their children take their place.
const WRAPPERS: [&str; 5] = ["generic", "none", "LabelText", "paragraph", "LineBreak"];
const STATES: [&str; 8] = ["checked", "pressed", "selected", "expanded", "disabled", "required", "invalid", "focused"];

pub fn of(nodes: &[Value]) -> String {
    let by_id: HashMap<&str, &Value> = nodes.iter().map(|node| (text(&node["nodeId"]), node)).collect();
    let (mut outline, mut stack) = (String::new(), Vec::from_iter(nodes.first().map(|root| (root, 0, ""))));
    while let Some((node, mut depth, mut said)) = stack.pop().filter(|_| outline.len() <= 4 * MAX_CHARS) {
        let (role, name) = (text(&node["role"]["value"]), text(&node["name"]["value"]).trim());
        let is_repeated =
            role == "StaticText" && (name.is_empty() || name == said || name == text(&node["value"]["value"]));
        if role == "InlineTextBox" || role == "ListMarker" || is_repeated {
            continue;
        }
        if node["ignored"] != true && !(name.is_empty() && WRAPPERS.contains(&role)) {
            outline += &format!("{}- {}\n", "  ".repeat(depth), line(node, role, name));
            (depth, said) = (depth + 1, node["value"]["value"].as_str().unwrap_or(name));
        }
        let children = node["childIds"].as_array().into_iter().flatten().rev().filter_map(|id| by_id.get(text(id)));
        stack.extend(children.filter(|_| depth <= MAX_DEPTH).map(|child| (*child, depth, said)));
    }
    cut(outline.trim_end(), MAX_CHARS)
}

fn line(node: &Value, role: &str, name: &str) -> String {
    let mut line = String::from(match role {
        "StaticText" => "text",
        "RootWebArea" => "page",
        role => role,
    });
    line.extend((!name.is_empty()).then(|| format!(" {:?}", cut(name, MAX_NAME_CHARS))));
    line.extend(node["value"].get("value").map(|value| format!(" = {}", cut(&value.to_string(), MAX_NAME_CHARS))));
    for property in node["properties"].as_array().into_iter().flatten().filter(|_| role != "RootWebArea") {
        let (state, value) = (text(&property["name"]), &property["value"]["value"]);
        line.extend((STATES.contains(&state) && (*value == true || *value == "true")).then(|| format!(" [{state}]")));
    }
    line
}
