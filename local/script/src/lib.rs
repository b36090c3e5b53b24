//! Runs a workflow's JavaScript on QuickJS. A script can reach no file, network, clock or source of chance: all that it
//! can do is ask for steps, and wait for their results.
//!
//! It moves in lockstep. [`Script::start`] and [`Script::settle`] each run it until it can only wait, and return what it
//! said meanwhile. So the same results in the same order always lead to the same steps, which is what lets a journal
//! be replayed.
//!
//! This crate knows nothing of what a step is.

use std::{
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use rquickjs::{CatchResultExt, CaughtError, Context, Ctx, Function, Object, Runtime, context::EvalOptions};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;

pub const MAX_SOURCE_BYTES: usize = 512 * 1024;
pub const MAX_STEPS: u32 = 1_000;
const MAX_MEMORY_BYTES: usize = 64 * 1024 * 1024;
const MAX_STACK_BYTES: usize = 1024 * 1024;
/// Between two waits.
const MAX_COMPUTING: Duration = Duration::from_secs(5);
const MAX_ITEMS: usize = 4_096;

#[derive(Debug, Default, Deserialize)]
pub struct Progress {
    pub said: Vec<Said>,
    /// What it returned, or why it failed.
    pub end: Option<Result<Value, String>>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    /// Steps are numbered from 1, in the order of the calls.
    Step {
        number: u32,
        prompt: String,
        options: Value,
    },
    Phase(String),
    Log(String),
}

struct Settlement {
    number: u32,
    /// As JSON.
    outcome: String,
    spent: f64,
}

/// Dropping it ends the script.
pub struct Script {
    settlements: mpsc::Sender<Settlement>,
    progress: mpsc::Receiver<Progress>,
}

impl Script {
    /// `budget` is in US dollars.
    pub async fn start(source: String, args: &Value, budget: Option<f64>) -> (Self, Progress) {
        let ((settlements, mut given), (report, progress), args) =
            (mpsc::channel(1), mpsc::channel(1), args.to_string());
        let run = move || {
            let why = run(&source, args, budget, |progress| {
                report.blocking_send(progress).ok().and_then(|()| given.blocking_recv())
            });
            why.err().map(|why| report.blocking_send(Progress { said: Vec::new(), end: Some(Err(why)) }))
        };
        let _ = std::thread::Builder::new().stack_size(8 * MAX_STACK_BYTES).spawn(run);
        let mut script = Self { settlements, progress };
        let progress = script.next().await;
        (script, progress)
    }

    /// Gives it a step's result, and says what all steps have cost so far.
    pub async fn settle(&mut self, number: u32, outcome: &Result<Value, String>, spent: f64) -> Progress {
        let outcome = serde_json::json!(outcome).to_string();
        let _ = self.settlements.send(Settlement { number, outcome, spent }).await;
        self.next().await
    }

    async fn next(&mut self) -> Progress {
        self.progress
            .recv()
            .await
            .unwrap_or(Progress { said: Vec::new(), end: Some(Err("the script's engine failed".into())) })
    }
}

fn run(
    source: &str,
    args: String,
    budget: Option<f64>,
    mut wait: impl FnMut(Progress) -> Option<Settlement>,
) -> Result<(), String> {
    let runtime = Runtime::new().map_err(|error| error.to_string())?;
    let deadline = Rc::new(Cell::new(Instant::now() + MAX_COMPUTING));
    let is_late = {
        let deadline = deadline.clone();
        move || Instant::now() > deadline.get()
    };
    runtime.set_memory_limit(MAX_MEMORY_BYTES);
    runtime.set_max_stack_size(MAX_STACK_BYTES);
    runtime.set_interrupt_handler(Some(Box::new(is_late.clone())));
    let context = Context::full(&runtime).map_err(|error| error.to_string())?;
    context.with(|context| {
        let mut converse = || -> rquickjs::Result<Option<String>> {
            let host: Object = context.eval(format!(
                "(() => {{ {}; return install(); }})()",
                include_str!("globals.js").replace("export ", "")
            ))?;
            let function = |name: &str| host.get::<_, Function>(name);
            function("start")?.call::<_, ()>((
                compile(&context, source)?,
                args.as_str(),
                budget,
                MAX_STEPS,
                MAX_ITEMS,
            ))?;
            loop {
                let _ = context.drain_jobs();
                if is_late() {
                    return Ok(Some(String::new()));
                }
                let progress = serde_json::from_str::<Progress>(&function("take")?.call::<_, String>(())?);
                let progress = match progress {
                    Ok(Progress { end: Some(Err(why)), said }) => Progress { said, end: Some(Err(explained(why))) },
                    Ok(progress) => progress,
                    Err(error) => return Ok(Some(format!("the script said what can't be read: {error}"))),
                };
                let Some(Settlement { number, outcome, spent }) = wait(progress) else { return Ok(None) };
                deadline.set(Instant::now() + MAX_COMPUTING);
                function("settle")?.call::<_, ()>((number, outcome, spent))?;
            }
        };
        match converse().catch(&context) {
            Ok(None) => Ok(()),
            _ if is_late() => Err(format!(
                "the script was stopped: it computed for {} s without waiting for a step",
                MAX_COMPUTING.as_secs()
            )),
            Ok(Some(why)) => Err(why),
            Err(CaughtError::Exception(error)) => Err(explained(format!(
                "{}\n{}",
                error.message().unwrap_or_default(),
                error.stack().unwrap_or_default()
            ))),
            Err(_) => Err(explained("null".into())),
        }
    })
}

/// The script begins on the wrapper's own line, so that line numbers in errors are its own.
fn compile<'js>(context: &Ctx<'js>, source: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some("script".into());
    context.eval_with_options(format!("(async () => {{ {source}\n}})"), options)
}

/// With no memory left even for an error, QuickJS throws `null`.
fn explained(why: String) -> String {
    match why.trim() {
        why if why == "null" || why.contains("out of memory") => {
            format!("the script was stopped: it needs over {} MiB of memory", MAX_MEMORY_BYTES >> 20)
        }
        why => why.into(),
    }
}
