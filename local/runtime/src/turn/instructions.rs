//! Project instructions: those that always apply, and those that a file brings in when it is read.

use std::path::{Path, PathBuf};

use mework_approvals::READ;
use mework_catalog::guidance::Guidance;
use mework_conversation::{
    head::{Chapter, Passage},
    prompts,
};
use mework_formats::hooks::Event;
use mework_shared::{HostPath, PathGlob};
use serde_json::json;

use super::{Turn, call::rules, hooks::Happening};

impl Turn {
    pub(super) fn standing_instructions(&self) -> Vec<Passage> {
        let mut passages: Vec<Passage> = Vec::new();
        for passage in self
            .setup
            .selected
            .guidance
            .iter()
            .filter(|file| file.rule.is_none() && self.may_send(file))
            .map(|file| self.passage(file))
        {
            // Two workspaces may be in one repository.
            if passages.iter().all(|known| known.key != passage.key) {
                passages.push(passage);
            }
        }
        passages
    }

    /// An `@` in a file of instructions must not bring in what a rule keeps from the model.
    pub(super) fn may_send(&self, Guidance { level, path, .. }: &Guidance) -> bool {
        let policy = rules::policy(&self.runtime, &self.setup.starter.context, &self.authority.record());
        let here: Vec<_> =
            self.setup.workspaces.iter().filter(|workspace| workspace.machine == level.machine).collect();
        let home = here.first().map_or("", |workspace| workspace.home.as_str());
        let roots: Vec<PathBuf> = here.iter().map(|workspace| workspace.path.as_str().into()).collect();
        let covers = |glob: &String| {
            let globs = PathGlob::all_of(glob, Path::new(home), &roots).unwrap_or_default();
            globs.iter().any(|glob| glob.covers(Path::new(path.as_str())))
        };
        let why_not = match policy.map(|policy| policy.denied_globs(READ).into_iter().find(covers)) {
            Ok(None) => return true,
            Ok(Some(glob)) => format!("the rule read:{glob} denies it"),
            Err(error) => format!("{error:#}"),
        };
        self.conversation.warn(format!("{}: the instructions in {path} are left out: {why_not}", level.machine));
        false
    }

    pub(super) fn passage(&self, Guidance { level, path, text, .. }: &Guidance) -> Passage {
        let values = [
            ("path", path.as_str()),
            ("machine", &level.machine),
            ("text", &prompts::defused(text.trim(), "instructions")),
        ];
        let text = self.setup.selected.wording.say(prompts::INSTRUCTIONS_FILE, &values);
        Passage {
            chapter: Chapter::Instructions,
            key: format!("instructions {} {path}", level.machine),
            title: path.to_string(),
            text,
        }
    }

    pub(super) fn announce_instructions(&self, new: &[Passage]) {
        let mut new: Vec<&str> = new.iter().map(|passage| passage.key.as_str()).collect();
        for file in &self.setup.selected.guidance {
            if new.extract_if(.., |key| *key == self.passage(file).key).count() > 0 {
                self.announce(file, "session_start", None);
            }
        }
    }

    pub(super) fn announce(&self, file: &Guidance, reason: &str, trigger: Option<&HostPath>) {
        let tier = match file.level.workspace {
            None => "User",
            Some(_) if file.path.as_str().ends_with(".local.md") => "Local",
            Some(_) => "Project",
        };
        let reason = if file.parent.is_some() { "include" } else { reason };
        let mut input = json!({
            "file_path": file.path, "memory_type": tier, "load_reason": reason, "trigger_file_path": trigger,
            "globs": file.rule.as_ref().filter(|_| file.parent.is_none()).map(|rule| &rule.globs), "parent_file_path": file.parent,
        });
        input.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let workspace = file.level.workspace.unwrap_or(0);
        self.hooks.announce(Happening { event: Event::InstructionsLoaded, subjects: &[reason], workspace, input });
    }
}
