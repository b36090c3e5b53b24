//! What the sandboxed level means on each of a conversation's machines.

use anyhow::Result;
use futures_util::future::join_all;
use mework_approvals::Machine;
use mework_config::context::Context;
use mework_protocol::{machines::MachineSandbox, workspace::Workspace};
use mework_shared::wire::Platform;

use crate::Runtime;

/// `workspaces` are all of the conversation's, and `key` is that of the machine.
pub fn abilities(platform: &Platform, workspaces: &[Workspace], key: &str) -> Machine {
    let holds_the_home = |workspace: &Workspace| {
        workspace.key == key && (platform.home == workspace.path || platform.home.below(&workspace.path).is_some())
    };
    let sandbox = match platform.sandbox.mechanism {
        None => Err(platform.sandbox.summary.clone()),
        Some(_) if workspaces.iter().any(holds_the_home) => {
            Err("a workspace holds the home folder, whose start-up files a command could change".into())
        }
        Some(_) => Ok(()),
    };
    Machine { confines_to_reading: platform.confines, sandbox }
}

/// It dials nobody.
pub async fn describe(runtime: &Runtime, context: &Context, conversation: &str) -> Result<Vec<MachineSandbox>> {
    let workspaces = runtime.conversations.find(conversation)?.record().workspaces;
    let describe = async |workspace: &Workspace| {
        let host = runtime.hosts.find(&workspace.host, &context.caller_or(workspace.ssh_config.as_ref())).await;
        let summary = match host.ok().and_then(|host| host.platform()) {
            None => "not known until it is connected".into(),
            Some(platform) => match abilities(&platform, &workspaces, &workspace.key).sandbox {
                Ok(()) => platform.sandbox.summary.clone(),
                Err(why) => format!("none, so commands ask at the sandboxed level: {why}"),
            },
        };
        MachineSandbox { machine: workspace.machine.clone(), summary }
    };
    let is_first_there = |(at, own): &(usize, &Workspace)| workspaces[..*at].iter().all(|other| other.key != own.key);
    Ok(join_all(workspaces.iter().enumerate().filter(is_first_there).map(|(_, workspace)| describe(workspace))).await)
}
