//! The rules in the levels' files. Deny and ask rules hold at once, and an allow rule once the user has accepted it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use anyhow::{Result, bail};
use mework_approvals::Rule;
use mework_config::context::Context;
use mework_formats::permissions::{self, Effect, Permission};
use mework_protocol::{
    catalog::{Other, OtherKind, OtherState},
    words,
};
use mework_shared::HostPath;

use crate::{
    choices::LevelChoice,
    entries,
    layout::Format,
    level::Level,
    read::{Read, Wanted, read_levels},
};

/// Each level's, as they were last read. A call is judged with no round trip.
#[derive(Default)]
pub struct FileRules(Mutex<HashMap<String, Arc<LevelRules>>>);

#[derive(Default)]
pub struct LevelRules {
    rules: Vec<FileRule>,
    /// On the files that can't be read, each with whether it may hold a deny or an ask rule.
    problems: Vec<(String, bool)>,
}

struct FileRule {
    path: HostPath,
    effect: Effect,
    written: String,
    /// The error names the file, the line and the cause.
    rules: Result<Vec<Rule>, String>,
}

impl FileRules {
    pub fn of(&self, level: &str) -> Option<Arc<LevelRules>> {
        self.0.lock().unwrap().get(level).cloned()
    }

    /// A level that can't be read keeps those that it had. Fails if a file that may restrict calls is broken.
    pub fn note(&self, reads: &[Read]) -> Result<()> {
        for read in reads.iter().filter(|read| read.scanned.is_some()) {
            let rules = LevelRules::of(read);
            if let Some((why, _)) = rules.problems.iter().find(|(_, may_restrict)| *may_restrict) {
                bail!("{why}. It may hold deny rules, so nothing runs until it is mended");
            }
            self.0.lock().unwrap().insert(read.level.id.clone(), rules.into());
        }
        Ok(())
    }

    /// For work outside a turn.
    pub async fn refresh(&self, context: &Context, levels: Vec<Level>) -> Result<()> {
        self.note(&read_levels(context, levels, &Wanted::default()).await)
    }
}

impl LevelRules {
    pub fn of(Read { level, scanned, .. }: &Read) -> Self {
        let mut all = Self::default();
        let files = scanned.iter().flat_map(|scanned| entries::files_of(level, scanned));
        let own = files.filter(|(format, _)| matches!(format, Format::Permissions | Format::Settings));
        let above = scanned.iter().flat_map(|scanned| &scanned.files_above).map(|(folder, file)| (Some(folder), file));
        for (folder_above, file) in own.map(|(_, file)| (None, file)).chain(above) {
            let parsed = level.parse(file, permissions::parse).unwrap_or_else(|why| {
                all.problems.push((why, file.text.as_deref().map_or(true, permissions::may_restrict)));
                Vec::new()
            });
            for Permission { effect, written, rules } in parsed {
                if folder_above.is_some()
                    || !all.rules.iter().any(|known| known.effect == effect && known.written == written)
                {
                    let mut rules = rules.map_err(|problem| format!("{}, {problem}", level.relative(&file.path)));
                    if let Some(folder) = folder_above {
                        rules = rules.and_then(|rules| from_above(rules, effect, folder, &level.root));
                    }
                    all.rules.push(FileRule { path: file.path.clone(), effect, written, rules });
                }
            }
        }
        all
    }

    pub fn in_force(&self, effect: Effect, choice: &LevelChoice) -> Vec<Rule> {
        let holds = |rule: &&FileRule| rule.effect == effect && rule.state(choice) == OtherState::Used;
        self.rules.iter().filter(holds).flat_map(|rule| rule.rules.iter().flatten()).cloned().collect()
    }

    /// As they are written.
    pub fn acceptable(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().filter(|rule| rule.effect == Effect::Allow && rule.rules.is_ok()).map(|rule| &*rule.written)
    }

    pub fn problems(&self) -> impl Iterator<Item = &str> {
        self.problems.iter().map(|(why, _)| why.as_str())
    }

    /// On the deny and ask rules that don't hold.
    pub fn warnings(&self, level: &Level) -> Vec<String> {
        let warning = |FileRule { effect, written, rules, .. }: &FileRule| {
            let why = rules.as_ref().err().filter(|_| *effect != Effect::Allow)?;
            Some(format!("{}: the {} rule {written} does not hold ({why})", level.machine, effect.word()))
        };
        self.rules.iter().filter_map(warning).collect()
    }

    pub fn listed(&self, choice: &LevelChoice) -> Vec<Other> {
        let listed = |rule: &FileRule| {
            let detail = match &rule.rules {
                // The other shells' are the same.
                Ok(rules) => {
                    words::list(&Vec::from_iter(rules.iter().filter(|it| !["zsh", "sh"].contains(&&*it.tool))))
                }
                Err(why) => why.clone(),
            };
            let name = format!("{} {}", rule.effect.word(), rule.written);
            Other::new(OtherKind::Rule, name, &rule.path, rule.state(choice), &detail)
        };
        self.rules.iter().map(listed).collect()
    }
}

/// The rules of a file in `folder`, for a workspace further down. A worktree of that is elsewhere, so a glob also goes
/// as it would be written in the workspace.
fn from_above(rules: Vec<Rule>, effect: Effect, folder: &HostPath, workspace: &HostPath) -> Result<Vec<Rule>, String> {
    if effect == Effect::Allow {
        return Err("it is above the workspace".into());
    }
    let way_down = format!("{}/", workspace.below(folder).unwrap_or_default().replace('\\', "/"));
    let mut all = Vec::new();
    for rule in rules {
        let Some(glob) = rule.prefix.first().filter(|glob| rule.is_about_files() && !glob.starts_with(['/', '~']))
        else {
            all.push(rule);
            continue;
        };
        let from_the_folder = glob.trim_start_matches("./");
        let is_at_any_depth = from_the_folder.starts_with("**") || !glob.trim_end_matches('/').contains('/');
        let inside = if is_at_any_depth {
            Some(glob.clone())
        } else {
            from_the_folder.strip_prefix(&way_down).map(|rest| format!("./{rest}"))
        };
        all.extend(inside.map(|glob| Rule { tool: rule.tool.clone(), prefix: vec![glob] }));
        all.push(rule.below(folder.as_str()));
    }
    Ok(all)
}

impl FileRule {
    fn state(&self, choice: &LevelChoice) -> OtherState {
        match self.effect {
            _ if self.rules.is_err() => OtherState::LeftOut,
            Effect::Allow if !choice.accepts(None, &self.written) => OtherState::NotAccepted,
            _ => OtherState::Used,
        }
    }
}
