//! A PDF's text, from `mework pdf-text`. A file that crashes the parser, or never ends, costs only that process.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use mework_config::program;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const PATIENCE: Duration = Duration::from_secs(60);
const MAX_TEXT_BYTES: u64 = 32 * 1024 * 1024;

/// Each page comes after a line that has its number.
pub async fn text(bytes: &[u8]) -> Result<String> {
    let mut command = tokio::process::Command::from(program::command()?);
    command.arg("pdf-text").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut child = command.spawn()?;
    let mut input = child.stdin.take().context("it has no stdin")?;
    let mut output = child.stdout.take().context("it has no stdout")?.take(MAX_TEXT_BYTES);
    let extracting = async {
        let mut printed = Vec::new();
        input.write_all(bytes).await?;
        drop(input);
        output.read_to_end(&mut printed).await?;
        ensure!((printed.len() as u64) < MAX_TEXT_BYTES, "its text is over {} MiB", MAX_TEXT_BYTES >> 20);
        ensure!(child.wait().await?.success(), "it is damaged or encrypted, or uses a feature that Mework can't read");
        Ok(String::from_utf8_lossy(&printed).into_owned())
    };
    let Ok(printed) = tokio::time::timeout(PATIENCE, extracting).await else {
        bail!("it took over {} s", PATIENCE.as_secs())
    };
    let printed = printed?;
    ensure!(!printed.trim().is_empty(), "it has no text; it may be a scan");
    let mut text = String::new();
    for (number, page) in (1..).zip(printed.split_terminator('\x0c')) {
        text += &format!("[page {number}]\n");
        text.extend(page.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(|line| format!("{line}\n")));
    }
    Ok(text)
}
