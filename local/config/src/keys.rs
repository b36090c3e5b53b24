//! Where API keys come from. They are fetched for each turn and kept only in memory.

use std::{
    fmt,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use mework_protocol::{problem::Problem, providers::KeyCommand, words};

use crate::{context::Context, process_group};

/// A password manager may wait for a fingerprint.
const COMMAND_PATIENCE: Duration = Duration::from_secs(60);

pub enum KeySource {
    Variable(String),
    Command(KeyCommand),
    Keyring,
    None,
}

impl KeySource {
    pub fn first_of(
        variable: &Option<String>,
        command: &Option<KeyCommand>,
        keyring: Option<bool>,
        usual_variable: Option<&str>,
    ) -> Self {
        match (variable, command, keyring) {
            (Some(name), ..) => Self::Variable(name.clone()),
            (_, Some(command), _) => Self::Command(command.clone()),
            (.., Some(true)) => Self::Keyring,
            _ => usual_variable.map_or(Self::None, |name| Self::Variable(name.into())),
        }
    }

    pub fn is_ready(&self, context: &Context) -> bool {
        !matches!(self, Self::Variable(name) if context.variable(name).is_none())
    }

    pub fn check(&self, provider: &str, context: &Context) -> Result<()> {
        if context.surroundings.loan.is_some() {
            ensure!(
                self.is_ready(context),
                "the machine that you are at has lent no key for {provider}; set one there, or repair its key command"
            );
        }
        ensure!(self.is_ready(context), Problem::NoKey { provider: provider.into(), place: self.to_string() });
        Ok(())
    }

    pub async fn fetch(&self, provider: &str, context: &Context) -> Result<Option<String>> {
        self.check(provider, context)?;
        let key = match self {
            Self::Variable(name) => context.variable(name).map(str::to_owned),
            Self::Command(command) => {
                // Its message may quote what the command printed.
                let key =
                    run(command, context).await.inspect_err(|_| tracing::warn!(provider, "api_key_command failed"));
                Some(key.with_context(|| format!("api_key_command of {provider}"))?)
            }
            Self::Keyring => Some(in_keyring(provider, |entry| entry.get_password()).await?),
            Self::None => None,
        };
        if let Some(key) = &key {
            context.redactor.learn(provider, key);
        }
        Ok(key)
    }

    /// Fetches it only if the redactor has never seen it, since that may ask the user for a fingerprint.
    pub async fn show_to_redactor(&self, provider: &str, context: &Context) -> Result<()> {
        if matches!(self, Self::Command(_) | Self::Keyring) && !context.redactor.knows_a_key_of(provider) {
            self.fetch(provider, context).await?;
        }
        Ok(())
    }
}

impl fmt::Display for KeySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "${name}"),
            Self::Command(_) => f.write_str("api_key_command"),
            Self::Keyring => f.write_str("keyring"),
            Self::None => f.write_str("none"),
        }
    }
}

/// With an empty environment.
pub fn command_of(command: &KeyCommand) -> Result<Command> {
    let words = match command {
        KeyCommand::Line(line) if cfg!(windows) => {
            ["powershell", "-NoProfile", "-Command", line].map(str::to_owned).into()
        }
        KeyCommand::Line(line) => ["/bin/sh", "-c", line].map(str::to_owned).into(),
        KeyCommand::Words(words) => words.clone(),
    };
    let (program, arguments) = words.split_first().context("it is empty")?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear();
    Ok(command)
}

async fn run(command: &KeyCommand, context: &Context) -> Result<String> {
    let mut command = command_of(command)?;
    command.envs(&context.surroundings.variables);
    // `pass` prints the secret first, and notes after it.
    let printed = output_of(command).await?;
    Ok(printed.lines().map(str::trim).find(|line| !line.is_empty()).context("it printed nothing")?.into())
}

pub async fn output_of(command: Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let mut command = tokio::process::Command::from(command);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = tokio::time::timeout(COMMAND_PATIENCE, process_group::output(command)).await;
    let output = output.map_err(|_| anyhow!("it took over a minute"))?;
    let output = output.with_context(|| format!("can't run {program}"))?;
    if !output.status.success() {
        let said = words::headline(&String::from_utf8_lossy(&output.stderr), 300);
        ensure!(!said.is_empty(), "it failed ({}), and did not say why", output.status);
        bail!("it failed ({}): {said}", output.status);
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// For a secret that is no provider's key. `None` if the keyring has none of that name.
pub async fn read_secret(name: &str) -> Result<Option<Vec<u8>>> {
    with_entry(name, |entry| match entry.get_secret() {
        Err(keyring::Error::NoEntry) => Ok(None),
        secret => secret.map(Some),
    })
    .await?
    .map_err(keyring_failure)
}

/// `None` removes it.
pub async fn write_secret(name: &str, secret: Option<Vec<u8>>) -> Result<()> {
    with_entry(name, move |entry| match secret {
        Some(secret) => entry.set_secret(&secret),
        None => entry.delete_credential(),
    })
    .await?
    .map_err(keyring_failure)
}

fn keyring_failure(error: keyring::Error) -> anyhow::Error {
    match error {
        keyring::Error::NoDefaultStore => anyhow!("this machine has no keyring"),
        error => anyhow!("the keyring failed: {error}"),
    }
}

async fn with_entry<T: Send + 'static>(
    name: &str,
    action: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<keyring::Result<T>> {
    let name = name.to_owned();
    Ok(tokio::task::spawn_blocking(move || action(keyring::Entry::new("mework", &name)?)).await?)
}

pub async fn in_keyring<T: Send + 'static>(
    provider: &str,
    action: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<T> {
    with_entry(provider, action).await?.map_err(|error| match error {
        keyring::Error::NoEntry => Problem::NoKeyInKeyring { provider: provider.into() }.into(),
        keyring::Error::NoDefaultStore => Problem::NoKeyring { provider: provider.into() }.into(),
        error => anyhow!("the keyring failed for {provider}: {error}"),
    })
}
