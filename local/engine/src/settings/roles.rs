//! Agent roles: named set-ups for subagents.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Backend, USUAL_SHELL};
use crate::{Written, tools, words};

const MAX_ROLES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 4_000;
const INPUT: &str = "{input}";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct Role {
    pub name: String,
    pub description: String,
    /// By default, the conversation's.
    pub model: Option<String>,
    /// Of the conversation's tools, it has these. `mcp__SERVER` stands for all of a server's.
    pub tools: BTreeSet<String>,
    /// By default, the conversation's. With `none`, it has no web access at all.
    pub web_search: Option<Backend>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub template: Vec<Written>,
}

impl Role {
    fn check(&self) -> Result<(), String> {
        let known = || tools::switchable().map(|tool| tool.name.as_str()).chain([USUAL_SHELL]);
        let is_known = |name: &&String| name.starts_with(tools::mcp::PREFIX) || known().any(|known| known == *name);
        match self.tools.iter().find(|name| !is_known(name)) {
            Some(name) => Err(words::unknown("tool", name, known())),
            None if self.web_search == Some(Backend::Direct) => Err("direct is a way to fetch, not to search".into()),
            None if self.description.len() > MAX_DESCRIPTION_BYTES => {
                Err(format!("its description is over {MAX_DESCRIPTION_BYTES} bytes"))
            }
            // Settings are copied from place to place, and would outlast the stored image.
            None if self.template.iter().flat_map(Written::images).any(|image| image.reference().is_some()) => {
                Err("its template takes whole images, not references".into())
            }
            None => self.template.iter().try_for_each(Written::check),
        }
    }

    /// A subagent's first messages. A template that has no place for the task is followed by it.
    pub fn opening(&self, task: &str) -> Vec<Written> {
        let (mut opening, mut is_placed) = (self.template.clone(), false);
        for text in opening.iter_mut().filter_map(Written::text_mut).filter(|text| text.contains(INPUT)) {
            (*text, is_placed) = (text.replace(INPUT, task), true);
        }
        opening.extend((!is_placed).then(|| Written::User { text: task.into(), images: Vec::new() }));
        opening
    }
}

pub fn built_in() -> Vec<Role> {
    let role = |name: &str, description: &str, more_tools: &[&str]| Role {
        name: name.into(),
        description: description.into(),
        tools: ["ls", "find", "grep", "read"].iter().chain(more_tools).map(|&name| name.into()).collect(),
        ..Role::default()
    };
    vec![
        role("explorer", "Finds out how something works or where it is, and reports.", &[]),
        role("planner", "Reads the code and writes a plan of numbered steps.", &[]),
        role("implementer", "Makes a change and checks it.", &["write", "edit", USUAL_SHELL]),
        role("reviewer", "Reads a change, runs its tests, and reports what is wrong.", &[USUAL_SHELL]),
    ]
}

pub fn check(roles: &[Role]) -> Result<(), String> {
    let mut names = BTreeSet::new();
    if roles.len() > MAX_ROLES {
        return Err(format!("there can be at most {MAX_ROLES} roles"));
    }
    roles.iter().try_for_each(|role| match role.name.trim() {
        "" => Err("a role has no name".into()),
        name if !names.insert(name) => Err(format!("two roles are named {name}")),
        name => role.check().map_err(|why| format!("the role {name}: {why}")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_roles_template_opens_a_subagent_with_the_task_put_in() {
        let user = |text: &str| Written::User { text: text.into(), images: Vec::new() };
        let with = |text| Role { template: vec![user(text)], ..Role::default() };
        assert_eq!(with("Review {input}.").opening("a.rs {input}"), [user("Review a.rs {input}.")]);
        assert_eq!(with("Be strict.").opening("a.rs"), [user("Be strict."), user("a.rs")]);
    }
}
