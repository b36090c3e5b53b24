//! The usual chains of credentials of AWS and Google Cloud, from the vendors' own crates.
//!
//! Those read the variables of their process, and a controller serves clients that each have their own. So it runs this
//! in a process of its own, `mework cloud-login`, with the client's.

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow};
use aws_config::BehaviorVersion;
use aws_credential_types::provider::ProvideCredentials;
use mework_models::{AwsKeys, Cloud, CloudLogin};
use serde_json::Value;

/// With no file of credentials, the chain asks a metadata server, which only Google's own machines have.
const GOOGLE_PATIENCE: Duration = Duration::from_secs(20);

pub async fn login(cloud: Cloud) -> Result<CloudLogin> {
    match cloud {
        Cloud::Aws => aws().await,
        Cloud::Google => tokio::time::timeout(GOOGLE_PATIENCE, google()).await.context("no answer came")?,
    }
}

async fn aws() -> Result<CloudLogin> {
    let config = aws_config::load_defaults(BehaviorVersion::latest()).await;
    let found = config.credentials_provider().context("there are none")?.provide_credentials().await?;
    let keys = AwsKeys {
        access_key_id: found.access_key_id().into(),
        secret_access_key: found.secret_access_key().into(),
        session_token: found.session_token().map(str::to_owned),
    };
    Ok(CloudLogin::Aws { keys, region: config.region().map(ToString::to_string) })
}

async fn google() -> Result<CloudLogin> {
    let credentials = google_cloud_auth::credentials::Builder::default().build_access_token_credentials()?;
    let token = credentials.access_token().await.map_err(|error| match google_file().filter(|file| file.exists()) {
        Some(file) => anyhow!(error).context(file.display().to_string()),
        None => anyhow!("there are none"),
    })?;
    Ok(CloudLogin::Google { token: token.token, project: google_project() })
}

fn google_file() -> Option<PathBuf> {
    let usual = || {
        let settings = match cfg!(windows) {
            true => PathBuf::from(env::var_os("APPDATA")?),
            false => env::home_dir()?.join(".config"),
        };
        Some(settings.join("gcloud/application_default_credentials.json"))
    };
    env::var_os("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or_else(usual)
}

/// The crate reads this file too, but does not say which project it names.
fn google_project() -> Option<String> {
    let file: Value = serde_json::from_slice(&std::fs::read(google_file()?).ok()?).ok()?;
    ["project_id", "quota_project_id"].iter().find_map(|name| file[name].as_str()).map(str::to_owned)
}
