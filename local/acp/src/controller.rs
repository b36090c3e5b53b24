//! Sends commands to the controller. Nobody can type a password here, so a login that needs one fails with advice.

use anyhow::Result;
use mework_client::{
    client::Client,
    exchange::{Exchange, Received},
};
use mework_protocol::api::{Sender, command::Command};

#[derive(Clone)]
pub struct Controller {
    client: Client,
    sender: Sender,
}

impl Controller {
    pub fn new(client: Client, sender: Sender) -> Self {
        Self { client, sender }
    }

    pub fn sender(&self) -> &Sender {
        &self.sender
    }

    /// For a command that has asked first.
    pub fn having_confirmed(&self, question: String) -> Self {
        Self { client: self.client.clone(), sender: Sender { confirmed: Some(question), ..self.sender.clone() } }
    }

    pub async fn begin(&self, command: &(impl Command + Sync)) -> Result<Exchange> {
        self.client.begin(&self.sender, command).await
    }

    pub async fn begin_if_running(&self, command: &(impl Command + Sync)) -> Result<Option<Exchange>> {
        self.client.begin_if_running(&self.sender, command).await
    }

    pub async fn call<C: Command + Send + Sync>(&self, command: C) -> Result<C::Answer> {
        let mut exchange = self.begin(&command).await?;
        loop {
            if let Received::Answer(answer) = exchange.next_or_answer().await? {
                return exchange.read(&answer);
            }
        }
    }
}
