//! Hands a folder or a URL to the desktop of the user's own machine.

use std::{collections::BTreeMap, process::Stdio, time::Duration};

use tokio::process::Command;

/// Some openers stay for as long as the program that they started.
const TIME_TO_FAIL: Duration = Duration::from_secs(2);

/// Whether anything took it.
pub async fn open(target: &str, variables: &BTreeMap<String, String>) -> bool {
    for opener in open::commands(target) {
        let mut opener = Command::from(opener);
        opener.env_clear().envs(variables).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let Ok(mut opener) = opener.spawn() else { continue };
        match tokio::time::timeout(TIME_TO_FAIL, opener.wait()).await {
            Ok(status) if !status.as_ref().is_ok_and(|status| status.success()) => {}
            _ => return true,
        }
    }
    false
}
