use anyhow::{Context, Result};
use mework_protocol::{
    api::command,
    providers::{KeyCommand, ProviderConfig, ProviderSummary},
    words::WrongCall,
};

use crate::{
    args::{Json, ProviderArgs, ProviderCommand},
    controller::Controller,
    terminal::{self, keyboard, note, stdin},
};

pub async fn provider(controller: &Controller, command: Option<ProviderCommand>, json: Json) -> Result<()> {
    let providers: Vec<ProviderSummary> = controller.call(command::Providers {}).await?;
    let find = |name: &str| providers.iter().find(|provider| provider.name == name);
    let vendors = controller.call(command::Vendors {}).await?;
    let require = |name: &str| match find(name).is_some() || vendors.iter().any(|vendor| vendor.name == name) {
        true => Ok(()),
        false => Err(WrongCall(format!("there is no provider {name:?}; see `mework provider list`"))),
    };
    match command.unwrap_or(ProviderCommand::List) {
        ProviderCommand::List if json.wanted => terminal::print_json(&providers)?,
        ProviderCommand::List => list(&providers)?,
        ProviderCommand::Add(arguments) => {
            if find(&arguments.name).is_some_and(|provider| !provider.is_built_in) {
                note(format!("{} exists already, so its settings are updated.", arguments.name));
            }
            set(controller, arguments).await?;
        }
        ProviderCommand::Set(arguments) => {
            require(&arguments.name)?;
            set(controller, arguments).await?;
        }
        ProviderCommand::Remove { name } => {
            controller.call(command::RemoveProvider { name: name.clone() }).await?;
            note(format!("Removed {name}."));
        }
        ProviderCommand::Login { name } => {
            require(&name)?;
            let key = match std::io::IsTerminal::is_terminal(&std::io::stdin()) {
                true => {
                    keyboard::ask_line(&format!("API key for {name}: "), false).await?.context("no key was given")?
                }
                false => stdin::unless_dash("-".into())?,
            };
            controller.call(command::StoreKey { name: name.clone(), key }).await?;
            note(format!("The key for {name} is in the system's keyring."));
        }
        ProviderCommand::Default { model } => {
            let model: String = controller.call(command::SetDefaultModel { model }).await?;
            note(format!("The default model is {model}."));
            if !providers
                .iter()
                .any(|provider| provider.models.iter().any(|id| model == format!("{}/{id}", provider.name)))
            {
                terminal::warn("`mework provider list` does not have that model, so check its spelling");
            }
        }
    }
    Ok(())
}

async fn set(controller: &Controller, arguments: ProviderArgs) -> Result<()> {
    let ProviderArgs { name, vendor, protocol, base_url, api_key_env, api_key_command, auth, region, project, model } =
        arguments;
    let named_model = model.first().cloned();
    let settings = ProviderConfig {
        protocol: protocol.map(Into::into),
        api_key_command: api_key_command.map(KeyCommand::Line),
        models: model.into_iter().map(|id| (id, Default::default())).collect(),
        vendor,
        base_url,
        api_key_env,
        auth,
        region,
        project,
        ..ProviderConfig::default()
    };
    let default_before = default_model(&controller.call(command::Providers {}).await?);
    controller.call(command::SetProvider { name: name.clone(), settings: Box::new(settings), is_new: false }).await?;

    let providers = controller.call(command::Providers {}).await?;
    if let (Some(before), Some(after)) = (default_before, default_model(&providers))
        && before != after
    {
        terminal::warn(format!("the default model is now {after}; to go back, run `mework provider default {before}`"));
    }
    let saved = providers.into_iter().find(|provider| provider.name == name);
    let example = named_model.or_else(|| saved.as_ref()?.models.first().cloned()).unwrap_or("MODEL".into());
    note(format!(
        "Saved {name} in {}. Use it with --model {name}/{example}, and try it with `mework doctor --model {name}/{example}`.",
        controller.home().config_file().display()
    ));
    if let Some(provider) = saved {
        if provider.base_url.is_empty() {
            terminal::warn(format!("it has no address yet; run `mework provider set {name} --base-url URL`"));
        }
        if auth.is_none() && provider.key == "none" && provider.base_url.starts_with("https://") {
            terminal::warn(
                "it is sent no key; if it needs one, add --api-key-env NAME, or --vendor NAME for a gateway",
            );
        }
        if !provider.ready {
            terminal::warn(format!("{} is not set; set it, or run `mework provider login {name}`", provider.key));
        }
    }
    Ok(())
}

fn default_model(providers: &[ProviderSummary]) -> Option<String> {
    providers.iter().find_map(|provider| Some(format!("{}/{}", provider.name, provider.default_model.as_ref()?)))
}

fn list(providers: &[ProviderSummary]) -> std::io::Result<()> {
    let rows = providers.iter().map(|provider| {
        let default = provider.default_model.iter().map(|model| format!("{model} (default)"));
        let others = provider.models.iter().filter(|model| provider.default_model.as_ref() != Some(model)).cloned();
        let key = format!("{}{}", provider.key, if provider.ready { "" } else { " (not set)" });
        [provider.name.clone(), provider.base_url.clone(), key, default.chain(others).collect::<Vec<_>>().join(", ")]
    });
    terminal::print_table(["NAME", "URL", "KEY", "MODELS"], rows)
}
