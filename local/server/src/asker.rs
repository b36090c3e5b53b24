//! Whoever has sent a request, as its command needs to know them.

use std::sync::Arc;

use anyhow::{Result, ensure};
use mework_config::context::Context;
use mework_hosts::Attendant;
use mework_protocol::{address::Machine, api::Sender, loan::Loan, surroundings::Surroundings};
use mework_remote::peer::CLIENT_VARIABLES;
use mework_runtime::Runtime;

use crate::{client::Socket, page::Session, process::Controller};

pub struct Asker {
    runtime: Arc<Runtime>,
    pub surroundings: Surroundings,
    /// The host whose controller is meant.
    pub on: Option<Machine>,
    confirmed: Option<String>,
    attendant: Option<Arc<dyn Attendant>>,
}

impl Asker {
    pub fn new(
        controller: &Controller,
        session: Option<Session>,
        sender: Sender,
        socket: Option<&Socket>,
    ) -> Result<Self> {
        let engine = &controller.engine;
        let Sender { mut surroundings, mut on, confirmed, .. } = sender;
        let loan = surroundings.loan.take();
        if let Some(session) = session {
            surroundings = controller.sessions.surroundings(&session, surroundings, &engine.home);
            on = session.on().cloned();
        } else if let Some(loan) = loan.filter(|_| engine.runtime.is_on_a_host()) {
            surroundings = this_host_with(loan, &surroundings)?;
        }
        let attendant = socket.map(|socket| socket.client.clone() as Arc<dyn Attendant>);
        let on = on.filter(|host| *host != Machine::Local);
        Ok(Self { runtime: engine.runtime.clone(), surroundings, on, confirmed, attendant })
    }

    /// Only for commands that need it: a broken config.toml must not keep anyone from stopping or reading things.
    pub fn context(&self) -> Result<Context> {
        let mut context = self.runtime.contexts.make(self.surroundings.clone(), self.attendant.clone())?;
        context.confirmed.clone_from(&self.confirmed);
        Ok(context)
    }
}

/// A laptop's own variables would mean nothing here, so this process's stand in for them.
fn this_host_with(loan: Arc<Loan>, sent: &Surroundings) -> Result<Surroundings> {
    let is_a_digest = !loan.set_up.is_empty() && loan.set_up.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(is_a_digest, "the loan does not name a set-up");
    let own = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let own = own.filter(|(name, _)| name != "MEWORK_HOME");
    let of_client = CLIENT_VARIABLES.iter().filter_map(|name| Some(((*name).into(), sent.variable(name)?.into())));
    let variables = own.chain(of_client).collect();
    Ok(Surroundings { variables, folder: std::env::home_dir().unwrap_or_default(), ssh_config: None, loan: Some(loan) })
}
