//! The end of what a model's command is printing, for people to watch. The model's copy is not touched.

use std::time::Duration;

use anyhow::{Context as _, Result};
use mework_config::context::Context;
use mework_conversation::state::State;
use mework_hosts::{
    Host,
    pipe::{Output, Pipe, Role},
};
use mework_protocol::{requests::OutputOf, timeline::CallEntry, words::WrongCall};
use mework_shared::RequestId;
use tokio::{sync::watch, time::sleep};

use crate::Runtime;

const SHOWN_BYTES: usize = 16 * 1024;
const BETWEEN_REPORTS: Duration = Duration::from_millis(100);
/// A ticket is stored before its command is sent, so the host may not have it yet.
const RETRY: Duration = Duration::from_millis(200);

fn open_call(state: &State, entry: u32) -> Option<&CallEntry> {
    state.timeline()[state.position(entry).ok()?].open_call()
}

/// The job and its machine's label, while it runs.
fn job_of(of: OutputOf, state: &State) -> Option<(RequestId, String)> {
    match of {
        OutputOf::Call(entry) => {
            let call = open_call(state, entry).filter(|call| call.is_command)?;
            Some((call.ticket?.id, call.machine.clone()?))
        }
        OutputOf::Task(number) => state
            .running_tasks()
            .find(|task| task.number == number)
            .and_then(|task| Some((task.printing_job()?, task.machine.clone()))),
    }
}

fn progress_of(of: OutputOf, state: &State) -> &[String] {
    let OutputOf::Task(number) = of else { return &[] };
    state.running_tasks().find(|task| task.number == number).map_or(&[], |task| &task.progress)
}

fn has_ended(of: OutputOf, state: &State) -> bool {
    match of {
        OutputOf::Call(entry) => open_call(state, entry).is_none(),
        OutputOf::Task(number) => state.running_tasks().all(|task| task.number != number),
    }
}

/// Each report replaces the one before. It returns when the command has its result.
pub async fn watch<F: Future<Output = Result<()>>>(
    runtime: &Runtime,
    context: &Context,
    id: &str,
    of: OutputOf,
    report: impl Fn(String) -> F,
) -> Result<()> {
    let conversation = runtime.conversations.find(id)?;
    let mut shown = Vec::new();
    // What has no job has the lines that it reports.
    loop {
        conversation
            .wait_until(|state| job_of(of, state).is_some() || has_ended(of, state) || progress_of(of, state) != shown)
            .await;
        {
            let state = conversation.state();
            if job_of(of, &state).is_some() || has_ended(of, &state) {
                break;
            }
            shown = progress_of(of, &state).to_vec();
        }
        report(shown.join("\n")).await?;
    }
    let running = job_of(of, &conversation.state());
    if let Some((job, machine)) = running {
        let workspace = conversation.record().workspaces.into_iter().find(|workspace| workspace.machine == machine);
        let workspace = workspace.context("its workspace is gone")?;
        let caller = context.caller_or(workspace.ssh_config.as_ref()).unattended();
        let (host, (tail, mut tails)) =
            (runtime.hosts.find(&workspace.host, &caller).await?, watch::channel(Vec::new()));
        let reports = async {
            while tails.changed().await.is_ok() {
                let text = String::from_utf8_lossy(&tails.borrow_and_update()).into_owned();
                report(context.redactor.redact(&text)).await?;
                sleep(BETWEEN_REPORTS).await;
            }
            anyhow::Ok(())
        };
        tokio::select! {
            () = conversation.wait_until(|state| has_ended(of, state)) => {}
            () = follow(&host, job, &tail) => {}
            result = reports => result?,
        }
    }
    let OutputOf::Task(number) = of else { return Ok(()) };
    let task = conversation.state().task(&number.to_string()).cloned().map_err(WrongCall)?;
    report(task.result.map(|result| result.text).unwrap_or_default()).await
}

/// Never ends: the conversation knows when the command has.
async fn follow(host: &Host, job: RequestId, tail: &watch::Sender<Vec<u8>>) {
    loop {
        let (Pipe { input: _open, mut output }, running) = host.follow(job, None, Role::Watcher);
        let keep = async {
            while let Some(output) = output.recv().await {
                let Output::Bytes(_, bytes) = output else { continue };
                tail.send_modify(|tail| {
                    tail.extend(bytes);
                    tail.drain(..tail.len().saturating_sub(SHOWN_BYTES));
                });
            }
        };
        if tokio::join!(running, keep).0.is_ok() || !tail.borrow().is_empty() {
            std::future::pending::<()>().await;
        }
        sleep(RETRY).await;
    }
}
