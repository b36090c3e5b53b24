//! A conversation's record holds only the settings that its workspaces can have.

use mework_protocol::{
    settings::{GLOBAL, Panel, USUAL_SHELL, is_shell, parts_of, usual_shells},
    workspace::Workspace,
};
use mework_shared::HostPath;

/// With only the shells and the entries that these workspaces can have. A bare name means a global entry, so no
/// preset can select what a cloned repository happens to hold.
pub fn for_workspaces(mut panel: Panel, workspaces: &[Workspace]) -> Panel {
    if panel.tools.remove(USUAL_SHELL) {
        panel.tools.extend(usual_shells(workspaces).cloned());
    }
    let is_there = |name: &String| workspaces.iter().any(|workspace| workspace.shells.contains(name));
    panel.tools.retain(|name| is_there(name) || !is_shell(name));

    let levels: Vec<String> =
        workspaces.iter().map(|workspace| level_id(&workspace.key, workspace.original())).collect();
    let placed = |key: &String| {
        let (name, level) = parts_of(key);
        (level == GLOBAL || levels.iter().any(|id| id == level)).then(|| format!("{name}@{level}"))
    };
    for keys in [&mut panel.skills, &mut panel.mcp, &mut panel.hooks, &mut panel.lsp] {
        *keys = keys.iter().filter_map(placed).collect();
    }
    panel.tool_descriptions = panel.tool_descriptions.as_ref().and_then(placed);
    panel
}

/// The same for every alias of a machine, and every way to write the path.
pub fn level_id(machine_key: &str, root: &HostPath) -> String {
    mework_formats::digest(&format!("{machine_key} {root}"))[..8].into()
}
