//! The `preview_*` tools that act on a dev server that has been started.

use mework_browser::{Action, Seen};
use mework_conversation::{prompts, tasks::BackgroundTask};
use mework_models::Image;
use mework_protocol::timeline::CallResult;

use super::{
    LogFilter, PreviewAction,
    dev_server::{log_of, start_dev_server, visit},
};
use crate::{
    tools::tasks,
    turn::call::{Halt, Running, tool::action::Action as _},
};

pub async fn use_preview(running: &Running<'_>, action: &PreviewAction) -> Result<CallResult, Halt> {
    let (server, on_page) = match action {
        PreviewAction::Start(name) => return start_dev_server(running, name).await,
        PreviewAction::List => return Ok(CallResult::ok(list_dev_servers(running))),
        PreviewAction::Stop(server) => {
            let task = find_dev_server(running, Some(server))?;
            approve_for(running, &task, task.summary()).await?;
            return Ok(CallResult::ok(tasks::run::stop(running, task).await?.lines().next().unwrap_or_default()));
        }
        PreviewAction::Logs { server, filter } => {
            return Ok(CallResult::ok(log_of(running, &find_dev_server(running, server.as_ref())?, filter).await?));
        }
        PreviewAction::Page { server, action } => (server, action.clone()),
        PreviewAction::Upload { server, image, selector, name } => {
            (server, upload(running, *image, selector, name.as_ref())?)
        }
    };
    let task = find_dev_server(running, server.as_ref())?;
    if task.result.is_some() {
        let log = log_of(running, &task, &LogFilter::END).await?;
        return Err(Halt::told(format!(
            "{} on {} is no longer running. The end of its log:\n{log}",
            task.address(),
            task.machine
        )));
    }
    if !matches!(running.parsed.tool.access, mework_approvals::Access::Free) {
        let url = task.server.as_ref().map_or("", |server| &server.url);
        let subject = if action.summary().is_empty() { url.into() } else { action.summary() };
        approve_for(running, &task, subject).await?;
    }
    let Some(Seen { text, jpeg }) = visit(running, &task, Some(&on_page)).await? else { return Ok(CallResult::ok("")) };
    let mut result = CallResult::ok(prompts::untrusted(&text));
    if let Some(jpeg) = jpeg {
        result.content.text.insert_str(0, &format!("[Image #{}] ", running.turn.conversation().state().next_image()));
        result.content.images.push(Image::Whole { media_type: "image/jpeg".into(), base64: jpeg.into() });
    }
    Ok(result)
}

async fn approve_for(running: &Running<'_>, task: &BackgroundTask, subject: String) -> Result<(), Halt> {
    let host = running.unless_stopped(running.turn.setup().host(task.workspace)).await?;
    let mut details = running.details(subject);
    details.folder = running.turn.setup().workspaces[task.workspace].path.clone();
    running.approve(Some(host), running.parsed.tool.access, details).await
}

/// By its address or its name. By default the latest that is running, or else the latest.
fn find_dev_server(running: &Running<'_>, wanted: Option<&String>) -> Result<BackgroundTask, Halt> {
    let state = running.turn.conversation().state();
    let is_named = |task: &BackgroundTask| {
        wanted.is_none_or(|wanted| task.address() == *wanted || task.name == wanted.to_lowercase())
    };
    let named = state.tasks().iter().filter(|task| task.server.is_some() && is_named(task));
    named.max_by_key(|task| (task.result.is_none(), task.number)).cloned().ok_or_else(|| match wanted {
        Some(wanted) => {
            Halt::told(format!("There is no dev server {wanted:?}. preview_list shows those that there are."))
        }
        None => Halt::told("No dev server has been started. Call preview_start first."),
    })
}

fn list_dev_servers(running: &Running<'_>) -> String {
    let line = |task: &BackgroundTask| {
        Some(format!("{} at {}: {}", task.address(), task.server.as_ref()?.url, task.summary()))
    };
    let lines: Vec<String> = running.turn.conversation().state().running_tasks().filter_map(line).collect();
    if lines.is_empty() { "No dev server is running.".into() } else { lines.join("\n") }
}

fn upload(running: &Running<'_>, number: usize, selector: &str, name: Option<&String>) -> Result<Action, Halt> {
    let image = running.turn.conversation().state().image(number);
    let image = image.ok_or_else(|| Halt::told(format!("This conversation has no [Image #{number}].")))?;
    let image = running.turn.runtime().store.whole(&image).map_err(|error| Halt::told(format!("{error:#}")))?;
    let media_type = image.media_type().to_owned();
    let name = name.cloned().unwrap_or_else(|| format!("image-{number}.{}", media_type.trim_start_matches("image/")));
    Ok(Action::Upload {
        selector: selector.into(),
        name,
        media_type,
        base64: image.base64().unwrap_or_default().into(),
    })
}
