//! Sends commands to the controller, and shows the prompts and notices that come back.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result};
use mework_client::{
    client::Client,
    exchange::{self, Received},
    launch::Socket,
};
use mework_config::Config;
use mework_protocol::{
    address::{Address, Machine},
    api::{
        BASE64_OPENING, Failure, Sender, Update, VERSION,
        command::{self, Command},
        references_in,
    },
    home::Home,
    machines::PromptKind,
    surroundings::Surroundings,
    words::WrongCall,
};
use serde::de::DeserializeOwned;

use crate::{
    launch,
    terminal::{self, keyboard},
    view::link::LinkView,
};

#[derive(Clone)]
pub struct Controller {
    client: Client,
    sender: Sender,
}

/// One command in progress, whose notices and prompts reach the terminal.
pub struct Exchange {
    inner: exchange::Exchange,
    link: LinkView,
}

impl Controller {
    pub fn new(home: Home, ssh_config: Option<PathBuf>, on: Option<Machine>) -> Result<Self> {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let ssh_config = ssh_config.filter(|file| !file.as_os_str().is_empty()).map(std::path::absolute).transpose()?;
        // A remote command works just as well from a folder that has been removed.
        let folder = std::env::current_dir()
            .unwrap_or_else(|_| home.data().join("removed-folder"))
            .to_string_lossy()
            .into_owned()
            .into();
        let sender = Sender {
            api_version: Some(VERSION),
            surroundings: Surroundings { variables: variables.collect(), folder, ssh_config, loan: None },
            can_ask: terminal::is_attended(),
            confirmed: None,
            image_references: true,
            on,
        };
        Ok(Self { client: Client::new(home, launch::controller_command), sender })
    }

    pub fn home(&self) -> &Home {
        self.client.home()
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn sender(&self) -> &Sender {
        &self.sender
    }

    pub fn with_sender(&self, sender: Sender) -> Self {
        Self { client: self.client.clone(), sender }
    }

    pub fn with_ssh_config(&self, ssh_config: Option<PathBuf>) -> Self {
        let mut controller = self.clone();
        controller.sender.surroundings.ssh_config = ssh_config;
        controller
    }

    /// For when the terminal, if there is one, is another program's.
    pub fn never_asking(&self) -> Self {
        let mut controller = self.clone();
        controller.sender.can_ask = false;
        controller
    }

    /// For JSON that is printed. Other answers have a reference in place of each stored image.
    pub fn with_whole_images(&self) -> Self {
        let mut controller = self.clone();
        controller.sender.image_references = false;
        controller
    }

    pub fn require_user(&self, to: &str) -> Result<()> {
        self.sender.surroundings.require_user(to)
    }

    /// For a program that this one starts.
    pub fn variables_without_keys(&self) -> BTreeMap<String, String> {
        let (keys, mut variables) = (
            Config::load(&self.home().config_file()).unwrap_or_default().key_variables(),
            self.sender.surroundings.variables.clone(),
        );
        variables.retain(|name, _| !keys.contains(name));
        variables
    }

    pub fn workspace(&self, text: &str) -> Result<Address> {
        self.sender.surroundings.address(text)
    }

    /// For a path that need not exist.
    pub fn address(&self, text: &str) -> Result<Address> {
        Ok(Address::parse(text, &self.sender.surroundings.folder).map_err(|error| WrongCall(error.to_string()))?)
    }

    pub async fn call<C: Command>(&self, command: C) -> Result<C::Answer> {
        self.begin(command).await?.finish().await
    }

    /// The host that `--on` names.
    pub fn on(&self) -> Option<&Machine> {
        self.sender.on.as_ref()
    }

    /// For a command that may ask first.
    pub async fn call_confirmed<C: Command>(&self, command: C, yes: bool) -> Result<C::Answer> {
        self.confirming(yes, async |controller| controller.call(command.clone()).await).await
    }

    pub async fn confirming<T>(&self, yes: bool, attempt: impl AsyncFn(&Self) -> Result<T>) -> Result<T> {
        let mut controller = self.clone();
        loop {
            let result = attempt(&controller).await;
            let failure = result.as_ref().err().and_then(|error| error.downcast_ref::<Failure>());
            let Some(question) = failure.and_then(|failure| Some(failure.unconfirmed.clone()?.question)) else {
                return result;
            };
            keyboard::confirm(&question, yes).await?;
            controller.sender.confirmed = Some(question);
        }
    }

    /// Prints the answer as it comes, however large. Only one of its images is in memory at a time.
    pub async fn print(&self, command: impl Command) -> Result<()> {
        let answer = self.begin(command).await?.answer().await?;
        let mut printed = 0;
        for found in references_in(&answer) {
            match self.call(command::Image { reference: found.reference.into() }).await {
                Ok(image) => {
                    let before = &answer[printed..found.place.start];
                    terminal::print(
                        &[before, BASE64_OPENING, image.base64().context("the image is not whole")?].concat(),
                    )?;
                    printed = found.place.end;
                }
                // The reference stays, so that the rest can still be read.
                Err(error) if error.is::<Failure>() => terminal::warn(error),
                Err(error) => return Err(error),
            }
        }
        Ok(terminal::print_line(&answer[printed..])?)
    }

    pub async fn begin(&self, command: impl Command) -> Result<Exchange> {
        Ok(Exchange { inner: self.client.begin(&self.sender, &command).await?, link: LinkView::default() })
    }

    pub async fn is_running(&self) -> bool {
        self.client.is_running().await
    }

    /// Whether there was a controller, and it has now exited.
    pub async fn shut_down(&self, only_if_idle: bool) -> Result<bool> {
        self.client.shut_down(only_if_idle).await
    }

    pub async fn replace_if_older(&self) -> Result<()> {
        if !self.client.replace_if_older().await? {
            terminal::warn("an older controller is busy, so it is still in use; `mework shutdown` replaces it now");
        }
        Ok(())
    }
}

impl Exchange {
    /// Safe to cancel. A failure becomes an error.
    pub async fn next(&mut self) -> Result<Update> {
        self.inner.next().await
    }

    pub fn socket(&mut self) -> &mut Socket {
        self.inner.socket()
    }

    pub fn into_socket(self) -> Socket {
        self.inner.into_socket()
    }

    /// Shows a notice or answers a prompt. Any other update is handed back.
    pub async fn attend(&mut self, update: Update) -> Result<Option<Update>> {
        match update {
            Update::Notice(notice) => self.link.show(&notice),
            Update::Queued(_) => terminal::note("A turn is running, so the message is queued. Ctrl-C leaves it there."),
            Update::Prompt(prompt) => {
                self.link.clear();
                let text = format!("{}: {}", prompt.machine, prompt.text);
                let answer = keyboard::ask_line(&text, prompt.kind != PromptKind::Secret).await?;
                self.inner.answer_prompt(answer).await?;
            }
            other => {
                self.link.clear();
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    pub async fn next_for_caller(&mut self) -> Result<Update> {
        loop {
            let update = self.next().await?;
            if let Some(update) = self.attend(update).await? {
                return Ok(update);
            }
        }
    }

    async fn answer(&mut self) -> Result<String> {
        loop {
            match self.inner.next_or_answer().await? {
                Received::Answer(answer) => {
                    self.link.clear();
                    return Ok(answer);
                }
                Received::Update(update) => drop(self.attend(update).await?),
            }
        }
    }

    async fn finish<T: DeserializeOwned>(mut self) -> Result<T> {
        let answer = self.answer().await?;
        self.inner.read(&answer)
    }
}
