//! Tells a user who is away that work needs them, or has ended. It sends a title and a state, and nothing else of the work.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result, ensure};
use mework_config::{context::Context, keys};
use mework_protocol::{providers::KeyCommand, words};
use serde::Serialize;

use crate::Runtime;

const MAX_TITLE_CHARS: usize = 80;
const POST_PATIENCE: Duration = Duration::from_secs(10);
/// Before each further attempt.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Waiting,
    PendingApproval,
    Finished,
    CutShort,
    Passed,
    Failed,
    Interrupted,
    Test,
}

pub struct Notification {
    /// `conversation` or `task`.
    pub kind: &'static str,
    pub id: String,
    pub title: String,
    pub news: News,
}

impl News {
    fn in_words(self) -> &'static str {
        match self {
            Self::Waiting => "Waits for your answer",
            Self::PendingApproval => "Its plan waits for approval",
            Self::Finished => "Finished",
            Self::CutShort => "Reached its limit",
            Self::Passed => "Passed",
            Self::Failed => "Failed",
            Self::Interrupted => "Its host shut down, so it waits for your laptop",
            Self::Test => "Notifications work",
        }
    }
}

/// Nothing waits for it. `complain` gets why it failed, which is logged too.
pub fn send_later(
    runtime: &Arc<Runtime>,
    context: &Context,
    notification: Notification,
    complain: impl FnOnce(String) + Send + 'static,
) {
    if !context.config.notify.is_set() {
        return;
    }
    let context = context.clone();
    runtime.work.spawn(async move {
        if let Err(error) = send(&context, &notification).await {
            // A command's own words may be anything.
            tracing::warn!(kind = notification.kind, id = notification.id, "a notification could not be sent");
            complain(context.redactor.redact(&format!("{error:#}")));
        }
    });
}

pub async fn test(context: &Context) -> Result<()> {
    ensure!(context.config.notify.is_set(), "config.toml has no `command` or `url` under [notify]");
    send(context, &Notification { kind: "test", id: String::new(), title: "Mework".into(), news: News::Test }).await
}

pub async fn send(context: &Context, Notification { kind, id, title, news }: &Notification) -> Result<()> {
    let title = words::headline(title, MAX_TITLE_CHARS);
    let state = serde_json::to_value(news)?.as_str().unwrap_or_default().to_owned();
    let fields = [
        ("text", format!("{title}: {}", news.in_words())),
        ("title", title),
        ("state", state),
        ("kind", (*kind).into()),
        ("id", id.clone()),
        ("on", context.surroundings.loan.as_ref().map_or("local".into(), |loan| loan.host.to_string())),
    ];
    let config = &context.config.notify;
    let running = async {
        let Some(command) = &config.command else { return Ok(()) };
        run(context, command, &fields).await.context("its command")
    };
    let posting = async {
        let Some(url) = config.url(context)? else { return Ok(()) };
        post(&url, &fields).await.context("its url")
    };
    let (ran, posted) = tokio::join!(running, posting);
    let machine = context.home.host().map_or("Local".into(), |host| mework_hosts::label(host, &context.caller));
    ran.and(posted).with_context(|| format!("{machine}: [notify] failed"))
}

/// The fields are variables, so that no title is read as a part of a command line.
async fn run(context: &Context, command: &KeyCommand, fields: &[(&str, String)]) -> Result<()> {
    let mut command = keys::command_of(command)?;
    command.envs(&*context.caller.variables);
    command.envs(fields.iter().map(|(name, value)| (format!("MEWORK_{}", name.to_uppercase()), value)));
    keys::output_of(command).await.map(drop)
}

async fn post(url: &str, fields: &[(&str, String)]) -> Result<()> {
    let body: serde_json::Map<_, _> =
        fields.iter().map(|(name, value)| ((*name).into(), value.as_str().into())).collect();
    let client =
        reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(POST_PATIENCE).build()?;
    let mut pauses = PAUSES.into_iter();
    loop {
        let status = client.post(url).json(&body).send().await.map(|response| response.status());
        let may_pass = status.as_ref().map_or_else(|error| !error.is_builder(), |status| status.is_server_error());
        match pauses.next().filter(|_| may_pass) {
            Some(pause) => tokio::time::sleep(pause).await,
            None => {
                // The address may be a secret.
                let status = status.map_err(reqwest::Error::without_url)?;
                ensure!(status.is_success(), "the server answered {status}");
                return Ok(());
            }
        }
    }
}
