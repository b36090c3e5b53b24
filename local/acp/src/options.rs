//! A conversation's level, Plan mode, model and effort, as the editor's modes and options.

use agent_client_protocol::v1::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption, SessionMode, SessionModeState,
};
use anyhow::{Result, bail};
use mework_approvals::Level;
use mework_protocol::{
    api::command,
    settings::{Key, Settings},
};

use crate::controller::Controller;

const MODE: &str = "mode";
const PLAN: &str = "plan";
const LEVELS: [(Level, &str); 4] = [
    (Level::Manual, "Manual"),
    (Level::AcceptEdits, "Accept edits"),
    (Level::Sandboxed, "Sandboxed"),
    (Level::Full, "Full access"),
];
const EFFORTS: [&str; 8] = ["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// Those of the providers that have their keys. A provider is not asked for more.
pub async fn models(controller: &Controller) -> Result<Vec<String>> {
    let providers = controller.call(command::Providers {}).await?;
    let ready = providers.iter().filter(|provider| provider.ready);
    Ok(ready.flat_map(|provider| provider.models.iter().map(|id| format!("{}/{id}", provider.name))).collect())
}

pub fn mode_of(settings: &Settings) -> String {
    if settings.plan { PLAN.into() } else { settings.panel.security.to_string() }
}

pub fn modes(settings: &Settings) -> SessionModeState {
    let levels = LEVELS.map(|(level, name)| SessionMode::new(level.to_string(), name).description(level.summary()));
    let plan = SessionMode::new(PLAN, "Plan").description("Nothing is changed until you approve a plan");
    SessionModeState::new(mode_of(settings), levels.into_iter().chain([plan]).collect())
}

pub fn options(settings: &Settings, models: &[String]) -> Vec<SessionConfigOption> {
    let mode = |mode: SessionMode| {
        SessionConfigSelectOption::new(mode.id.to_string(), mode.name).description(mode.description)
    };
    let plain = |value: &str| SessionConfigSelectOption::new(value.to_owned(), value);
    let unlisted = Some(&settings.model).filter(|model| !models.contains(model));
    let all_modes: Vec<_> = modes(settings).available_modes.into_iter().map(mode).collect();
    let all_models: Vec<_> = unlisted.into_iter().chain(models).map(|model| plain(model)).collect();
    vec![
        SessionConfigOption::select(MODE, "Mode", mode_of(settings), all_modes)
            .category(SessionConfigOptionCategory::Mode),
        SessionConfigOption::select(Key::Model.to_string(), "Model", settings.model.clone(), all_models)
            .category(SessionConfigOptionCategory::Model),
        SessionConfigOption::select(
            Key::Effort.to_string(),
            "Effort",
            settings.get(&Key::Effort),
            Vec::from(EFFORTS.map(plain)),
        )
        .category(SessionConfigOptionCategory::ThoughtLevel),
    ]
}

pub fn assignments_for_mode(mode: &str) -> Vec<(String, String)> {
    let plan = (Key::Plan.to_string(), if mode == PLAN { "on" } else { "off" }.into());
    let level = (mode != PLAN).then(|| (Key::Security.to_string(), mode.into()));
    [plan].into_iter().chain(level).collect()
}

pub fn assignments(option: &str, value: &str) -> Result<Vec<(String, String)>> {
    match option.parse() {
        _ if option == MODE => Ok(assignments_for_mode(value)),
        Ok(Key::Model | Key::Effort) => Ok(vec![(option.into(), value.into())]),
        _ => bail!("there is no option {option:?}; there are mode, model and effort"),
    }
}
