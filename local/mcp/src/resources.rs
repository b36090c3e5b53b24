//! A server's resources, as two more tools of that server.

use rmcp::{
    ServiceError,
    model::{ReadResourceRequestParams, ReadResourceResult},
};
use serde_json::{Map, Value, json};

use crate::session::Service;

pub const LIST: &str = "resources/list";
pub const READ: &str = "resources/read";

/// The name, the description and the schema of each.
pub fn tools() -> [(&'static str, &'static str, Value); 2] {
    let uri = json!({"properties": {"uri": {"type": "string"}}, "required": ["uri"]});
    [
        (LIST, "Lists this server's resources, and the templates for further URIs.", json!({})),
        (READ, "Reads one of this server's resources.", uri),
    ]
}

/// As the blocks of a tool's result.
pub async fn list(service: &Service) -> Result<Vec<Value>, ServiceError> {
    let resources = service.list_all_resources().await?;
    // Many servers that have resources don't know this request.
    let templates = service.list_all_resource_templates().await.unwrap_or_default();
    let all = resources.iter().map(|resource| json!(resource)).chain(templates.iter().map(|template| json!(template)));
    let line = |listed: Value| {
        let fields = ["uri", "uriTemplate", "name", "mimeType", "description"].map(|field| listed[field].as_str());
        json!({"type": "text", "text": fields.into_iter().flatten().collect::<Vec<_>>().join(" | ")})
    };
    Ok(all.map(line).collect())
}

pub async fn read(service: &Service, arguments: &Map<String, Value>) -> Result<Vec<Value>, ServiceError> {
    let uri = arguments.get("uri").and_then(Value::as_str).unwrap_or_default();
    let ReadResourceResult { contents, .. } = service.read_resource(ReadResourceRequestParams::new(uri)).await?;
    let block = |resource: Value| match resource["mimeType"].as_str() {
        Some(kind) if kind.starts_with("image/") && resource["blob"].is_string() => {
            json!({"type": "image", "mimeType": kind, "data": resource["blob"]})
        }
        _ => json!({"type": "resource", "resource": resource}),
    };
    Ok(contents.iter().map(|content| block(json!(content))).collect())
}
