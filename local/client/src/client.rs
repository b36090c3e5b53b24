//! Sends commands to one home's controller.

use anyhow::Result;
use mework_protocol::{
    api::{
        Sender,
        command::{Command, Shutdown},
    },
    endpoint::{Build, Endpoint},
    home::Home,
};

use crate::{
    exchange::{ControllerGone, Exchange, Received},
    launch::{self, Launcher},
};

#[derive(Clone)]
pub struct Client {
    home: Home,
    launcher: Launcher,
}

impl Client {
    pub fn new(home: Home, launcher: Launcher) -> Self {
        Self { home, launcher }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub async fn is_running(&self) -> bool {
        launch::running(&self.home).await.is_some()
    }

    pub async fn start_unless_running(&self) -> Result<()> {
        launch::running_or_started(&self.home, self.launcher).await.map(drop)
    }

    /// It starts a controller if none is running.
    pub async fn begin(&self, sender: &Sender, command: &impl Command) -> Result<Exchange> {
        let connection = launch::running_or_started(&self.home, self.launcher).await?;
        Exchange::begin(connection, &sender.request(command)).await
    }

    /// `None` if no controller is running.
    pub async fn begin_if_running(&self, sender: &Sender, command: &impl Command) -> Result<Option<Exchange>> {
        let Some(connection) = launch::running(&self.home).await else { return Ok(None) };
        Exchange::begin(connection, &sender.request(command)).await.map(Some)
    }

    /// Whether there was a controller, and it has now exited.
    pub async fn shut_down(&self, only_if_idle: bool) -> Result<bool> {
        let begun = self.begin_if_running(&Sender::default(), &Shutdown { only_if_idle }).await?;
        let Some(mut exchange) = begun else { return Ok(false) };
        let exits = loop {
            match exchange.next_or_answer().await {
                Ok(Received::Answer(answer)) => break exchange.read(&answer)?,
                Ok(Received::Update(_)) => {}
                Err(error) if error.is::<ControllerGone>() => break true,
                Err(error) => return Err(error),
            }
        };
        // The controller waits a moment for its clients to leave.
        drop(exchange);
        if exits {
            launch::wait_for_exit(&self.home).await?;
        }
        Ok(exits)
    }

    /// Stops a controller that is older than this program, unless it is busy. False if one is left.
    pub async fn replace_if_older(&self) -> Result<bool> {
        let is_older = || Endpoint::read(&self.home).is_some_and(|running| running.build < Build::own());
        if !is_older() || self.shut_down(true).await? {
            return Ok(true);
        }
        Ok(!self.is_running().await || !is_older())
    }
}
