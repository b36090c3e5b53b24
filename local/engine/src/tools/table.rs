//! Every built-in tool, and when each is on offer.

use std::sync::{Arc, LazyLock};

use mework_protocol::settings::Panel;

use super::{Tool, agents, ask, documents, files, mcp, phased, plan, preview, shell, skill, tasks, web};

/// Models get the tools in this order, so moving one costs every conversation its cache.
const FAMILIES: &[fn() -> Vec<Tool>] = &[
    files::tools,
    shell::tools,
    agents::tools,
    ask::tools,
    web::tools,
    preview::tools,
    phased::tools,
    tasks::tools,
    documents::memory_tools,
    skill::tools,
    mcp::tools,
    plan::tools,
    documents::handoff_tools,
    agents::tools_of_a_subagent,
    phased::tools_of_a_phase,
];

/// What brings in the tools that have no switch, or keeps out one that is on.
pub struct Occasion<'a> {
    pub panel: &'a Panel,
    pub plans: bool,
    pub hands_off: bool,
    pub has_notes: bool,
    pub loads_skills: bool,
    pub searches_tools: bool,
    pub searches_the_web: bool,
    pub fetches_pages: bool,
    pub sees_images: bool,
    pub is_a_phase: bool,
    pub is_a_subagent: bool,
    pub is_forked: bool,
}

impl Occasion<'_> {
    pub fn has_one_on(&self, is_wanted: impl Fn(&Tool) -> bool) -> bool {
        all().iter().any(|tool| is_wanted(tool) && self.panel.tools.contains(&tool.name))
    }
}

pub fn all() -> &'static [Arc<Tool>] {
    static ALL: LazyLock<Vec<Arc<Tool>>> =
        LazyLock::new(|| FAMILIES.iter().flat_map(|family| family()).map(Arc::new).collect());
    &ALL
}

pub fn find(name: &str) -> Option<&'static Arc<Tool>> {
    all().iter().find(|tool| tool.name == name)
}

pub fn is_shell(name: &str) -> bool {
    find(name).is_some_and(|tool| tool.is_shell())
}

pub fn switchable() -> impl Iterator<Item = &'static Arc<Tool>> {
    all().iter().filter(|tool| tool.has_a_switch())
}

/// Always in the order of [`all`], whatever order they were turned on in.
pub fn enabled(occasion: &Occasion) -> Vec<Arc<Tool>> {
    all().iter().filter(|tool| tool.is_offered(occasion)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use mework_protocol::settings::{USUAL_SHELL, USUAL_TOOLS};

    #[test]
    fn each_tool_of_the_built_in_preset_has_a_switch() {
        for name in USUAL_TOOLS.iter().filter(|name| **name != USUAL_SHELL) {
            assert!(super::switchable().any(|tool| tool.name == *name), "{name}");
        }
    }
}
