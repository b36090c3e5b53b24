use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use mework_hosts::{Attendant, Caller};
use mework_protocol::{
    address::Address,
    home::Home,
    surroundings::{CALLER_VARIABLE, Surroundings},
};

use crate::{config::Config, redactor::Redactor};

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
