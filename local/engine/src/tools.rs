//! Every built-in tool.

use std::sync::Arc;

use mework_phased::{Handle, tools as phased};
use mework_runtime::{
    tools::{agents, ask, documents, files, lsp, mcp, plan, preview, search, shell, skill, tasks, todo, web},
    turn::call::tool::table::Tools,
};

/// Models get the tools in this order, so moving one costs every conversation its cache.
pub fn table(scheduler: &Handle) -> Tools {
    let families = [
        files::tools(),
        lsp::tools(),
        shell::tools(),
        agents::tools(),
        ask::tools(),
        todo::tools(),
        web::tools(),
        preview::tools(),
        phased::tools(scheduler),
        tasks::tools(),
        documents::memory_tools(),
        skill::tools(),
        search::tools(),
        plan::tools(),
        documents::handoff_tools(),
        agents::tools_of_a_subagent(),
        phased::tools_of_a_phase(scheduler),
    ];
    Tools::new(families.into_iter().flatten().collect(), Arc::new(mcp::server_call))
}

#[cfg(test)]
mod tests {
    use mework_protocol::settings::{USUAL_SHELL, USUAL_TOOLS};

    use super::*;

    #[test]
    fn each_tool_of_the_built_in_preset_has_a_switch() {
        let tools = table(&Handle::default());
        for name in USUAL_TOOLS.iter().filter(|name| **name != USUAL_SHELL) {
            assert!(tools.find(name).is_some_and(|tool| tool.has_a_switch()), "{name}");
        }
    }
}
