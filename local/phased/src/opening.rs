//! The conversation with which a phase, or a review, begins.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use jiff::Timestamp;
use mework_catalog::selected;
use mework_config::context::Context;
use mework_conversation::{
    prompts::{self, Wording},
    written,
};
use mework_formats::digest;
use mework_protocol::{
    board::Worker,
    phased::{Language, Phase, PhaseWork, Run},
    settings::{Settings, is_shell},
    timeline::Entry,
    written::Written,
};
use mework_runtime::turn::call::tool::table::Tools;
use mework_shared::wire::Fingerprint;
use mework_store::{phased_task::PhasedTask, record::Record};

use crate::{
    Scheduler, artifacts, moves,
    phase::{FEEDBACK, LESSONS, PLAN, REPORT, RESEARCH, SUMMARY, artifact_of},
    phase_work::{self, DISPATCH},
    site::{self, context_for_site},
};

/// A conversation that is not stored yet.
pub struct Opening {
    pub record: Record,
    pub wording: Wording,
    /// Those at the top of its preset's template.
    prompts: Vec<Written>,
}

impl Opening {
    /// `lessons` come before every other system prompt.
    pub fn with(mut self, tools: &Tools, lessons: Option<String>, message: String) -> (Record, Vec<Arc<Entry>>) {
        let lessons = lessons.map(|text| Written::System { text });
        let message = Written::User { text: message, images: Vec::new() };
        let template: Vec<_> = lessons.into_iter().chain(self.prompts).chain([message]).collect();
        let timeline = written::timeline_of(tools, &mut self.record, &template);
        (self.record, timeline)
    }
}

pub async fn draw_up_opening(
    scheduler: &Scheduler,
    context: &Context,
    task: &PhasedTask,
    worker: &Worker,
    phase_work: PhaseWork,
) -> Result<Opening> {
    let context = &context_for_site(&worker.workspace, context);
    let original = scheduler.runtime.machines.open_workspace(context, worker.workspace.address()).await?;
    let project = scheduler.runtime.library.project_of(vec![original.clone()], true)?;
    let preset = scheduler.workers.preset_of(worker)?;
    let mut record =
        Record::new(&project, Settings { model: worker.model.clone(), panel: preset.settings, ..Settings::default() });
    // A reviewer works in its own folder.
    if let Some(worktree) = task.worktree.clone().filter(|_| phase_work.phase.is_some()) {
        record.workspaces = vec![original.in_worktree(worktree, task.workspace.path.clone())];
    }
    // They may be guards, and nobody watches a task. A preset that is named stands alone.
    if worker.preset.is_none() {
        scheduler.runtime.catalog.choices.select_hooks_in(&mut record.settings.panel, &project.workspaces)?;
    }
    record.settings.panel.security = task.security;
    record.settings.panel = phase_work::narrow(&scheduler.runtime.tools, &phase_work, record.settings.panel);
    record.title = format!("{}: {}", phase_work.phase.map_or("review".into(), |phase| phase.to_string()), task.title());
    record.phase_work = Some(phase_work);
    let prompts = preset.template.into_iter().take_while(|message| matches!(message, Written::System { .. }));
    Ok(Opening {
        wording: selected::wording_of(&scheduler.runtime.machines, context, &record).await,
        record,
        prompts: prompts.collect(),
    })
}

pub async fn open_phase(scheduler: &Arc<Scheduler>, context: &Context, task: &PhasedTask) -> Result<()> {
    let PhasedTask { phase, attempt, workspace, .. } = task.clone();
    let desk = artifacts::desk(
        &scheduler.runtime.machines,
        context,
        &task.workspace,
        site::await_link(&scheduler.runtime.machines, context, &workspace).await?,
    );
    let worker = task.as_worker();
    let (mut opening, lessons, fingerprint) = tokio::try_join!(
        draw_up_opening(scheduler, context, task, &worker, task.phase_work(&task.worker, Some(phase))),
        desk.read(LESSONS),
        async {
            match phase {
                Phase::Verify => desk.fingerprint(None, task.workings.written.iter().cloned().collect()).await,
                _ => Ok(Fingerprint::default()),
            }
        },
    )?;

    let (tools, wording) = (&mut opening.record.settings.panel.tools, &opening.wording);
    let mut message = first_message(wording, task, &scheduler.store.artifacts(task.id)?);
    let has_no_shell = phase == Phase::Research && !desk.host.connect().await?.confines;
    if has_no_shell {
        tools.retain(|name| !is_shell(name));
    }
    if tools.contains(DISPATCH) {
        let others = scheduler.workers.list()?.into_iter().filter(|other| other.name != task.worker);
        let lines: Vec<String> = others.map(|other| format!("- {}: {}", other.name, other.workspace)).collect();
        message += &format!("\n\n{}", wording.say(prompts::PHASE_WORKERS, &[("workers", &lines.join("\n"))]));
    }
    let heading = if task.language == Language::Chinese { prompts::LESSONS_IN_CHINESE } else { prompts::LESSONS };
    let prompt = Some(lessons.text.trim())
        .filter(|text| !text.is_empty())
        .map(|text| wording.say(heading, &[("lessons", text)]));

    let last_bill = scheduler.store.last_bill()?;
    moves::move_from(scheduler, task, |next| {
        let (record, timeline) = opening.with(&scheduler.runtime.tools, prompt, message);
        next.task.runs.push(Run {
            phase,
            attempt,
            conversation: record.id,
            started: Timestamp::now(),
            ended: None,
            passed: None,
            review: None,
        });
        next.opening = Some((record, timeline));
        let workings = &mut next.task.workings;
        (workings.last_bill, workings.fingerprint, workings.lessons_digest) =
            (last_bill, fingerprint, digest(&lessons.text));
        if has_no_shell {
            next.task.warn(format!(
                "research has no shell, since {} can't confine one to reading: that takes Landlock (Linux 6.2 or later) or macOS",
                task.workspace.machine
            ));
        }
        Ok(())
    })
}

pub fn framed(name: &str, text: &str) -> String {
    format!("<artifact name=\"{name}\">\n{}\n</artifact>", prompts::defused(text.trim(), "artifact"))
}

/// How to end the phase. It is said here and not only in the skill, which a user may have replaced.
pub fn way_out(wording: &Wording, phase: Phase) -> String {
    match phase.next() {
        Some(next) => {
            wording.say(prompts::PHASE_WAY_OUT, &[("artifact", artifact_of(phase)), ("next", &next.to_string())])
        }
        None => wording.say(prompts::VERIFY_WAY_OUT, &[]),
    }
}

fn first_message(wording: &Wording, task: &PhasedTask, artifacts: &BTreeMap<String, String>) -> String {
    let names: &[&str] = match task.phase {
        Phase::Research => &[],
        Phase::Plan if artifacts.contains_key(FEEDBACK) => &[RESEARCH, PLAN, FEEDBACK],
        Phase::Plan => &[RESEARCH],
        Phase::Execute => &[PLAN, REPORT],
        Phase::Verify => &[PLAN, SUMMARY],
    };
    let introduced = |name: &&str| {
        let introduction = match (*name, task.phase) {
            (PLAN, Phase::Plan) => wording.say(prompts::PHASE_SENT_BACK, &[]),
            (REPORT, _) => wording.say(prompts::PHASE_FAILED_BEFORE, &[]),
            _ => String::new(),
        };
        Some(format!("{introduction}\n{}", framed(name, artifacts.get(*name)?)).trim_start().to_owned())
    };
    let mut given: Vec<String> = names.iter().filter_map(introduced).collect();
    if task.phase == Phase::Verify {
        let changed = task
            .workings
            .changed
            .iter()
            .map(|(path, status)| format!("{path} ({})", format!("{status:?}").to_lowercase()));
        given.push(
            wording.say(prompts::PHASE_FILES, &[("files", &framed("files", &changed.collect::<Vec<_>>().join("\n")))]),
        );
    }
    let values = [
        ("task", &*task.text),
        ("phase", &task.phase.to_string()),
        ("attempt", &task.attempt.to_string()),
        ("way_out", &way_out(wording, task.phase)),
        ("artifacts", &given.join("\n\n")),
    ];
    wording.say(prompts::PHASE_START, &values).trim_end().into()
}
