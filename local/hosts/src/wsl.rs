//! `wsl.exe`'s own output.

use std::time::Duration;

use crate::Caller;

/// Empty where there is no WSL.
pub async fn distributions(caller: &Caller) -> Vec<String> {
    let mut list = caller.command("wsl.exe");
    let output =
        tokio::time::timeout(Duration::from_secs(10), list.args(["--list", "--quiet"]).env("WSL_UTF8", "1").output());
    match output.await {
        Ok(Ok(output)) if output.status.success() => {
            decode(&output.stdout).split_whitespace().map(str::to_owned).collect()
        }
        _ => Vec::new(),
    }
}

/// We ask for UTF-8, but the `wsl.exe` that ships with Windows 10 writes UTF-16 whatever it is asked. Its line
/// endings then hold zero bytes, which text in UTF-8 never does.
pub fn decode(bytes: &[u8]) -> String {
    if !bytes.contains(&0) {
        return String::from_utf8_lossy(bytes).into_owned();
    }
    let units: Vec<u16> = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect();
    String::from_utf16_lossy(&units).replace('\u{feff}', "")
}
