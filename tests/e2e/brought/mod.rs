//! A set-up that was written for Claude Code: all of it is used, or named with the reason.

mod accounting;
mod agents;
mod commands;
mod hooks;
mod import;
mod offer;
mod permissions;
mod servers;

use serde_json::Value;

use crate::scene::*;

fn settings(scene: &Scene, settings: Value) {
    scene.host.write(".claude/settings.json", settings.to_string());
}

#[track_caller]
fn accept(scene: &Scene) {
    scene.laptop.mework(&["catalog", "use", "-w", PROJECT, "--yes"]).ok();
}

#[track_caller]
fn listing(scene: &Scene) -> String {
    scene.laptop.mework(&["catalog", "-w", PROJECT]).ok()
}
