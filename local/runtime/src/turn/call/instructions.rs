//! The instructions that a file brings in when it is read.

use anyhow::Result;
use mework_catalog::guidance::{self, Guidance};
use mework_hosts::calls;
use mework_protocol::timeline::Topic;
use mework_shared::HostPath;

use super::Running;

impl Running<'_> {
    /// It is asked for beside the read, and so costs no round trip.
    pub async fn instructions_above(&self, file: &HostPath) -> Vec<Guidance> {
        let level = &self.turn.setup.selected.levels[self.parsed.workspace + 1];
        if file.file_name() == file.as_str() {
            return Vec::new();
        }
        let work = level.work(calls::instructions_for(level.work_folder.clone(), file.clone()));
        let Some(Ok(files)) = self.turn.stop.run_until_cancelled(work).await else { return Vec::new() };
        let sorted = guidance::sort(level, &files);
        for warning in sorted.warnings {
            self.turn.conversation.warn(warning);
        }
        sorted.loaded
    }

    /// Appends what `read` brings in that the model doesn't have yet.
    pub fn bring_in_instructions(&self, read: &HostPath, nested: &[Guidance]) -> Result<()> {
        let (turn, own) = (self.turn, &self.workspace);
        let applies = |file: &&Guidance| {
            let relative = match file.level.workspace {
                Some(_) => read.below(&file.level.work_folder).filter(|_| file.level.machine == own.machine),
                None => read.below(&own.path),
            };
            file.rule.as_ref().zip(relative).is_some_and(|(rule, relative)| rule.applies_to(relative))
        };
        let rules = turn.setup.selected.guidance.iter().filter(applies).map(|file| (file, "path_glob_match"));
        let nested = nested.iter().filter(|file| fits_in_its_folder(file, read)).map(|file| (file, "nested_traversal"));
        for (file, reason) in nested.chain(rules).filter(|(file, _)| turn.may_send(file)) {
            let (passage, mut state) = ([turn.passage(file)], turn.conversation.state());
            if !state.untold(&passage).is_empty() {
                state.append(vec![passage[0].notice(&turn.setup.selected.wording, Topic::Brought)])?;
                drop(state);
                turn.announce(file, reason, Some(read));
            }
        }
        Ok(())
    }
}

/// The globs of a subfolder's rule start at that subfolder.
fn fits_in_its_folder(file: &Guidance, read: &HostPath) -> bool {
    let Some(rule) = &file.rule else { return true };
    let folder = file.parent.as_ref().unwrap_or(&file.path).as_str().rsplit_once(".claude").map(|(folder, _)| folder);
    folder.and_then(|folder| read.as_str().strip_prefix(folder)).is_none_or(|relative| rule.applies_to(relative))
}
