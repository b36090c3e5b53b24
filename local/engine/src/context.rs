use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use mework_hosts::{Address, Attendant, Caller, Machine};
use serde::{Deserialize, Serialize};

use crate::{Home, WrongCall, config::Config, redactor::Redactor};

/// Set in every process that a model starts.
const CALLER_VARIABLE: &str = "MEWORK_CALLER";

/// What a client sends of its own environment. It may hold keys, so it is never stored or logged.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Surroundings {
    pub variables: BTreeMap<String, String>,
    pub folder: PathBuf,
    pub ssh_config: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Context {
    pub config: Arc<Config>,
    /// For reaching hosts. Its environment has no keys.
    pub caller: Caller,
    /// The question that the user has said yes to.
    pub confirmed: Option<String>,
    pub(crate) surroundings: Arc<Surroundings>,
    pub(crate) home: Home,
    pub(crate) redactor: Arc<Redactor>,
}

impl Context {
    pub(crate) fn new(
        home: &Home,
        redactor: &Arc<Redactor>,
        surroundings: Surroundings,
        attendant: Option<Arc<dyn Attendant>>,
    ) -> Result<Self> {
        let config = Config::load(&home.config_file())?;
        if let Some(file) = surroundings.ssh_config.as_ref().filter(|file| !file.exists()) {
            anyhow::bail!("Local: the ssh_config {} does not exist", file.display());
        }
        let mut variables = surroundings.variables.clone();
        variables.remove(CALLER_VARIABLE);
        for name in config.key_variables() {
            variables.remove(&name);
            if let Some(key) = surroundings.variable(&name) {
                redactor.learn(&name, key);
            }
        }
        let (hosts, ssh_config) = (Arc::new(config.hosts.clone()), surroundings.ssh_config.clone());
        let caller = Caller { variables: Arc::new(variables), ssh_config, hosts, attendant };
        Ok(Self {
            config: Arc::new(config),
            caller,
            confirmed: None,
            surroundings: Arc::new(surroundings),
            home: home.clone(),
            redactor: redactor.clone(),
        })
    }

    /// With the configuration as it is now.
    pub(crate) fn refreshed(&self) -> Result<Self> {
        Self::new(&self.home, &self.redactor, (*self.surroundings).clone(), self.caller.attendant.clone())
    }

    pub fn address(&self, text: &str) -> Result<Address> {
        self.surroundings.address(text)
    }

    /// For a machine that was first reached with `-F`, when the client names no ssh_config now.
    pub(crate) fn caller_or(&self, ssh_config: Option<&PathBuf>) -> Caller {
        Caller { ssh_config: self.caller.ssh_config.clone().or(ssh_config.cloned()), ..self.caller.clone() }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.surroundings.variable(name)
    }
}

impl Surroundings {
    /// For a workspace, which must exist.
    pub fn address(&self, text: &str) -> Result<Address> {
        let address = Address::parse(text, &self.folder).map_err(|error| WrongCall(error.to_string()))?;
        let could_be_a_host = address.machine == Machine::Local && !text.contains(['/', '\\', '~', ':']);
        let folder = self.folder.join(text);
        ensure!(
            !could_be_a_host || folder.exists(),
            "Local: the folder {} does not exist. For a host, write {text}: with a colon",
            folder.display()
        );
        Ok(address)
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// A guard against accidents: a model with a shell can unset the variable.
    pub fn require_user(&self, to: &str) -> Result<()> {
        ensure!(
            self.variable(CALLER_VARIABLE).is_none(),
            "a command that a model started can't {to}; only the user can"
        );
        Ok(())
    }
}
