//! Writes the tool reference from the declarations, and fails if the committed one was out of date.

use std::{fs, path::Path};

use mework_conversation::prompts::Wording;
use mework_phased::Handle;
use mework_runtime::turn::call::tool::Tool;
use serde_json::Value;

use crate::tools;

const OPENING: &str = "# Tool reference\n\n<!-- Written from the declarations by `cargo test -p mework-engine`. -->\n\n\
    Every built-in tool, in the words that a model reads. [Tools](tools.md) has the limits, and \
    [approvals](approvals.md) what asks first.\n";

fn offered(tool: &Tool) -> String {
    let name = &tool.name;
    match tool.condition() {
        None if tool.is_shell() => format!("While `tool.{name}` is on, and a machine has that shell."),
        None if tool.has_a_switch() => format!("While `tool.{name}` is on."),
        None => "Always there.".into(),
        Some(text) if tool.has_a_switch() => format!("While `tool.{name}` is on, and {text}."),
        Some(text) => format!("While {text}."),
    }
}

fn kind(schema: &Value) -> String {
    let name = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match (schema["enum"].as_array(), schema.get("items")) {
        (Some(choices), _) => choices.iter().map(|choice| format!("`{}`", name(choice))).collect::<Vec<_>>().join(", "),
        (_, Some(items)) => format!("list of {}s", kind(items)),
        _ => name(&schema["type"]),
    }
}

fn section(tool: &Tool) -> String {
    let spec = tool.spec(&Wording::default());
    let row = |(name, schema): (&String, &Value)| {
        let about = schema["description"].as_str().unwrap_or_default().replace('|', "\\|");
        format!("| `{name}` | {} | {about} |\n", kind(schema))
    };
    let rows: String = spec.parameters["properties"].as_object().into_iter().flatten().map(row).collect();
    let table = if rows.is_empty() { rows } else { format!("\n| Argument | Type | |\n|---|---|---|\n{rows}") };
    let review = if tool.needs_review() { " Needs review." } else { "" };
    format!(
        "\n## `{}`\n\n*{}{review}*\n\n{}\n{table}",
        tool.signature(),
        offered(tool),
        spec.description.replace('\n', "\n\n")
    )
}

#[test]
fn the_tool_reference_is_that_of_the_declarations() {
    let text =
        tools::table(&Handle::default()).all().iter().fold(OPENING.to_owned(), |text, tool| text + &section(tool));
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/tool-reference.md");
    if fs::read_to_string(&file).unwrap_or_default().replace("\r\n", "\n") != text {
        fs::write(&file, text).unwrap();
        panic!("{} was out of date, and has been written anew", file.display());
    }
}
