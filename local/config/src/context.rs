//! What a request brings: its client's surroundings, and the configuration as it is on disk at that moment.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context as _, Result, anyhow, ensure};
use mework_hosts::{
    Attendant, Caller,
    names::{Meaning, Names},
};
use mework_protocol::{
    address::Address,
    confirmation::{Concern, Unconfirmed},
    home::Home,
    surroundings::{CALLER_VARIABLE, Surroundings},
};

use crate::{Approvals, Config, redactor::Redactor};

#[derive(Clone)]
pub struct Context {
    pub config: Arc<Config>,
    /// For reaching hosts. Its environment has no keys.
    pub caller: Caller,
    /// The question that the user has said yes to.
    pub confirmed: Option<String>,
    pub surroundings: Arc<Surroundings>,
    pub home: Home,
    pub redactor: Arc<Redactor>,
    check_rules: RuleCheck,
}

/// Says what is wrong with `[approvals]`. That depends on which tools there are, which is not known here.
pub type RuleCheck = Arc<dyn Fn(&Approvals) -> Result<(), String> + Send + Sync>;

/// Makes the context of each request.
pub struct Contexts {
    home: Home,
    redactor: Arc<Redactor>,
    check_rules: RuleCheck,
}

impl Contexts {
    pub fn new(home: Home, redactor: Arc<Redactor>, check_rules: RuleCheck) -> Self {
        Self { home, redactor, check_rules }
    }

    pub fn make(&self, surroundings: Surroundings, attendant: Option<Arc<dyn Attendant>>) -> Result<Context> {
        let Self { home, redactor, check_rules } = self;
        let config = match &surroundings.loan {
            Some(loan) => Config::parse(&loan.config, "the config.toml that was lent".as_ref())?,
            None => Config::load(&home.config_file())?,
        };
        if let Some(file) = surroundings.ssh_config.as_ref().filter(|file| home.host().is_none() && !file.exists()) {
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
        let names = Arc::new(self.names(&surroundings)?);
        let caller = Caller { variables: Arc::new(variables), ssh_config, hosts, names, attendant };
        let context = Context {
            config: Arc::new(config),
            caller,
            confirmed: None,
            surroundings: Arc::new(surroundings),
            home: home.clone(),
            redactor: redactor.clone(),
            check_rules: check_rules.clone(),
        };
        context.check_rules_of(&context.config)?;
        Ok(context)
    }

    fn names(&self, surroundings: &Surroundings) -> Result<Names> {
        if self.home.host().is_none() {
            return Ok(Names::default());
        }
        let file = self.home.machine_names();
        let names = Names::load(&file).with_context(|| format!("Local: can't read {}", file.display()))?;
        // Two laptops may have different keys for this host.
        Ok(match &surroundings.loan {
            Some(loan) => names.with(&loan.host, Meaning::Here { key: loan.host_key.clone() }),
            None => names,
        })
    }
}

impl Context {
    /// The Mework home, or on a host, the copy of the laptop's.
    pub fn global_folder(&self) -> PathBuf {
        match &self.surroundings.loan {
            Some(loan) => self.home.lent().join(&loan.set_up),
            None => self.home.path().into(),
        }
    }

    /// With the configuration as it is now.
    pub fn refreshed(&self) -> Result<Self> {
        let contexts = Contexts::new(self.home.clone(), self.redactor.clone(), self.check_rules.clone());
        contexts.make((*self.surroundings).clone(), self.caller.attendant.clone())
    }

    /// A command that asks first fails with its question, changes nothing, and is sent again with that question as
    /// `confirmed`. If things have changed meanwhile the question is another, so it is asked again.
    pub fn confirm(&self, question: String, concern: Concern) -> Result<()> {
        ensure!(self.confirmed.as_ref() == Some(&question), Unconfirmed { question, concern });
        Ok(())
    }

    pub(super) fn check_rules_of(&self, config: &Config) -> Result<()> {
        let checked = (self.check_rules)(&config.approvals).map_err(|why| anyhow!("[approvals]: {why}"));
        checked.with_context(|| format!("Local: {}", self.home.config_file().display()))
    }

    /// Nobody is asked to log in.
    pub fn unattended(&self) -> Self {
        Self { caller: self.caller.unattended(), ..self.clone() }
    }

    pub fn address(&self, text: &str) -> Result<Address> {
        self.surroundings.address(text)
    }

    /// For a machine that was first reached with `-F`, when the client names no ssh_config now.
    pub fn caller_or(&self, ssh_config: Option<&PathBuf>) -> Caller {
        Caller { ssh_config: self.caller.ssh_config.clone().or(ssh_config.cloned()), ..self.caller.clone() }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.surroundings.variable(name)
    }
}
