//! File calls. Only the host knows where a path really leads, so a request says which places need no card. If the
//! path is elsewhere, the host says where, the user is asked, and the request goes again with that one path granted.

use futures_util::future::OptionFuture;
use mework_approvals::{Access, Verdict};
use mework_hosts::{
    Host, Machine,
    calls::{self, Looked, Scoped},
};
use mework_shared::{
    HostPath,
    wire::{Change, ChangeKind, Changed, Guard, Look, LookKind, Place, Request, Scope, Stamp},
};

use super::{
    approval::Details,
    call::{Halt, Running, after_sending},
};
use crate::{CallResult, phased::phase::PLAN, tools::results};

impl Running<'_> {
    pub async fn look(&self, look: &Look) -> Result<CallResult, Halt> {
        let host = self.host().await?;
        let mut scope = self.scope(host, Access::Read)?;
        let looking = async {
            loop {
                match self.unless_stopped(self.send(host, calls::look(scope.clone(), look.clone()))).await? {
                    Scoped::NeedsApproval(request) => self.grant(host, &mut scope, Access::Read, request).await?,
                    Scoped::Done(looked) => return Ok::<_, Halt>(looked),
                }
            }
        };
        let is_a_read = matches!(look.kind, LookKind::Read { .. });
        let (looked, nested) =
            tokio::join!(looking, OptionFuture::from(is_a_read.then(|| self.instructions_above(&look.path))));
        let looked = looked?;
        if let Looked::Content(stamp, _) = &looked {
            self.saw(&look.path, stamp);
            self.bring_in_instructions(&stamp.path, &nested.unwrap_or_default())?;
        }
        let next_image = || self.turn.conversation.state().next_image();
        Ok(results::of_look(look, looked, next_image).await)
    }

    pub async fn change(&self, path: &HostPath, kind: &ChangeKind) -> Result<CallResult, Halt> {
        let host = self.host().await?;
        let mut scope = self.scope(host, Access::Write)?;
        loop {
            let only_file = self.turn.duty().and_then(|duty| duty.only_file());
            let seen = self.turn.conversation.state().seen_as(&self.workspace.key, path);
            // A plan that was sent back is in the first message.
            let seen = (only_file != Some(PLAN)).then_some(seen);
            let guard = match only_file {
                Some(name) => Guard::Artifact(name.into()),
                None if self.is_planning() => self.plan_guard(),
                None => self.undo_guard()?,
            };
            let ticket = self.take_ticket(host).await?;
            let work =
                calls::change(ticket, scope.clone(), Change { path: path.clone(), kind: kind.clone(), seen, guard });
            let Some(outcome) = self.turn.stop.run_until_cancelled(self.send(host, work)).await else {
                return self.recall(host, ticket, crate::prompts::NOT_RUN_STOPPED).await;
            };
            match outcome.map_err(after_sending)? {
                Scoped::Done(changed) => return self.changed(path, changed),
                Scoped::NeedsApproval(request) => {
                    self.note_ticket(None)?;
                    host.release(ticket.id);
                    self.grant(host, &mut scope, Access::Write, request).await?;
                }
            }
        }
    }

    pub fn changed(&self, path: &HostPath, changed: Changed) -> Result<CallResult, Halt> {
        self.saw(path, &changed.stamp);
        self.turn.note_written(&changed.stamp.path)?;
        Ok(results::of_change(path, changed))
    }

    fn saw(&self, named: &HostPath, stamp: &Stamp) {
        self.turn.conversation.state().saw(&self.workspace, named, stamp);
    }

    fn scope(&self, host: &Host, access: fn(Place) -> Access<'static>) -> Result<Scope, Halt> {
        let workspace = &self.workspace;
        let mut scope =
            self.turn.engine.scope(workspace.host == Machine::Local, workspace.path.clone(), self.turn.spill());
        scope.other_roots = self
            .turn
            .setup
            .workspaces
            .iter()
            .filter(|other| other.key == workspace.key)
            .map(|other| other.path.clone())
            .collect();
        scope.skill_roots = self.turn.skill_roots(&workspace.machine);
        for place in [Place::Inside, Place::Protected, Place::Outside] {
            scope.allowed.extend((self.judge(Some(host), access(place))? == Verdict::Run).then_some(place));
        }
        Ok(scope)
    }

    async fn grant(
        &self,
        host: &Host,
        scope: &mut Scope,
        access: fn(Place) -> Access<'static>,
        request: Request,
    ) -> Result<(), Halt> {
        if scope.granted.is_some() {
            return Err(Halt::told("Not run: the path led somewhere else after it was approved."));
        }
        let details =
            Details { folder: self.workspace.path.clone(), subject: request.path.to_string(), diff: request.diff };
        self.approve(Some(host), access(request.place), details).await?;
        scope.granted = Some(request.path);
        Ok(())
    }
}
