//! Before each request: appends what the model has yet to hear, and draws the request up. Nothing earlier is touched,
//! which is why the cache holds.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use anyhow::Result;
use jiff::Timestamp;
use mework_approvals::Level;
use mework_conversation::{
    left_out,
    lock::LastRequest,
    prompts, request, size,
    state::{State, update::Update},
    tasks::BackgroundTask,
};
use mework_models::{Request, ToolSpec};
use mework_protocol::{
    conversation::Told,
    timeline::{Item, Topic},
};

use super::{
    Turn,
    call::tool::{Group, Occasion, Tool},
    handoff::Pressure,
    retreat::Retreat,
    subagent::fit_tool,
};

pub struct Round {
    pub request: Request,
    /// Those that can be called, which are more than are declared.
    pub tools: Vec<Arc<Tool>>,
    /// What the lock is to be, with estimated tokens.
    pub sent: LastRequest,
}

impl Turn {
    pub(super) fn prepare(&self, pressure: &Pressure, retreat: &Retreat) -> Result<Round> {
        let mut state = self.conversation.state();
        self.deliver_notices(&mut state, pressure)?;

        let tools = self.tools(&state);
        let declared = self.declared_tools(&state, &tools);
        let new = new_tools(&state, &declared);
        if !new.is_empty() {
            state.append(vec![Item::ToolsAdded { tools: new }])?;
        }
        Ok(Round { tools, ..self.round(&state, declared, pressure.room, retreat) })
    }

    /// Those that are on offer now.
    pub(super) fn tools(&self, state: &State) -> Vec<Arc<Tool>> {
        let has = |wanted| state.timeline().iter().any(|entry| entry.item.topic() == Some(wanted));
        let mut panel = Cow::Borrowed(&self.setup.settings.panel);
        if self.parent.is_some() {
            panel.to_mut().keep_within(&self.authority.state().record().settings.panel);
        }
        let (panel, protocol) = (&*panel, self.setup.protocol);
        let tools = &self.runtime.tools;
        let occasion = Occasion {
            tools: tools.all(),
            panel,
            plans: self.parent.is_none() && (has(Topic::PlanOn) || !self.setup.model.mid_conversation_tools),
            hands_off: has(Topic::HandOff),
            has_notes: !state.notes().is_empty(),
            loads_skills: !panel.skills.is_empty() && self.loads_skills_on_demand(state),
            searches_tools: self.discovers_tools(),
            searches_the_web: panel.web && panel.web_search.works_where(protocol.can_search()),
            fetches_pages: panel.web && panel.web_fetch.works_where(protocol.can_fetch()),
            sees_images: self.setup.model.vision,
            knows_patches: self.setup.model.knows_apply_patch(),
            // What a host has may change, and the declared list must not.
            has_a_language_server: match state.last_request() {
                Some(last) if last.tools.contains("lsp") => true,
                Some(last)
                    if last.model_name == self.setup.settings.model && !self.setup.model.mid_conversation_tools =>
                {
                    false
                }
                _ => self.setup.selected.has_a_language_server(),
            },
            is_a_phase: state.record().phase_work.is_some() && self.parent.is_none(),
            is_a_subagent: self.parent.is_some(),
            is_forked: state.record().is_forked,
        };
        let built_in = tools.all().iter().filter(|tool| tool.is_offered(&occasion)).cloned();
        let all = built_in.chain(self.loaded_mcp_tools(state).map(|tool| tools.of_server(tool)));
        let all = all.filter(|tool| {
            state.record().phase_work.as_ref().is_none_or(|work| self.runtime.phases.offers(work, tool))
        });
        let mut all: Vec<_> = match &self.parent {
            Some(parent) => all.filter_map(|tool| fit_tool(parent, tool, panel)).collect(),
            None => all.collect(),
        };
        if state.head().mcp_tools.is_empty() && all.iter().all(|tool| tool.family.is_none()) {
            all.retain(|tool| tool.group != Group::ToolSearch);
        }
        all
    }

    fn deliver_notices(&self, state: &mut State, pressure: &Pressure) -> Result<()> {
        let wording = &self.setup.selected.wording;
        let settings = &state.record().settings;
        let mut notices = Vec::new();
        let roles = match &self.setup.settings.panel {
            panel if self.runtime.tools.start_subagents(panel) => self.setup.roles.clone(),
            _ => state.record().told.as_ref().map(|told| told.roles.clone()).unwrap_or_default(),
        };
        let told = Told { security: settings.panel.security, roles };
        // A model that starts in the sandbox would otherwise learn its bounds by failing.
        let is_news = match &state.record().told {
            Some(before) => before.security != told.security,
            None => told.security == Level::Sandboxed,
        };
        notices.extend(is_news.then(|| prompts::security_changed(wording, told.security)));
        if let Some(before) = &state.record().told {
            notices.extend(
                (before.roles != told.roles).then(|| wording.say(prompts::ROLES_CHANGED, &[("roles", &told.roles)])),
            );
        }
        let is_plan = |topic: &Topic| matches!(topic, Topic::PlanOn | Topic::PlanOff);
        let knew_plan =
            state.timeline().iter().rev().find_map(|entry| entry.item.topic().filter(is_plan)) == Some(Topic::PlanOn);
        let (prompt, topic) =
            if settings.plan { (prompts::PLAN_ON, Topic::PlanOn) } else { (prompts::PLAN_OFF, Topic::PlanOff) };
        let plan = (settings.plan != knew_plan).then(|| Item::notice_on(topic, wording.say(prompt, &[])));

        let changes = state.file_changes();
        notices.extend((!changes.is_empty()).then(|| prompts::files_changed(wording, &changes)));
        let finished: Vec<BackgroundTask> =
            state.tasks().iter().filter(|task| task.awaits_collection()).cloned().collect();
        notices.extend(finished.iter().map(BackgroundTask::notification));
        let notices = notices.into_iter().map(Item::notice).chain(self.handoff_request(state, pressure));

        let mut update = Update::of(state);
        let appended = update.append(notices.collect()).len() + update.append(plan.into_iter().collect()).len();
        if update.record.told.replace(told.clone()) != Some(told) || appended > 0 {
            state.commit(update)?;
        }
        state.mark_file_changes_announced()?;
        finished.iter().try_for_each(|task| state.update_task(task.number, |task| task.collected = true))
    }

    fn round(&self, state: &State, tools: Vec<Arc<Tool>>, room: Option<u64>, retreat: &Retreat) -> Round {
        let setup = &self.setup;
        let mut model = setup.line.model();
        model.mid_conversation_tools &=
            retreat.appends() && !state.record().refused_appending.contains(&setup.settings.model);
        let wording = &setup.selected.wording;
        let mut sent: Vec<_> = state.sent_entries().cloned().collect();
        left_out::apply(retreat.left_out(), &mut sent);
        let timeline = room.map(|tokens| size::fit(&sent, tokens)).unwrap_or(sent);
        let specs = tools.iter().map(|tool| tool.spec(wording)).collect();
        let history = request::history(&timeline, specs, &model, setup.protocol);
        let system: Vec<String> = history.opening.into_iter().chain(state.head().texts(wording)).collect();
        let request = Request {
            model,
            system: (!system.is_empty()).then(|| system.join("\n\n")),
            messages: history.messages,
            tools: history.declared,
            effort: setup.settings.effort,
            cache_key: state.record().cache_key.to_string(),
        };
        let sent = LastRequest {
            model_name: setup.settings.model.clone(),
            model: setup.model.clone(),
            // What was cut to fit is not what the next request will begin with.
            at: if room.is_some() { Timestamp::UNIX_EPOCH } else { Timestamp::now() },
            panel: setup.settings.panel.clone(),
            tools: tools.iter().map(|tool| tool.name.clone()).collect(),
            appended: request.added_tools().map(|tool| tool.name.clone()).collect::<BTreeSet<_>>(),
            next_entry: state.record().next_entry,
            tokens: match state.last_request() {
                Some(_) => state.context_tokens(),
                None => tokens_of_first_request(state, &request, wording),
            },
            native_uses: state.last_request().map(|last| last.native_uses.clone()).unwrap_or_default(),
        };
        Round { request, tools, sent }
    }
}

/// No provider has counted the tools and the head yet.
fn tokens_of_first_request(state: &State, request: &Request, wording: &prompts::Wording) -> u64 {
    let of_tool = |tool: &ToolSpec| size::of_text(&tool.description) + size::of_text(&tool.parameters.to_string());
    let tools: u64 = request.tools.iter().map(of_tool).sum();
    let head: u64 = state.head().texts(wording).map(|text| size::of_text(&text)).sum();
    state.context_tokens() + tools + head
}

/// Those that the last request didn't declare, and that no entry adds in a way that still counts.
fn new_tools(state: &State, tools: &[Arc<Tool>]) -> Vec<String> {
    let Some(last) = state.last_request() else { return Vec::new() };
    let additions = request::additions(state.timeline());
    let is_new = |name: &String| match additions.get(name.as_str()) {
        Some(entry) => !last.tools.contains(name) && *entry < last.next_entry,
        None => !last.tools.contains(name) || last.appended.contains(name),
    };
    tools.iter().map(|tool| tool.name.clone()).filter(is_new).collect()
}
