//! Accounts for all that a level has besides its entries: what is used as it is, and what is left out, and why.

use mework_config::context::Context;
use mework_formats::{mcp, settings};
use mework_protocol::catalog::{Other, OtherKind};
use mework_shared::{HostPath, wire::TextFile};

use crate::{
    choices::LevelChoice,
    entries,
    file_rules::LevelRules,
    guidance,
    layout::{Format, Holds, Layout},
    level::Level,
    read::Read,
};

/// Other programs' files in the user's home.
const NOT_IMPORTED: [&str; 2] = [".claude", ".codex"];

/// `agents` depend on the other levels.
pub fn of(context: &Context, read: &Read, agents: Vec<Other>, choice: &LevelChoice) -> Vec<Other> {
    let Read { level, scanned: Some(scanned), displaced, .. } = read else { return Vec::new() };
    let mut others = guidance::sort(level, &scanned.instructions).listed;
    let is_included = |path: &&HostPath| scanned.instructions.iter().any(|it| it.file.path == **path);
    others.extend(agents);
    others.extend(LevelRules::of(read).listed(choice));
    others.extend(displaced.iter().cloned());
    for (format, file) in entries::files_of(level, scanned) {
        others.extend(unused_keys(level, format, file));
    }
    let unread = scanned.others.iter().filter(|path| !is_included(path));
    others.extend(unread.filter_map(|path| unread_file(level, level.layout(), path)));
    if level.workspace.is_none() {
        others.extend(in_the_home(context));
    }
    others
}

pub fn unused_keys(level: &Level, format: Format, file: &TextFile) -> Vec<Other> {
    let text = file.text.as_deref().unwrap_or_default();
    let servers = if format == Format::Servers { mcp::read_keys(text) } else { Vec::new() };
    let read: Vec<&str> = match format {
        Format::Servers => servers.iter().map(String::as_str).collect(),
        Format::Hooks => vec!["hooks"],
        Format::Permissions => vec!["permissions"],
        Format::Settings if level.workspace.is_some() => {
            vec!["hooks", "permissions", "disableAllHooks", settings::DISABLED_SERVERS]
        }
        Format::Settings => vec!["hooks", "permissions", "disableAllHooks"],
        // Each of its keys is a server.
        Format::LanguageServers => return Vec::new(),
    };
    let listed = |unused: settings::Unused| {
        Other::left_out(
            OtherKind::Key,
            format!("{} of {}", unused.key, file.path.file_name()),
            &file.path,
            unused.reason,
        )
    };
    settings::unused(text, &read).unwrap_or_default().into_iter().map(listed).collect()
}

/// `None` for one that is read.
pub fn unread_file(level: &Level, layout: &Layout, path: &HostPath) -> Option<Other> {
    let name = level.relative(path).replace('\\', "/");
    if layout.parts().contains(&name) {
        return None;
    }
    let collection = layout.collections.iter().find(|(_, folder)| name.starts_with(&format!("{folder}/")));
    let why = match (collection, path.file_name()) {
        (Some((Holds::Skills, _)), _) => "a skill is a folder with a SKILL.md directly in it",
        (Some(_), _) => "only files that end in .md are read there",
        _ if path.below(&level.root).is_none() => {
            "it is above the workspace, so only its CLAUDE.md and its deny and ask rules are used"
        }
        (None, "hooks" | "scripts") => "Mework does not read it, but a hook or a skill may run what is in it",
        (None, "plugins") => "Mework has no plugins",
        (None, "config.toml") if name.starts_with(".codex") => "it is Codex's; `mework import` copies its servers",
        (None, _) => "Mework does not read it",
    };
    Some(Other::left_out(OtherKind::File, name, path, why))
}

fn in_the_home(context: &Context) -> Vec<Other> {
    let home = context.variable("HOME").or(context.variable("USERPROFILE")).map(HostPath::from);
    let listed = |name: &str| {
        let path = home.as_ref()?.join(name);
        let why = "it is not read in place; `mework import` copies from it";
        std::path::Path::new(path.as_str())
            .exists()
            .then(|| Other::left_out(OtherKind::File, format!("~/{name}"), &path, why))
    };
    NOT_IMPORTED.into_iter().filter_map(listed).collect()
}
