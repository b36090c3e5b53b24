//! Gathers what a request needs: the key or the login, the headers, and the way there.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, anyhow, ensure};
use mework_formats::variables;
use mework_models::{Auth, AuthScheme, Cloud, CloudLogin, Endpoint, Route};
use mework_protocol::problem::Problem;

use super::{network, provider::Provider};
use crate::{cloud, context::Context, keys::KeySource};

const IDLE_SECONDS: u32 = 300;
/// On a processor alone, reading a long prompt takes many minutes.
const LOCAL_FIRST_TOKEN_SECONDS: u32 = 30 * 60;
const RETRIES: u32 = 4;
pub const PROJECT_VARIABLES: [&str; 3] = ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"];

pub async fn of(provider: &Provider, context: &Context) -> Result<Endpoint> {
    let name = provider.name();
    let config = provider.config();
    check_address(provider)?;
    let proxy = config.proxy.as_ref().map(|proxy| expand(provider, "proxy", proxy, context)).transpose()?;
    let network = network::to(&provider.base_url(None), proxy, config.ca_file.as_ref(), context);
    let headers = headers(provider, context)?;
    let query = expand_table(provider, "query", &config.query, context)?;

    let login = match provider.cloud_login() {
        Some(cloud) => Some(cloud::login(cloud, name, &network, context).await?),
        None => None,
    };
    let (auth, found_region, found_project) = match login {
        Some(CloudLogin::Aws { keys, region }) => {
            (Auth::Aws { keys, region: provider.region(region.as_deref()) }, region, None)
        }
        Some(CloudLogin::Google { token, project }) => {
            (Auth::Key { scheme: AuthScheme::Bearer, key: token }, None, project)
        }
        None => (key(provider, context).await?, None, None),
    };
    let region = provider.region(found_region.as_deref());
    // It becomes a part of the host's name.
    ensure!(
        region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'),
        "{name}: {region:?} is not the name of a region"
    );
    let route = match provider.vendor().and_then(|vendor| vendor.cloud) {
        Some(Cloud::Google) => Route::Vertex { project: project(provider, found_project, context)?, region },
        _ => provider.route(),
    };
    let base_url = provider.base_url(found_region.as_deref());
    let usual_wait = if network::is_local(&base_url) { LOCAL_FIRST_TOKEN_SECONDS } else { IDLE_SECONDS };
    let first_token = config.first_token_timeout_seconds.or(config.idle_timeout_seconds).unwrap_or(usual_wait);
    Ok(Endpoint {
        name: name.into(),
        protocol: provider.protocol(),
        base_url,
        route,
        auth,
        headers,
        query,
        network,
        first_token_limit: Duration::from_secs(first_token.into()),
        idle_limit: Duration::from_secs(config.idle_timeout_seconds.unwrap_or(IDLE_SECONDS).into()),
        max_retries: config.max_retries.unwrap_or(RETRIES),
    })
}

pub fn check_address(provider: &Provider) -> Result<()> {
    let name = provider.name();
    let variable = provider.vendor().and_then(|vendor| vendor.base_url_variable).unwrap_or_default();
    ensure!(
        !provider.base_url(None).is_empty(),
        Problem::NoAddress { provider: name.into(), variable: variable.into() }
    );
    Ok(())
}

async fn key(provider: &Provider, context: &Context) -> Result<Auth> {
    let Some(key) = provider.key().fetch(provider.name(), context).await? else { return Ok(Auth::None) };
    let vendor = provider.vendor();
    let token_variable = vendor.and_then(|vendor| vendor.token_variable);
    let is_a_token = matches!(provider.key(), KeySource::Variable(name) if token_variable == Some(name));
    let usual = if is_a_token { Some(AuthScheme::Bearer) } else { vendor.and_then(|vendor| vendor.auth) };
    Ok(Auth::Key { scheme: provider.config().auth.or(usual).unwrap_or(provider.protocol().usual_auth()), key })
}

fn project(provider: &Provider, of_login: Option<String>, context: &Context) -> Result<String> {
    let name = provider.name();
    let of_variable = || PROJECT_VARIABLES.iter().find_map(|name| context.variable(name)).map(str::to_owned);
    provider.config().project.clone().or_else(of_variable).or(of_login).ok_or_else(|| {
        anyhow!(
            "{name} needs a project; set GOOGLE_CLOUD_PROJECT, or `project` under [providers.{name}] in config.toml"
        )
    })
}

/// Of two with one name, the later is sent.
fn headers(provider: &Provider, context: &Context) -> Result<Vec<(String, String)>> {
    let mut headers = Vec::new();
    if let Some(vendor) = provider.vendor() {
        for (header, variable) in vendor.header_variables {
            headers.extend(context.variable(variable).map(|value| ((*header).to_owned(), value.to_owned())));
        }
        if let Some(variable) = vendor.headers_variable {
            for line in context.variable(variable).unwrap_or_default().lines().filter(|line| !line.trim().is_empty()) {
                let malformed = || anyhow!("each line of {variable} must be `Name: value`, and one has no colon");
                let (name, value) = line.split_once(':').ok_or_else(malformed)?;
                context.redactor.learn(variable, value.trim().trim_start_matches("Bearer "));
                headers.push((name.trim().into(), value.trim().into()));
            }
        }
    }
    headers.extend(expand_table(provider, "headers", &provider.config().headers, context)?);
    Ok(headers)
}

fn expand_table(
    provider: &Provider,
    setting: &str,
    table: &Option<BTreeMap<String, String>>,
    context: &Context,
) -> Result<Vec<(String, String)>> {
    let pair = |(name, value): (&String, &String)| Ok((name.clone(), expand(provider, setting, value, context)?));
    table.iter().flatten().map(pair).collect()
}

fn expand(provider: &Provider, setting: &str, value: &str, context: &Context) -> Result<String> {
    variables::expand(value, &|name| context.variable(name).map(str::to_owned)).map_err(|variable| {
        anyhow!("{} needs ${variable} for its {setting} in config.toml, and that is not set", provider.name())
    })
}
