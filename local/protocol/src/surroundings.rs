//! What a client says of its own environment.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{
    address::{Address, Machine},
    loan::Loan,
    words::WrongCall,
};

/// Set in every process that a model starts.
pub const CALLER_VARIABLE: &str = "MEWORK_CALLER";

/// What a client sends of its own environment. It may hold keys, so it is never stored or logged.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Surroundings {
    pub variables: BTreeMap<String, String>,
    pub folder: PathBuf,
    pub ssh_config: Option<PathBuf>,
    /// For a controller on a host. The rest is then the host's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loan: Option<Arc<Loan>>,
}

impl Surroundings {
    /// For a workspace, which must exist.
    pub fn address(&self, text: &str) -> Result<Address> {
        let address = Address::parse(text, &self.folder).map_err(|error| WrongCall(error.to_string()))?;
        if let Some(loan) = self.loan.as_ref().filter(|_| address.machine == Machine::Local) {
            let host = &loan.host;
            let why =
                format!("the controller on {host} can't work in a folder of your own machine; name one as {host}:PATH");
            return Err(WrongCall(why).into());
        }
        let could_be_a_host = address.machine == Machine::Local && !text.contains(['/', '\\', '~', ':']);
        let folder = self.folder.join(text);
        ensure!(
            !could_be_a_host || folder.exists(),
            "Local: the folder {} does not exist. For a host, write {text}: with a colon",
            folder.display()
        );
        Ok(address)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        let lent = self.loan.as_ref().and_then(|loan| loan.variables.get(name));
        lent.or(self.variables.get(name)).map(|value| value.trim()).filter(|value| !value.is_empty())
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
