//! Finds the selected entries that are no longer on disk.

use std::time::Duration;

use mework_config::context::Context;
use mework_machines::Machines;
use mework_protocol::{
    catalog::Status,
    settings::{Key, Kind, Panel, parts_of},
    workspace::Workspace,
};

use crate::{
    level::levels_of,
    read::{Read, Wanted, read_levels},
};

/// Someone waits for a composer meanwhile.
const PATIENCE: Duration = Duration::from_secs(2);

/// The switch of each. An entry whose machine does not answer in time is taken to be there.
pub async fn among(machines: &Machines, context: &Context, workspaces: &[Workspace], panel: &Panel) -> Vec<Key> {
    if panel.selected().next().is_none() {
        return Vec::new();
    }
    let context = context.unattended();
    let reading =
        async { read_levels(&context, levels_of(machines, &context, workspaces).await, &Wanted::everything()).await };
    let reads = tokio::time::timeout(PATIENCE, reading).await.unwrap_or_default();
    let deleted = panel.selected().filter(|(kind, key)| reads.iter().any(|read| has_lost(read, panel, *kind, key)));
    deleted.map(|(kind, key)| kind.setting(key).0).collect()
}

/// An edited hook does not count, since it may be a guard that the user must hear of.
fn has_lost(read: &Read, panel: &Panel, kind: Kind, key: &str) -> bool {
    parts_of(key).1 == read.level.id
        && matches!(read.usable(kind, key), Err((Status::Dangling, _)))
        && read.successor(panel, kind, key).is_none()
}
