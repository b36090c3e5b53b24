//! The JSON Schema that a subagent's result must fit.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use mework_protocol::words;
use serde_json::{Map, Value};

const MAX_BYTES: usize = 64 * 1024;
const MAX_FAULT_BYTES: usize = 2_000;
const LOCATION: &str = "mework:///schema";

fn compile(schema: &Map<String, Value>) -> Result<(Schemas, SchemaIndex), String> {
    let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
    // A model wrote it, so its `$ref`s must not reach this machine's files.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let explain = |error| format!("schema: {}", words::shorten(&format!("{error:#}"), MAX_FAULT_BYTES));
    compiler.add_resource(LOCATION, schema.clone().into()).map_err(explain)?;
    let index = compiler.compile(LOCATION, &mut schemas).map_err(explain)?;
    Ok((schemas, index))
}

pub fn check(schema: &Map<String, Value>) -> Result<(), String> {
    if schema.get("type").is_none_or(|kind| kind != "object") {
        return Err(r#"schema needs "type": "object""#.into());
    } else if Value::from(schema.clone()).to_string().len() > MAX_BYTES {
        return Err(format!("schema has at most {} KiB", MAX_BYTES >> 10));
    }
    compile(schema).map(drop)
}

pub fn validate(schema: &Map<String, Value>, result: &Map<String, Value>) -> Result<(), String> {
    let (schemas, index) = compile(schema)?;
    schemas.validate(&result.clone().into(), index).map_err(|error| words::shorten(&error.to_string(), MAX_FAULT_BYTES))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reference_to_a_file_is_not_followed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, r#"{"type": "string"}"#).unwrap();
        let reference = url::Url::from_file_path(&file).unwrap().to_string();
        let schema = json!({"type": "object", "properties": {"name": {"$ref": reference}}});
        assert!(check(schema.as_object().unwrap()).unwrap_err().contains("unsupported scheme"));
    }
}
