//! What the page's editor asks of language servers. They are the ones that the conversation's model uses.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use mework_approvals::{Access, Call, Judgement};
use mework_catalog::{level, selected};
use mework_config::context::Context;
use mework_conversation::Conversation;
use mework_lsp::{Relation, Server};
use mework_protocol::{
    address::Machine,
    files::{CodePlace, FileCheck, Position},
    workspace::Workspace,
};
use mework_shared::{
    HostPath,
    wire::{Place, Scope},
};

use crate::{
    Runtime,
    turn::{
        call::{
            rules,
            site::{Site, joined},
        },
        setup::sandbox_settings,
    },
};

pub struct File<'a> {
    runtime: &'a Runtime,
    conversation: Arc<Conversation>,
    /// With its position. A file outside every workspace, such as a library's, goes by its machine's first.
    workspace: Option<(usize, Workspace)>,
    path: HostPath,
}

impl<'a> File<'a> {
    pub fn find(runtime: &'a Runtime, conversation: &str, host: &Machine, path: HostPath) -> Result<Self> {
        let conversation = runtime.conversations.find(conversation)?;
        let here =
            conversation.record().workspaces.into_iter().enumerate().filter(|(_, workspace)| workspace.host == *host);
        let workspace = here.min_by_key(|(_, workspace)| path.below(&workspace.path).map_or(usize::MAX, str::len));
        Ok(Self { runtime, conversation, workspace, path })
    }

    pub async fn check(&self, context: &Context, start: bool) -> Result<FileCheck> {
        let Some((at, workspace)) = &self.workspace else { return Ok(FileCheck::default()) };
        let server = match self.running_server() {
            Some(server) => server,
            None => match self.declared_server(context, *at, start).await? {
                Ok(server) => server,
                Err(name) => return Ok(FileCheck { server: name, ..FileCheck::default() }),
            },
        };
        let (path, _) = server.open(&self.scope(workspace), &self.path).await?;
        let (problems, _) = server.problems_of(&path, None).await?;
        let name = server.launch().declared.name.clone();
        Ok(FileCheck { server: Some(name), is_running: true, is_indexing: server.is_indexing(), problems })
    }

    pub async fn definition_at(&self, position: Position) -> Result<Option<CodePlace>> {
        let (server, (_, workspace)) = self
            .running_server()
            .zip(self.workspace.as_ref())
            .context("no language server is running for this file")?;
        let (path, _) = server.open(&self.scope(workspace), &self.path).await?;
        Ok(server.related(Relation::Definition, &path, position).await?.into_iter().next().map(|found| found.place))
    }

    fn running_server(&self) -> Option<Arc<Server>> {
        let (_, workspace) = self.workspace.as_ref()?;
        self.runtime
            .language_servers
            .running_in(&workspace.key, &workspace.path)
            .into_iter()
            .find(|server| server.takes(&self.path))
    }

    fn scope(&self, workspace: &Workspace) -> Scope {
        let scope = self.runtime.machines.scope(
            workspace.host == Machine::Local,
            workspace.path.clone(),
            self.conversation.id.0,
        );
        Scope { allowed: vec![Place::Inside, Place::Protected, Place::Outside], ..scope }
    }

    /// The user's click stands for the card. The inner error has the name of a server that was not to be started.
    async fn declared_server(
        &self,
        context: &Context,
        at: usize,
        start: bool,
    ) -> Result<Result<Arc<Server>, Option<String>>> {
        let runtime = self.runtime;
        let record = self.conversation.record();
        let workspace = &record.workspaces[at];
        let levels = level::levels_of(&runtime.machines, context, &record.workspaces).await;
        let mut panel = record.settings.panel.clone();
        // Only a start needs the rest, to keep the server from changing their scripts.
        if !start {
            panel.skills.clear();
            panel.mcp.clear();
            panel.hooks.clear();
        }
        let selected =
            selected::load(&runtime.catalog, context, &self.conversation, &panel, levels, Vec::new()).await?;
        let declared = match selected.language_server_for(at, &self.path) {
            Ok(declared) if start => declared.for_workspace(workspace.path.as_str()),
            Err(why) if start => bail!(why),
            other => return Ok(Err(other.ok().map(|declared| declared.name))),
        };
        context.surroundings.require_user("start a language server")?;
        let host = runtime.machines.reach(context, workspace).await?;
        let sandbox_settings = &sandbox_settings(runtime, context, &record.workspaces).await;
        let site =
            Site { runtime, context, workspaces: &record.workspaces, workspace, selected: &selected, sandbox_settings };
        let mut policy = rules::policy(runtime, context, &record)?;
        policy.machine = site.abilities_of(&host);
        let analysis = site.analyse("sh", &joined(&declared.program, &declared.arguments), &workspace.path);
        let call = Call {
            tool: "lsp",
            access: Access::Shell(&analysis),
            machine: host.key(),
            workspace: workspace.original().as_str(),
        };
        match policy.judge(call) {
            Judgement::Deny(rule) => bail!("the rule {rule} denies {}", declared.name),
            judgement => {
                let launch = site.launch(&policy, &host, declared, judgement.reach(), self.conversation.id.0);
                Ok(Ok(runtime.language_servers.start(launch)))
            }
        }
    }
}
