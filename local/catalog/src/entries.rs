//! From a level's files to its entries.

use mework_config::context::Context;
use mework_formats::{
    Declared, Problem, SWITCHED_OFF,
    descriptions::{self, Descriptions},
    hooks::{self, Handler, UNSUPPORTED},
    lsp::{self, LanguageServer},
    mcp::{self, Server},
    settings,
    skill::{self, Manifest},
};
use mework_protocol::{
    catalog::{Other, OtherKind, Status, reference},
    settings::Kind,
};
use mework_shared::{
    HostPath,
    wire::{Document, Scanned, TextFile},
};

use crate::{
    layout::{Format, Holds},
    level::Level,
};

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
    pub is_command: bool,
    /// What it has that Mework does not act on.
    pub notes: Vec<String>,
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
    pub real_folder: HostPath,
    /// It is one file, so its folder is not its own.
    pub is_command: bool,
}

#[derive(Default)]
pub struct Entries {
    pub found: Vec<Found>,
    /// With the kind of entry that each hides, if any.
    pub problems: Vec<(Option<Kind>, String)>,
    /// Those whose place another has taken.
    pub displaced: Vec<Other>,
}

type Things = Result<Vec<Declared<Thing>>, Problem>;

impl Found {
    pub fn status(&self) -> Status {
        match (&self.thing, self.kind) {
            (Ok(_), _) => Status::Available,
            (Err(cause), Kind::Hook) if cause.contains(&format!(": {UNSUPPORTED} ")) => Status::Unsupported,
            (Err(cause), Kind::Mcp) if cause.ends_with(SWITCHED_OFF) => Status::Disabled,
            (Err(_), _) => Status::Unavailable,
        }
    }
}

pub fn of(level: &Level, scanned: &Scanned, context: &Context) -> Entries {
    let problems = scanned.problems.iter().map(|problem| (Some(Kind::Skill), format!("{}: {problem}", level.machine)));
    let mut entries = Entries { problems: problems.collect(), ..Entries::default() };
    for ((holds, _), documents) in level.layout().collections.iter().zip(&scanned.collections) {
        for document in documents.iter().filter(|_| *holds != Holds::Agents) {
            entries.add(level, of_skill(level, document, *holds == Holds::Commands));
        }
    }

    // On this machine, what the user's shell has now counts before what the agent's had when it started.
    let hidden = context.config.key_variables();
    let variable = |name: &str| {
        if name == "CLAUDE_PROJECT_DIR" && level.workspace.is_some() {
            return Some(level.root.to_string());
        }
        let own = context.caller.variables.get(name).filter(|_| level.is_local());
        own.or(scanned.variables.get(name)).filter(|_| !hidden.iter().any(|key| key == name)).cloned()
    };
    let settings = files_of(level, scanned).filter(|(format, _)| *format == Format::Settings);
    let settings: Vec<&str> = settings.filter_map(|(_, file)| file.text.as_deref().ok()).collect();
    let has_no_hooks = settings.iter().rev().find_map(|text| settings::disables_hooks(text));
    for (format, file) in files_of(level, scanned) {
        match format {
            Format::Servers => entries.add_file(level, Kind::Mcp, file, |text| {
                let mut servers = things(mcp::parse(text, &variable)?, |server| Ok(Thing::Server(server.into())));
                for server in servers.iter_mut().filter(|_| file.path.file_name() == ".mcp.json") {
                    if settings.iter().any(|text| settings::disables_server(text, &server.name)) {
                        server.item =
                            Err(Problem { line: 1, cause: format!("{} {SWITCHED_OFF}", settings::DISABLED_SERVERS) });
                    }
                }
                Ok(servers)
            }),
            Format::Hooks => {
                entries.add_file(level, Kind::Hook, file, |text| {
                    Ok(things(hooks::parse(text)?, |it| Ok(Thing::Hook(it))))
                });
            }
            Format::Settings => entries.add_file(level, Kind::Hook, file, |text| {
                Ok(things(hooks::parse(text)?, |handler| as_in_claude_code(handler, has_no_hooks == Some(true))))
            }),
            Format::LanguageServers => entries.add_file(level, Kind::Lsp, file, |text| {
                Ok(things(lsp::parse(text)?, |server| Ok(Thing::LanguageServer(server.into()))))
            }),
            Format::Permissions => {}
        }
    }
    entries.found.extend(scanned.descriptions.iter().map(|file| of_descriptions(level, file)));
    entries
}

/// Those that exist.
pub(crate) fn files_of<'a>(
    level: &Level,
    scanned: &'a Scanned,
) -> impl Iterator<Item = (Format, &'a TextFile)> + use<'a> {
    level.layout().files.iter().zip(&scanned.files).filter_map(|((format, _), file)| Some((*format, file.as_ref()?)))
}

fn as_in_claude_code(handler: Handler, is_disabled: bool) -> Result<Thing, Problem> {
    if is_disabled {
        return Err(Problem { line: 1, cause: format!("disableAllHooks {SWITCHED_OFF}") });
    }
    Ok(Thing::Hook(Handler { hears_only_of_successes: true, ..handler }))
}

impl Entries {
    fn add_file(&mut self, level: &Level, kind: Kind, file: &TextFile, parse: impl FnOnce(&str) -> Things) {
        let declared = match level.parse(file, parse) {
            Ok(declared) => declared,
            Err(why) => return self.problems.push((Some(kind), why)),
        };
        for Declared { key, mut name, detail, item, notes } in declared {
            let key = format!("{key}@{}", level.id);
            // Each file numbers its hooks from 1.
            let is_taken = |other: &Found| other.kind == kind && other.name == name && other.key != key;
            if self.found.iter().any(|other| is_taken(other) && other.path != file.path) {
                name = format!("{name} of {}", file.path.file_name());
            }
            let thing = item.map_err(|problem| level.locate(&file.path, &problem));
            let path = file.path.clone();
            self.add(
                level,
                Found { kind, key, label: name.clone(), name, detail, path, thing, is_command: false, notes },
            );
        }
    }

    fn add(&mut self, level: &Level, new: Found) {
        let Some(first) = self.found.iter().find(|first| first.kind == new.kind && first.key == new.key) else {
            return self.found.push(new);
        };
        // One folder of skills is often a link to another.
        if let (Ok(Thing::Skill(one)), Ok(Thing::Skill(other))) = (&first.thing, &new.thing)
            && one.real_folder == other.real_folder
        {
            return;
        }
        let why = format!("the one in {} is used instead", level.relative(&first.path));
        self.displaced.push(Other::left_out(
            OtherKind::Entry,
            reference(new.kind, &new.name, new.is_command),
            &new.path,
            &why,
        ));
    }
}

fn things<T>(declared: Vec<Declared<T>>, wrap: impl Fn(T) -> Result<Thing, Problem>) -> Vec<Declared<Thing>> {
    let thing = |Declared { key, name, detail, item, notes }: Declared<T>| Declared {
        key,
        name,
        detail,
        item: item.and_then(&wrap),
        notes,
    };
    declared.into_iter().map(thing).collect()
}

fn of_skill(level: &Level, Document { name, real_folder, file }: &Document, is_command: bool) -> Found {
    let manifest = level.parse(file, |text| skill::parse(name, text));
    Found {
        kind: Kind::Skill,
        key: format!("{name}@{}", level.id),
        name: name.clone(),
        label: manifest.as_ref().map_or(name.clone(), |manifest| manifest.label.clone()),
        detail: manifest.as_ref().map(|manifest| manifest.trigger.clone()).unwrap_or_default(),
        notes: manifest.as_ref().map(|manifest| manifest.notes.clone()).unwrap_or_default(),
        thing: manifest.map(|manifest| Thing::Skill(Skill { manifest, real_folder: real_folder.clone(), is_command })),
        path: if is_command { file.path.clone() } else { folder_of(&file.path) },
        is_command,
    }
}

pub(crate) fn folder_of(file: &HostPath) -> HostPath {
    file.as_str().strip_suffix(file.file_name()).unwrap_or_default().trim_end_matches(['/', '\\']).into()
}

fn of_descriptions(level: &Level, file: &TextFile) -> Found {
    let (name, read) = (file.path.file_name().trim_end_matches(".json"), level.parse(file, descriptions::parse));
    Found {
        kind: Kind::ToolDescriptions,
        key: format!("{name}@{}", level.id),
        name: name.into(),
        label: read.as_ref().ok().and_then(|read| read.name.clone()).unwrap_or(name.into()),
        detail: String::new(),
        path: file.path.clone(),
        thing: read.map(Thing::Descriptions),
        is_command: false,
        notes: Vec::new(),
    }
}
