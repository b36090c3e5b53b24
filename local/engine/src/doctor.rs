//! The checks of `mework doctor`.

use mework_config::{context::Context, providers::Choice};
use mework_protocol::{address::Machine, machines::Check};

use crate::{Engine, parts::PART_KINDS};

/// Checks the way to one machine, or else this machine and the default model.
pub async fn examine(engine: &Engine, context: &Context, machine: Option<&Machine>) -> Vec<Check> {
    let file = engine.home.config_file();
    let absent = if file.exists() { "" } else { " (absent, which is fine)" };
    let mut checks = vec![Check::new("config", true, format!("{}{absent}", file.display()))];
    checks.extend(engine.runtime.hosts.examine(machine.unwrap_or(&Machine::Local), &context.caller).await);
    if machine.is_none() {
        checks.push(match Choice::find(context, None).and_then(|choice| choice.check_key(context).map(|()| choice)) {
            Ok(choice) => Check::new("model", true, format!("{}, key: {}", choice.name(), choice.key_origin())),
            Err(error) => Check::new("model", false, error.to_string()),
        });
    }
    checks
}

/// Unless it is `thorough`, it says only that the database can't be opened, if that is so.
pub async fn examine_database(engine: &Engine, thorough: bool) -> Vec<Check> {
    let fault = |message: String| Check::new("database", false, message);
    if !thorough {
        return engine.runtime.store.check_open().err().map(|error| fault(format!("{error:#}"))).into_iter().collect();
    }
    let store = engine.runtime.store.clone();
    match tokio::task::spawn_blocking(move || store.faults(PART_KINDS)).await {
        Ok(faults) if faults.is_empty() => {
            vec![Check::new("database", true, engine.home.database().display().to_string())]
        }
        Ok(faults) => faults.into_iter().map(fault).collect(),
        Err(error) => vec![fault(error.to_string())],
    }
}
