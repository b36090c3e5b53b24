//! From a level's files to its entries.

use mework_config::context::Context;
use mework_formats::{
    Declared, Problem,
    descriptions::{self, Descriptions},
    hooks::{self, Handler},
    lsp::{self, LanguageServer},
    mcp::{self, Server},
    skill::{self, Manifest},
};
use mework_protocol::settings::Kind;
use mework_shared::{
    HostPath,
    wire::{Scanned, SkillFolder, TextFile},
};

use crate::level::Level;

#[derive(Clone)]
pub struct Found {
    pub kind: Kind,
    /// `NAME@LEVEL`
    pub key: String,
    /// What a user and a model call it.
    pub name: String,
    pub label: String,
    pub detail: String,
    /// A skill's folder, or the file that has the entry.
    pub path: HostPath,
    /// The error names the machine, the file and the cause.
    pub thing: Result<Thing, String>,
}

#[derive(Clone)]
pub enum Thing {
    Skill(Skill),
    Server(Box<Server>),
    Hook(Handler),
    LanguageServer(Box<LanguageServer>),
    Descriptions(Descriptions),
}

#[derive(Clone)]
pub struct Skill {
    pub manifest: Manifest,
    pub real_path: HostPath,
}

type Things = Result<Vec<Declared<Thing>>, Problem>;

/// `SSH: devbox: /src/.mework/mcp.json, line 3: …`
pub fn parsed<T>(level: &Level, file: &TextFile, parse: impl FnOnce(&str) -> Result<T, Problem>) -> Result<T, String> {
    let text = file.text.as_ref().map_err(|why| format!("{}: {}: {why}", level.machine, file.path))?;
    parse(text).map_err(|problem| located(level, &file.path, &problem))
}

pub fn located(level: &Level, path: &HostPath, problem: &Problem) -> String {
    format!("{}: {path}, {problem}", level.machine)
}

/// With the problems, each with the kind of entry that it hides.
pub fn of(level: &Level, scanned: &mut Scanned, context: &Context) -> (Vec<Found>, Vec<(Option<Kind>, String)>) {
    let problems = scanned.problems.iter().map(|problem| (Some(Kind::Skill), format!("{}: {problem}", level.machine)));
    let (mut problems, mut entries): (Vec<_>, Vec<_>) = (problems.collect(), Vec::new());
    entries.extend(scanned.skills.drain(..).map(|folder| of_skill(level, folder)));

    // On this machine, what the user's shell has now counts before what the agent's had when it started.
    let hidden = context.config.key_variables();
    let variable = |name: &str| {
        if name == "CLAUDE_PROJECT_DIR" && level.workspace.is_some() {
            return Some(level.root.to_string());
        }
        let own = context.caller.variables.get(name).filter(|_| level.is_local());
        own.or(scanned.variables.get(name)).filter(|_| !hidden.iter().any(|key| key == name)).cloned()
    };
    let mut add = |kind, file: Option<&TextFile>, parse: &dyn Fn(&str) -> Things| {
        let Some(file) = file else { return };
        match parsed(level, file, parse) {
            Ok(declared) => entries.extend(declared.into_iter().map(|Declared { key, name, detail, item }| Found {
                kind,
                key: format!("{key}@{}", level.id),
                label: name.clone(),
                name,
                detail,
                path: file.path.clone(),
                thing: item.map_err(|problem| located(level, &file.path, &problem)),
            })),
            Err(why) => problems.push((Some(kind), why)),
        }
    };
    let file = |at: usize| scanned.files.get(at).and_then(Option::as_ref);
    add(Kind::Mcp, file(0), &|text| Ok(things(mcp::parse(text, &variable)?, |server| Thing::Server(server.into()))));
    add(Kind::Hook, file(1), &|text| Ok(things(hooks::parse(text)?, Thing::Hook)));
    add(Kind::Lsp, file(2), &|text| Ok(things(lsp::parse(text)?, |server| Thing::LanguageServer(server.into()))));
    entries.extend(scanned.descriptions.iter().map(|file| of_descriptions(level, file)));
    (entries, problems)
}

fn things<T>(declared: Vec<Declared<T>>, wrap: fn(T) -> Thing) -> Vec<Declared<Thing>> {
    let thing =
        |Declared { key, name, detail, item }: Declared<T>| Declared { key, name, detail, item: item.map(wrap) };
    declared.into_iter().map(thing).collect()
}

fn of_skill(level: &Level, SkillFolder { name, real_path, manifest }: SkillFolder) -> Found {
    let path = level.folder().join("skills").join(&name);
    let file = TextFile { path: path.join("SKILL.md"), text: manifest, stamp: None };
    let manifest = parsed(level, &file, |text| skill::parse(&name, text));
    Found {
        kind: Kind::Skill,
        key: format!("{name}@{}", level.id),
        label: manifest.as_ref().map_or(name.clone(), |manifest| manifest.label.clone()),
        detail: manifest.as_ref().map(|manifest| manifest.trigger.clone()).unwrap_or_default(),
        thing: manifest.map(|manifest| Thing::Skill(Skill { manifest, real_path })),
        name,
        path,
    }
}

fn of_descriptions(level: &Level, file: &TextFile) -> Found {
    let (name, read) = (file.path.file_name().trim_end_matches(".json"), parsed(level, file, descriptions::parse));
    Found {
        kind: Kind::ToolDescriptions,
        key: format!("{name}@{}", level.id),
        name: name.into(),
        label: read.as_ref().ok().and_then(|read| read.name.clone()).unwrap_or(name.into()),
        detail: String::new(),
        path: file.path.clone(),
        thing: read.map(Thing::Descriptions),
    }
}
