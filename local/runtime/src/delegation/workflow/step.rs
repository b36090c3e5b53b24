//! One step of a workflow: a subagent, and perhaps a worktree for it.

use anyhow::{Context as _, Result, ensure};
use mework_conversation::{tasks::END_PATIENCE, written::MAX_MESSAGE_BYTES};
use mework_hosts::{Host, calls};
use mework_protocol::{ids::ConversationId, view::StepView, words, workspace::Workspace};
use mework_shared::wire::WORKTREE_BRANCHES;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Workflow;
use crate::{
    delegation::{
        attend::{self, SubagentEnd},
        child::{self, Assignment, Placement},
        schema,
    },
    journal::Step,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    agent_type: Option<String>,
    schema: Option<Map<String, Value>>,
    isolation: Option<Isolation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Isolation {
    Worktree,
}

/// A call of `agent`.
pub struct Asked {
    pub number: u32,
    pub prompt: String,
    pub options: Value,
}

pub struct Ended {
    pub asked: Asked,
    /// `None` if it never had a subagent.
    pub conversation: Option<ConversationId>,
    pub ending: SubagentEnd,
    pub kept: Option<String>,
}

impl Asked {
    pub fn digest(&self) -> String {
        mework_formats::digest(&format!("{} {}", self.options, self.prompt))
    }

    pub fn view(&self, conversation: Option<ConversationId>, status: &str) -> StepView {
        StepView { number: self.number, title: words::headline(&self.prompt, 100), conversation, status: status.into() }
    }
}

impl Workflow<'_> {
    /// `begun` is the subagent that it had before a restart.
    pub async fn perform(&self, asked: Asked, begun: Option<ConversationId>) -> Ended {
        let mut ended = Ended { asked, conversation: begun, ending: SubagentEnd::Stopped, kept: None };
        let _place = self.stop.run_until_cancelled(self.pool.acquire()).await;
        if let Err(error) = self.carry_out(&mut ended).await {
            ended.ending = SubagentEnd::Failed(format!("{error:#}"));
        }
        ended
    }

    async fn carry_out(&self, ended: &mut Ended) -> Result<()> {
        let options: Options =
            serde_path_to_error::deserialize(&ended.asked.options).context("the options of agent()")?;
        let (number, is_isolated) = (ended.asked.number, options.isolation.is_some());
        let id = match ended.conversation {
            Some(id) => id,
            None if self.stop.is_cancelled() => return Ok(()),
            None => match self.stop.run_until_cancelled(self.begin(&ended.asked, options)).await {
                Some(id) => *ended.conversation.insert(id?),
                None if is_isolated => return self.leave_worktree(number).await.map(drop),
                None => return Ok(()),
            },
        };
        self.alter(|task| task.show_step(ended.asked.view(Some(id), "running")))?;
        ended.ending = attend::attend_subagent(self.runtime, self.parent, id, self.starter, &self.stop).await;
        if is_isolated {
            ended.kept = self.leave_worktree(number).await?;
        }
        if let (SubagentEnd::Done(Value::String(text)), Some(kept)) = (&mut ended.ending, &ended.kept) {
            *text += &format!("\n\n[Its changes are in {kept}.]");
        }
        Ok(())
    }

    async fn begin(&self, asked: &Asked, options: Options) -> Result<ConversationId> {
        ensure!(!asked.prompt.trim().is_empty(), "the prompt is empty");
        ensure!(asked.prompt.len() <= MAX_MESSAGE_BYTES, "the prompt is over {} MiB", MAX_MESSAGE_BYTES >> 20);
        ensure!(self.starter.budget_left().is_none_or(|left| left > 0.0), "the budget is spent");
        options.schema.iter().try_for_each(schema::check).map_err(anyhow::Error::msg)?;
        let assignment = Assignment {
            name: format!("{} step {}", self.task.address(), asked.number),
            prompt: asked.prompt.clone(),
            role: options.agent_type,
            has_history: false,
            schema: options.schema,
        };
        let context = &self.starter.context;
        let role =
            assignment.find_role(self.runtime, context, self.parent, None, true).await.map_err(anyhow::Error::msg)?;
        let worktree = match options.isolation {
            Some(Isolation::Worktree) => Some(self.add_worktree(asked.number).await?),
            None => None,
        };
        let placement = Placement { task: self.task.number, is_step: true, worktree };
        let child = assignment.draw_up(&self.runtime.tools, role.as_ref(), &self.parent.state(), placement);
        child::store_child(&self.runtime.store, &child)?;
        let conversation = Some(child.record.id);
        self.parent.save_unless_paused(&Step {
            run: self.task.job,
            number: asked.number,
            digest: asked.digest(),
            conversation,
            end: None,
        })?;
        Ok(child.record.id)
    }

    /// Calls to it wait while its link is down.
    async fn repository(&self, step: u32) -> Result<(Workspace, Host, String)> {
        let workspace = self.parent.record().workspaces.swap_remove(self.task.workspace);
        let caller = self.starter.context.caller_or(workspace.ssh_config.as_ref());
        let host = self.runtime.hosts.find(&workspace.host, &caller).await?;
        Ok((workspace, host, format!("{}-{step}", self.task.job)))
    }

    async fn add_worktree(&self, step: u32) -> Result<Workspace> {
        ensure!(!self.parent.record().settings.plan, "Plan mode is on, and a worktree would change the repository");
        let (workspace, host, name) = self.repository(step).await?;
        let path = host.work(calls::add_worktree(workspace.path.clone(), name)).await?;
        Ok(Workspace { worktree_of: Some(workspace.original().clone()), worktree: None, path, ..workspace })
    }

    /// Says where the work is, if it holds any.
    async fn leave_worktree(&self, step: u32) -> Result<Option<String>> {
        let (workspace, host, name) = self.repository(step).await?;
        let branch = format!("{WORKTREE_BRANCHES}{name}");
        let given_up = async {
            self.stop.cancelled().await;
            tokio::time::sleep(END_PATIENCE).await;
        };
        let outcome = tokio::select! {
            outcome = host.work(calls::drop_worktree_if_unused(workspace.path, name)) => outcome.ok(),
            () = given_up => None,
        };
        Ok(match outcome {
            Some(None) => None,
            Some(Some(path)) => Some(format!("the worktree {path} on {}, branch {branch}", workspace.machine)),
            None => Some(format!("the worktree of the branch {branch} on {}", workspace.machine)),
        })
    }
}
