//! A conversation's settings: what they are, how they are named, and when they are locked.

pub mod change;
mod key;
pub mod lock;
mod roles;
pub mod rows;

use mework_protocol::{
    settings::{GLOBAL, Key, Panel, Settings, USUAL_SHELL, parts_of, usual_shells},
    workspace::Workspace,
};
use ts_rs::TS;

pub use self::key::parse_key;
use crate::{
    catalog,
    tools::{self},
};

pub fn starts_subagents(panel: &Panel) -> bool {
    tools::all().iter().any(|tool| tool.starts_subagents() && panel.tools.contains(&tool.name))
}

/// With only the shells and the entries that these workspaces can have. A bare name means a global entry, so no
/// preset can select what a cloned repository happens to hold.
pub fn for_workspaces(mut panel: Panel, workspaces: &[Workspace]) -> Panel {
    if panel.tools.remove(USUAL_SHELL) {
        panel.tools.extend(usual_shells(workspaces).cloned());
    }
    let is_there = |name: &String| workspaces.iter().any(|workspace| workspace.shells.contains(name));
    panel.tools.retain(|name| is_there(name) || tools::find(name).is_some_and(|tool| !tool.is_shell()));

    let levels: Vec<String> =
        workspaces.iter().map(|workspace| catalog::level_id(&workspace.key, workspace.original())).collect();
    let placed = |key: &String| {
        let (name, level) = parts_of(key);
        (level == GLOBAL || levels.iter().any(|id| id == level)).then(|| format!("{name}@{level}"))
    };
    for keys in [&mut panel.skills, &mut panel.mcp, &mut panel.hooks] {
        *keys = keys.iter().filter_map(placed).collect();
    }
    panel.tool_descriptions = panel.tool_descriptions.as_ref().and_then(placed);
    panel
}

/// For one that was not made by setting keys, which are checked one by one.
pub fn check_panel(panel: &Panel) -> Result<(), String> {
    let mut copy = Settings { panel: panel.clone(), ..Settings::default() };
    Key::of_panels([panel]).iter().try_for_each(|key| copy.set(key, &panel.get(key)))?;
    panel.tools.iter().try_for_each(|name| parse_key(&format!("tool.{name}")).map(drop))?;
    roles::check(&panel.roles)
}
