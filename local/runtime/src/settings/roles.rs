//! Agent roles: named set-ups for subagents.

use std::collections::BTreeSet;

use mework_conversation::{
    known_tools::{self, KnownTools},
    written,
};
use mework_protocol::{
    settings::{Backend, Role, USUAL_SHELL},
    words,
    written::Written,
};

use crate::turn::call::tool::table::Tools;

const MAX_ROLES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 4_000;

fn check_role(tools: &Tools, role: &Role) -> Result<(), String> {
    let known = || tools.switches().iter().map(|tool| tool.name.as_str()).chain([USUAL_SHELL]);
    let is_known = |name: &&String| name.starts_with(known_tools::MCP_PREFIX) || known().any(|known| known == *name);
    match role.tools.iter().find(|name| !is_known(name)) {
        Some(name) => Err(words::unknown("tool", name, known())),
        None if role.web_search == Some(Backend::Direct) => Err("direct is a way to fetch, not to search".into()),
        None if role.description.len() > MAX_DESCRIPTION_BYTES => {
            Err(format!("its description is over {MAX_DESCRIPTION_BYTES} bytes"))
        }
        // Settings are copied from place to place, and would outlast the stored image.
        None if role.template.iter().flat_map(Written::images).any(|image| image.reference().is_some()) => {
            Err("its template takes whole images, not references".into())
        }
        None => role.template.iter().try_for_each(written::check),
    }
}

pub fn check(tools: &Tools, roles: &[Role]) -> Result<(), String> {
    let mut names = BTreeSet::new();
    if roles.len() > MAX_ROLES {
        return Err(format!("there can be at most {MAX_ROLES} roles"));
    }
    roles.iter().try_for_each(|role| match role.name.trim() {
        "" => Err("a role has no name".into()),
        name if !names.insert(name) => Err(format!("two roles are named {name}")),
        name => check_role(tools, role).map_err(|why| format!("the role {name}: {why}")),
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
