//! Calls an MCP server's tools.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use mework_approvals::Access;
use mework_conversation::{head::McpTool, prompts};
use mework_mcp::{ToolOutput, text_of};
use mework_protocol::{timeline::CallResult, words};
use serde_json::{Map, Value};

use crate::turn::call::{Halt, Running, approval::Details};

const SPILLS_PAST_BYTES: usize = 64 * 1024;
const MAX_IMAGES: usize = 10;

pub async fn call_server(
    running: &Running<'_>,
    tool: &McpTool,
    arguments: &Map<String, Value>,
) -> Result<CallResult, Halt> {
    let server = running.turn.setup().selected.servers.iter().find(|server| server.key == tool.server);
    let server =
        server.ok_or_else(|| Halt::told(format!("{} can't be reached, and its MCP server is there.", tool.machine)))?;
    if server.thing.disabled_tools.contains(&tool.own_name) {
        return Err(Halt::told("The user has disabled this tool."));
    }
    let access = match running.is_planning() && !tool.is_read_only {
        _ if tool.always_asks || server.thing.always_asking_tools.contains(&tool.own_name) => {
            Access::Confirmed("this MCP tool is set to ask every time")
        }
        true => Access::Confirmed("Plan mode is on, and this MCP tool may change something"),
        false => Access::Mcp,
    };
    let subject = serde_json::to_string_pretty(arguments).unwrap_or_default();
    running
        .approve(None, access, Details { folder: server.level.work_folder.clone(), subject, ..Details::default() })
        .await?;

    let connection = running
        .unless_stopped(async {
            running.turn.connection(server).await.map_err(|error| Halt::told(format!("{error:#}")))
        })
        .await?;
    // A server keeps no ledger, so after a crash the ticket says only that the call may have run.
    running.take_ticket(server.level.host()?).await?;
    match running.turn.stop().run_until_cancelled(connection.call(&tool.own_name, arguments)).await {
        Some(Ok(output)) => Ok(result_of(running, output).await),
        Some(Err(error)) => Err(Halt::told(format!("{error:#}"))),
        None => Err(Halt::told(format!("Stopped by the user. {}", prompts::MAY_HAVE_RUN))),
    }
}

async fn result_of(running: &Running<'_>, ToolOutput { blocks, structured, is_error }: ToolOutput) -> CallResult {
    let mut result = CallResult { is_error, ..CallResult::default() };
    let mut texts = Vec::new();
    for block in blocks {
        let bytes =
            block["data"].as_str().filter(|_| block["type"] == "image" && result.content.images.len() < MAX_IMAGES);
        let Some(bytes) = bytes.and_then(|data| BASE64_STANDARD.decode(data).ok()) else {
            texts.push(text_of(&block));
            continue;
        };
        match mework_images::reduce(bytes).await {
            Ok((image, (width, height))) => {
                texts.push(format!("[Image #{}] {width}×{height}", running.turn.conversation().state().next_image()));
                result.content.images.push(image);
            }
            Err(error) => texts.push(format!("{} ({error})", text_of(&block))),
        }
    }
    // Servers are told to repeat it as text.
    let is_repeated =
        |value: &Value| texts.iter().any(|text| serde_json::from_str::<Value>(text).is_ok_and(|said| said == *value));
    texts.extend(structured.filter(|value| !is_repeated(value)).map(|value| format!("structuredContent: {value}")));
    let text = running.turn.runtime().redactor.redact(&texts.join("\n"));
    result.content.text = match text.len() {
        0 => "(no output)".into(),
        1..=SPILLS_PAST_BYTES => text,
        _ => format!("{}\n[{}]", words::shorten(&text, SPILLS_PAST_BYTES), running.spill(&text).await),
    };
    result
}
