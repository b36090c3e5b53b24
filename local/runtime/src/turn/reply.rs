//! One request to the model, and its reply's way into the timeline.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail};
use mework_conversation::{
    known_tools,
    lock::LastRequest,
    prompts,
    state::{State, update::Update},
};
use mework_models::{Adjusted, Block, BlockKind, Delta, ErrorKind, Reply, Stop, Usage};
use mework_protocol::{
    costs::Spent,
    events::Event,
    settings::is_shell,
    timeline::{CallEntry, Entry, Item},
    workspace::Workspace,
};
use mework_shared::Id;
use mework_store::bill::Bill;
use tracing::Instrument;

use super::{
    Turn,
    call::{
        PendingCall,
        tool::{self, Parsed, Tool},
    },
    handoff::Pressure,
    prepare::Round,
    retreat::Retreat,
    setup::Setup,
    subagent::STEP_RETRIES,
};
use crate::model_line::AFTER_A_REFUSAL;

const MAX_CALLS_IN_A_REPLY: usize = 100;
const SMALL_WINDOW: u64 = 32_768;
/// With no more switches on than this, the preset `lean` would save little.
const LEAN_TOOLS: usize = 12;

/// One sending of a request.
#[derive(Clone, Copy)]
struct Attempt {
    sent: Instant,
    has_begun: bool,
}

impl Attempt {
    fn after(pause: Duration) -> Self {
        Self { sent: Instant::now() + pause, has_begun: false }
    }
}

impl Turn {
    /// Returns the reply's calls, which are in the timeline by then, without results.
    pub(super) async fn ask_model(&self, pressure: &mut Pressure) -> Result<Vec<PendingCall>> {
        let conversation = &self.conversation;
        let Setup { line, protocol, settings, starter, .. } = &self.setup;
        let mut retreat = Retreat::new(&conversation.state(), &settings.model);
        let mut silences = 0;
        let mut has_renewed_key = false;
        loop {
            let mut round = self.prepare(pressure, &retreat)?;
            // The lock holds from the moment of sending, and goes again if the request fails.
            let before = conversation.state().replace_last_request(Some(round.sent.clone()));
            let attempt = Mutex::new(Attempt::after(Duration::ZERO));
            let report = |delta| self.report(delta, &attempt);
            let endpoint = line.endpoint();
            let completion = self
                .runtime
                .models
                .complete(&endpoint, &mut round.request, self.runtime.store.clone(), report)
                .instrument(tracing::info_span!("turn", conversation = %self.conversation.id));
            let outcome = self.stop.run_until_cancelled(completion).await;
            let attempt = *attempt.lock().unwrap();
            let error = match outcome {
                Some(Ok(reply)) => {
                    self.note_adjustments(&reply.adjusted);
                    retreat.settle(conversation, &self.setup)?;
                    return self.keep(round, reply, self.bill(attempt));
                }
                None => return self.keep_partial(round.sent, self.bill(attempt)).map(|()| Vec::new()),
                Some(Err(error)) => error,
            };
            conversation.state().replace_last_request(before);
            self.bill_if_broken_off(attempt)?;
            if retreat.give_way(&error, &round.request, *protocol, &conversation.state()) {
                continue;
            }
            let failure = anyhow!(line.problem(&error, &self.runtime.redactor));
            match error.kind {
                ErrorKind::ContextOverflow if self.make_room(pressure) => {}
                ErrorKind::BadKey if !has_renewed_key => {
                    has_renewed_key = true;
                    match self.stop.run_until_cancelled(line.renew_key(&starter.context)).await.transpose()? {
                        None => return Ok(Vec::new()),
                        Some(false) => return Err(failure),
                        Some(true) => {}
                    }
                }
                ErrorKind::Idle | ErrorKind::NotBegun
                    if silences < STEP_RETRIES && conversation.state().record().is_a_step() =>
                {
                    silences += 1;
                    conversation.emit(Event::Retry { cause: error.message, seconds: 0.0 });
                }
                _ => return Err(failure),
            }
        }
    }

    fn note_adjustments(&self, adjusted: &[Adjusted]) {
        let model = &self.setup.settings.model;
        for Adjusted { adjustment, refusal } in adjusted {
            self.setup.line.remember(*adjustment, &self.setup.starter.context);
            let effect = adjustment.effect();
            self.conversation.warn(format!("{model} refused a request ({refusal}). From now on, Mework {effect}"));
        }
    }

    /// What the user has asked for, and this model can't have.
    pub(super) fn warn_of_model_limits(&self) {
        let Setup { model, settings, .. } = &self.setup;
        let name = &settings.model;
        if let Some(wanted) = settings.effort {
            match model.closest_effort(wanted) {
                Some(sent) if sent == wanted => {}
                Some(sent) => self.conversation.warn(format!("{name} has no effort {wanted}, so {sent} is used")),
                None => self.conversation.warn(format!("{name} has no efforts to choose from, so none is sent")),
            }
        }
        let is_small = model.context_window.is_some_and(|window| window <= SMALL_WINDOW);
        if is_small && settings.panel.tools.len() > LEAN_TOOLS && self.conversation.state().last_request().is_none() {
            self.conversation.warn(format!(
                "{name} has a small window. Start with the preset lean, which leaves more of it for the work"
            ));
        }
        let is_unseen = |entry: &Arc<Entry>| {
            entry.id >= self.first_entry && matches!(&entry.item, Item::User(content) if !content.images.is_empty())
        };
        if !model.vision && self.conversation.state().timeline().iter().any(is_unseen) {
            self.conversation.warn(format!("{name} can't see images, so it is only told that the message has some"));
        }
    }

    fn bill(&self, attempt: Attempt) -> Bill {
        Bill::of_request(self.conversation.state().record(), &self.setup.settings.model, Some(attempt.sent.elapsed()))
    }

    /// A provider may charge for a reply that it began, and says how much only at its end.
    fn bill_if_broken_off(&self, attempt: Attempt) -> Result<()> {
        if attempt.has_begun { self.conversation.bill(&self.bill(attempt)) } else { Ok(()) }
    }

    fn report(&self, delta: Delta, attempt: &Mutex<Attempt>) {
        match &delta {
            Delta::Retry { pause, .. } => {
                let lost = std::mem::replace(&mut *attempt.lock().unwrap(), Attempt::after(*pause));
                let _ = self.bill_if_broken_off(lost);
            }
            Delta::Text(_) | Delta::Reasoning(_) => attempt.lock().unwrap().has_begun = true,
            Delta::Waiting { .. } => {}
        }
        self.conversation.emit(match delta {
            Delta::Text(delta) => Event::Text { delta },
            Delta::Reasoning(delta) => Event::Reasoning { delta },
            Delta::Waiting { limit } => Event::Waiting { seconds: limit.as_secs_f64() },
            Delta::Retry { cause, pause } => Event::Retry { cause, seconds: pause.as_secs_f64() },
        });
    }

    /// The user has read the text so far. Half a call or unsigned thinking could only do harm.
    fn keep_partial(&self, sent: LastRequest, bill: Bill) -> Result<()> {
        let mut state = self.conversation.state();
        let (mut update, text) = (Update::of(&state), state.partial_text().to_owned());
        (update.last_request, update.bill) = (Some(Some(sent)), Some(bill));
        if !text.trim().is_empty() {
            self.summary.lock().unwrap().text.clone_from(&text);
            update.append(vec![Item::Reply { text, replay: None }]);
        }
        state.commit(update)
    }

    /// The cost counts toward the turn, the conversation, the budget, and a subagent's parent.
    pub fn commit_with_cost(
        &self,
        state: &mut State,
        mut update: Update,
        usage: Usage,
        fee: f64,
        bill: Bill,
    ) -> Result<()> {
        let spent = Spent { usage, usd: self.setup.model.cost(usage).map(|usd| usd + fee) };
        let tokens = Some(usage).filter(|usage| usage.prompt() > 0);
        update.record.count(spent);
        update.bill = Some(Bill { tokens, usd: tokens.and(spent.usd), ..bill });
        state.commit(update)?;
        state.announce();
        self.summary.lock().unwrap().count(spent);
        self.setup.starter.count(spent.usd);
        self.parent.iter().try_for_each(|parent| self.authority.count_delegated(parent, spent))
    }

    fn keep(
        &self,
        Round { tools, mut sent, .. }: Round,
        Reply { mut blocks, stop, usage, .. }: Reply,
        bill: Bill,
    ) -> Result<Vec<PendingCall>> {
        blocks.retain(|block| !matches!(&block.kind, BlockKind::Text(text) if text.trim().is_empty()));
        // Providers want a refused reply left out of the history, and its calls must not run.
        if matches!(stop, Stop::Refused(_)) {
            blocks.clear();
        }
        let mut state = self.conversation.state();
        let (items, parsed) = understand(&state, &self.setup.workspaces, &tools, blocks, &stop);
        let said: String = items
            .iter()
            .filter_map(|item| if let Item::Reply { text, .. } = item { Some(text.as_str()) } else { None })
            .collect();
        let calls: Vec<_> = items
            .iter()
            .map(|item| if let Item::ToolCall(call) = item { Some((**call).clone()) } else { None })
            .collect();

        // Some servers count nothing.
        sent.tokens = if usage.prompt() > 0 { usage.prompt().saturating_add(usage.output) } else { sent.tokens };
        let mut update = Update::of(&state);
        let entries = update.append(items);
        update.record.fewest_tokens.get_or_insert(sent.tokens);
        update.last_request = Some(Some(sent));
        self.commit_with_cost(&mut state, update, usage, 0.0, bill)?;
        drop(state);
        {
            let mut summary = self.summary.lock().unwrap();
            summary.rounds += 1;

            if !said.is_empty() {
                summary.text.clone_from(&said);
            }
        }
        match stop {
            Stop::Refused(reason) => {
                let reason = if reason.is_empty() { "it gave no reason" } else { reason.trim_end_matches('.') };
                bail!("{}: the provider refused to answer: {reason}. {AFTER_A_REFUSAL}", self.setup.settings.model)
            }
            _ if !parsed.is_empty() => {}
            Stop::TokenLimit => self.conversation.warn("the reply was cut off at the model's token limit"),
            Stop::Finished if said.is_empty() => self.conversation.warn("the model answered with nothing"),
            Stop::Finished => {}
        }
        let calls = entries.zip(calls).filter_map(|(entry, call)| Some((entry, call?)));
        Ok(calls.zip(parsed).map(|((entry, call), parsed)| PendingCall { entry, call, parsed }).collect())
    }
}

/// The reply as timeline items, and each of its calls parsed.
fn understand(
    state: &State,
    workspaces: &[Workspace],
    tools: &[Arc<Tool>],
    blocks: Vec<Block>,
    stop: &Stop,
) -> (Vec<Item>, Vec<Result<Parsed, String>>) {
    let is_earlier = |id: &str| {
        state.timeline().iter().any(|entry| matches!(&entry.item, Item::ToolCall(call) if call.call.id == id))
    };
    let (mut own_ids, mut parsed_calls, last) = (HashSet::new(), Vec::new(), blocks.len().saturating_sub(1));
    let items = blocks.into_iter().enumerate().map(|(at, Block { kind, replay })| match kind {
        BlockKind::Text(text) => Item::Reply { text, replay },
        BlockKind::Reasoning(text) => Item::Reasoning { text, replay },
        BlockKind::Call(mut call) => {
            // Some servers send no id, or count from zero in each reply.
            if call.id.is_empty() || !own_ids.insert(call.id.clone()) || is_earlier(&call.id) {
                call.id = format!("call_{}", Id::random());
            }
            let is_cut = *stop == Stop::TokenLimit
                && at == last
                && (call.arguments.trim().is_empty() || call.parsed_arguments().is_err());
            let parsed = match parsed_calls.len() {
                _ if is_cut => Err(prompts::NOT_RUN_CUT_OFF.into()),
                MAX_CALLS_IN_A_REPLY.. => Err(format!("Not run: a reply has at most {MAX_CALLS_IN_A_REPLY} calls.")),
                _ if state.head().mcp_tools.iter().any(|tool| tool.name == call.name)
                    && tools.iter().all(|tool| tool.name != call.name) =>
                {
                    Err(format!(
                        "Not run: it is not loaded. First call tool_search with the query select:{}",
                        call.name
                    ))
                }
                _ => tool::parse(tools, &call.name, &call.arguments, workspaces.len()),
            };
            call.name = known_tools::sendable_name(&call.name);
            let on_machine = parsed.as_ref().ok().filter(|parsed| parsed.tool.takes_a_workspace());
            let of_server = parsed.as_ref().ok().and_then(|parsed| Some(parsed.tool.remote.as_ref()?.machine.clone()));
            let machine = on_machine.map(|parsed| workspaces[parsed.workspace].machine.clone()).or(of_server);
            let mut summary = parsed.as_ref().map(|parsed| parsed.summary()).unwrap_or_default();
            summary.extend(on_machine.and_then(|parsed| which_workspace(workspaces, parsed.workspace)));
            let is_command = is_shell(&call.name.to_lowercase());
            parsed_calls.push(parsed);
            Item::ToolCall(Box::new(CallEntry { call, replay, machine, summary, is_command, ..CallEntry::default() }))
        }
    });
    (items.collect(), parsed_calls)
}

/// The machine's name says it all, unless the conversation has several workspaces there.
fn which_workspace(workspaces: &[Workspace], at: usize) -> Option<String> {
    let own = &workspaces[at];
    workspaces.iter().filter(|other| other.machine == own.machine).nth(1).map(|_| format!(" (in {})", own.path))
}
