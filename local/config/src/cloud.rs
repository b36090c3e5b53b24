//! Gets a cloud's credentials from `mework cloud-login`, run with the client's variables.

use anyhow::{Context as _, Result};
use mework_models::{Cloud, CloudLogin, Network};

use crate::{context::Context, keys, program};

pub async fn login(cloud: Cloud, provider: &str, network: &Network, context: &Context) -> Result<CloudLogin> {
    let (name, advice) = match cloud {
        Cloud::Aws => ("aws", "set AWS_BEARER_TOKEN_BEDROCK or AWS_PROFILE, or run `aws sso login`"),
        Cloud::Google => {
            ("google", "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS")
        }
    };
    let mut command = program::command()?;
    command.args(["cloud-login", name]).env_clear().envs(&context.surroundings.variables);
    command.envs(context.surroundings.loan.iter().flat_map(|loan| &loan.variables));
    if let Some(proxy) = &network.proxy {
        command.env("HTTPS_PROXY", proxy);
    }
    if let Some(file) = network.ca_files.first() {
        // The file alone would take the place of the system's certificates.
        command.env("SSL_CERT_FILE", file);
        command.env("SSL_CERT_DIR", context.variable("SSL_CERT_DIR").unwrap_or("/etc/ssl/certs"));
    }
    let printed =
        keys::output_of(command).await.with_context(|| format!("{provider} found no credentials ({advice})"))?;
    // The parser's message could quote a key.
    let login: CloudLogin = serde_json::from_str(&printed).ok().context("`mework cloud-login` gave no credentials")?;
    match &login {
        CloudLogin::Aws { keys, .. } => keys.secrets().for_each(|secret| context.redactor.learn(provider, secret)),
        CloudLogin::Google { token, .. } => context.redactor.learn(provider, token),
    }
    Ok(login)
}
