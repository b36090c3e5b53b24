//! One request to the model, and its reply's way into the timeline.

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use mework_models::{Block, BlockKind, Delta, ErrorKind, Reply, Stop};
use mework_shared::Id;

use super::Turn;
use crate::{
    CallEntry, Event, Item, Record,
    conversation::request,
    prompts,
    tools::{self, Parsed},
};

const MAX_CALLS_IN_A_REPLY: usize = 100;

pub struct PendingCall {
    pub entry: u32,
    pub call: CallEntry,
    /// The error is the call's result.
    pub parsed: Result<Parsed, String>,
}

impl Turn {
    /// Returns the reply's calls, which are in the timeline by then, without results.
    pub(super) async fn ask_model(&self) -> Result<Vec<PendingCall>> {
        let (conversation, setup) = (&self.conversation, &self.setup);
        let request = {
            let state = conversation.state();
            request::build(&state.record, &state.timeline, &setup.model)
        };
        let report = |delta| {
            conversation.emit(match delta {
                Delta::Text(delta) => Event::Text { delta },
                Delta::Reasoning(delta) => Event::Reasoning { delta },
                Delta::Retry { cause, pause } => Event::Retry { cause, seconds: pause.as_secs_f64() },
            });
        };
        match self.stop.run_until_cancelled(self.engine.models.complete(&setup.endpoint, &request, report)).await {
            Some(Ok(reply)) => self.keep(reply),
            Some(Err(error)) => Err(self.explain(&error)),
            None => {
                // The user has read the text so far. Half a call or unsigned thinking could only do harm.
                let text = conversation.state().partial_text.clone();
                if !text.trim().is_empty() {
                    self.summary.lock().unwrap().text.clone_from(&text);
                    conversation.append(vec![Item::Reply { text, replay: None }])?;
                }
                Ok(Vec::new())
            }
        }
    }

    fn explain(&self, error: &mework_models::Error) -> anyhow::Error {
        let advice = match error.kind {
            ErrorKind::BadKey if self.setup.endpoint.key.is_none() => {
                ". No key is set: give the provider an api_key_env".into()
            }
            ErrorKind::BadKey => format!(". Check the key (from: {})", self.setup.key_origin),
            ErrorKind::ContextOverflow => {
                ". The conversation no longer fits this model; go on with a larger one (--model)".into()
            }
            ErrorKind::Idle => ". To wait longer, raise idle_timeout_seconds for this provider".into(),
            ErrorKind::QuotaSpent | ErrorKind::Transient | ErrorKind::Rejected => String::new(),
        };
        anyhow!("{}/{}: {}{advice}", self.setup.endpoint.name, self.setup.model.id, error.message.trim_end_matches('.'))
    }

    fn keep(&self, Reply { mut blocks, stop, usage }: Reply) -> Result<Vec<PendingCall>> {
        blocks.retain(|block| !matches!(&block.kind, BlockKind::Text(text) if text.trim().is_empty()));
        // Providers want a refused reply left out of the history, and its calls must not run.
        blocks.retain(|block| stop != Stop::Refused || matches!(block.kind, BlockKind::Text(_)));
        let (items, parsed) = self.understand(blocks, stop);
        let said: String = items
            .iter()
            .filter_map(|item| if let Item::Reply { text, .. } = item { Some(text.as_str()) } else { None })
            .collect();
        let calls: Vec<_> = items
            .iter()
            .map(|item| if let Item::ToolCall(call) = item { Some((**call).clone()) } else { None })
            .collect();

        let cost = self.setup.model.cost(usage);
        let add_cost = |total: &mut Option<f64>| *total = cost.map(|cost| cost + total.unwrap_or(0.0)).or(*total);
        let entries = self.conversation.append_and(items, |record| {
            record.usage += usage;
            add_cost(&mut record.usd);
        })?;
        {
            let mut summary = self.summary.lock().unwrap();
            summary.rounds += 1;
            summary.usage += usage;
            add_cost(&mut summary.usd);
            if !said.is_empty() {
                summary.text.clone_from(&said);
            }
        }
        let warning = match stop {
            Stop::Refused => bail!("the provider refused to answer"),
            _ if !parsed.is_empty() => None,
            Stop::TokenLimit => Some("the reply was cut off at the model's token limit"),
            Stop::Finished => said.is_empty().then_some("the model answered with nothing"),
        };
        warning.into_iter().for_each(|text| self.conversation.emit(Event::Warning { text: text.into() }));
        let calls = entries.into_iter().zip(calls).filter_map(|(entry, call)| Some((entry, call?)));
        Ok(calls.zip(parsed).map(|((entry, call), parsed)| PendingCall { entry, call, parsed }).collect())
    }

    /// The reply as timeline items, and each of its calls parsed.
    fn understand(&self, blocks: Vec<Block>, stop: Stop) -> (Vec<Item>, Vec<Result<Parsed, String>>) {
        let state = self.conversation.state();
        let earlier = state
            .timeline
            .iter()
            .filter_map(|entry| if let Item::ToolCall(call) = &entry.item { Some(call.call.id.clone()) } else { None });
        let mut used_ids: HashSet<String> = earlier.chain([String::new()]).collect();
        let (mut parsed_calls, last) = (Vec::new(), blocks.len().saturating_sub(1));

        let items = blocks.into_iter().enumerate().map(|(at, Block { kind, replay })| match kind {
            BlockKind::Text(text) => Item::Reply { text, replay },
            BlockKind::Reasoning(text) => Item::Reasoning { text, replay },
            BlockKind::Call(mut call) => {
                // Some servers send no id, or count from zero in each reply.
                if !used_ids.insert(call.id.clone()) {
                    call.id = format!("call_{}", Id::random());
                }
                let is_cut = stop == Stop::TokenLimit
                    && at == last
                    && (call.arguments.trim().is_empty() || call.parsed_arguments().is_err());
                let parsed = match parsed_calls.len() {
                    _ if is_cut => Err(prompts::NOT_RUN_CUT_OFF.into()),
                    MAX_CALLS_IN_A_REPLY.. => {
                        Err(format!("Not run: a reply has at most {MAX_CALLS_IN_A_REPLY} calls."))
                    }
                    _ => parse(&state.record, &call),
                };
                // Providers refuse a history with a name that no tool could have.
                call.name = call
                    .name
                    .chars()
                    .take(64)
                    .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
                    .collect();
                call.name.extend(call.name.is_empty().then_some('_'));
                let on_machine = parsed.as_ref().ok().filter(|parsed| parsed.tool.acts_on_a_workspace());
                let machine = on_machine.map(|parsed| state.record.workspaces[parsed.workspace].machine.clone());
                let mut summary = parsed.as_ref().map(|parsed| parsed.action.summary()).unwrap_or_default();
                summary.extend(on_machine.and_then(|parsed| which_workspace(&state.record, parsed.workspace)));
                parsed_calls.push(parsed);
                Item::ToolCall(Box::new(CallEntry { call, replay, machine, summary, ticket: None, result: None }))
            }
        });
        (items.collect(), parsed_calls)
    }
}

/// The machine's name says it all, unless the conversation has several workspaces there.
fn which_workspace(record: &Record, at: usize) -> Option<String> {
    let own = &record.workspaces[at];
    record.workspaces.iter().filter(|other| other.machine == own.machine).nth(1).map(|_| format!(" (in {})", own.path))
}

pub fn parse(record: &Record, call: &mework_models::ToolCall) -> Result<Parsed, String> {
    tools::parse(tools::enabled(&record.settings), &call.name, &call.arguments, record.workspaces.len())
}
