//! A preset as a TOML file. What the file leaves out is as in the built-in preset, except that there is no template.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use mework_conversation::library::BUILT_IN_PRESET;
use mework_protocol::{presets::Preset, words};

const MAX_BYTES: usize = 64 * 1024 * 1024;

pub fn parse(path: &str, text: &str) -> Result<Preset> {
    ensure!(text.len() <= MAX_BYTES, "Local: {path}: the file is over the limit of {} MiB", MAX_BYTES >> 20);
    let text = text.replace("\r\n", "\n");
    let mut preset: Preset = toml::from_str(&text).map_err(|error| {
        let line = words::line_at(&text, error.span().map_or(0, |span| span.start));
        anyhow!("Local: {path}, line {line}: {}", error.message().trim())
    })?;
    // A copy of the built-in one is a new preset.
    if ["", BUILT_IN_PRESET].contains(&preset.name.as_str()) {
        preset.name = Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into();
    }
    Ok(preset)
}

pub fn write(preset: &Preset) -> Result<String> {
    Ok(toml::to_string(preset)?)
}
