//! The keys to offer a host, in OpenSSH's order.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use russh::keys::{
    self, Certificate, PrivateKey, PublicKey,
    agent::{
        AgentIdentity,
        client::{AgentClient, AgentStream},
    },
};

use super::Target;
use crate::Caller;

pub type Agent = AgentClient<Box<dyn AgentStream + Send + Unpin>>;

#[derive(Clone)]
pub struct Identity {
    /// Unknown for an encrypted key in an old format with no `.pub` beside it.
    pub public: Option<PublicKey>,
    pub certificate: Option<Certificate>,
    pub signer: Signer,
    /// For messages.
    pub name: String,
}

#[derive(Clone)]
pub enum Signer {
    Agent,
    File(Box<PrivateKey>),
    EncryptedFile(PathBuf),
}

pub struct Identities {
    pub agent: Option<Agent>,
    pub keys: Vec<Identity>,
    /// Why a configured key can't be offered.
    pub problems: Vec<String>,
}

pub async fn open_agent(socket: &Path) -> io::Result<Box<dyn AgentStream + Send + Unpin>> {
    #[cfg(unix)]
    let stream = tokio::net::UnixStream::connect(socket).await?;
    #[cfg(windows)]
    let stream = tokio::net::windows::named_pipe::ClientOptions::new().open(socket)?;
    Ok(Box::new(stream))
}

async fn ask_agent(target: &Target, caller: &Caller) -> Option<(Agent, Vec<AgentIdentity>)> {
    let mut agent = AgentClient::connect(open_agent(&target.agent_socket("identityagent", caller)?).await.ok()?);
    // Some agents first ask their user to unlock them.
    let held = tokio::time::timeout(Duration::from_secs(60), agent.request_identities()).await.ok()?.ok()?;
    Some((agent, held))
}

pub async fn gather(target: &Target, caller: &Caller) -> Identities {
    let (agent, held) = ask_agent(target, caller).await.unzip();
    let mut held: Vec<Identity> = held.into_iter().flatten().map(from_agent).collect();
    let (mut confirmed, mut on_disk, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    let mut certificate_files: Vec<_> = target.all("certificatefile").map(|file| target.path(file, caller)).collect();

    for file in target.all("identityfile").map(|file| target.path(file, caller)) {
        certificate_files.push(with_suffix(&file, "-cert.pub"));
        let (public, signer) = read_key(&file);
        let same_key = |held: &mut Identity| same(held.public.as_ref(), public.as_ref());
        let in_agent: Vec<Identity> = held.extract_if(.., same_key).collect();
        let from_file =
            |signer| Identity { public: public.clone(), certificate: None, signer, name: file.display().to_string() };
        match signer {
            // Signing here spares the round trip that asks whether the key would be accepted.
            Ok(Some(signer @ Signer::File(_))) if matches!(&in_agent[..], [only] if only.certificate.is_none()) => {
                confirmed.push(from_file(signer));
            }
            _ if !in_agent.is_empty() => confirmed.extend(in_agent),
            Ok(signer) => on_disk.extend(signer.map(from_file)),
            Err(why) => problems.push(format!("{} {why}", file.display())),
        }
    }
    if target.is_on("identitiesonly") {
        held.clear();
    }
    let plain = [confirmed, held, on_disk].concat();
    let certified = certificate_files.iter().filter_map(|file| {
        let certificate = keys::load_openssh_certificate(file).ok()?;
        let certified_key = PublicKey::from(certificate.public_key().clone());
        let key = plain.iter().find(|key| same(key.public.as_ref(), Some(&certified_key)))?;
        Some(Identity { certificate: Some(certificate), name: file.display().to_string(), ..key.clone() })
    });
    Identities { agent, keys: certified.chain(plain.clone()).collect(), problems }
}

fn same(one: Option<&PublicKey>, other: Option<&PublicKey>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one.key_data() == other.key_data())
}

fn from_agent(held: AgentIdentity) -> Identity {
    let (public, name) = (Some(held.public_key().into_owned()), format!("{} in the ssh-agent", held.comment()));
    let certificate = if let AgentIdentity::Certificate { certificate, .. } = held { Some(certificate) } else { None };
    Identity { public, certificate, signer: Signer::Agent, name }
}

fn with_suffix(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// `IdentityFile` may also name a public key, to choose among the agent's.
fn read_key(file: &Path) -> (Option<PublicKey>, Result<Option<Signer>, String>) {
    let beside = keys::load_public_key(with_suffix(file, ".pub")).or_else(|_| keys::load_public_key(file)).ok();
    let text = match std::fs::read_to_string(file) {
        Ok(text) => text,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return (beside, Ok(None)),
        Err(error) => return (beside, Err(format!("can't be read: {error}"))),
    };
    let public = PrivateKey::from_openssh(&text).ok().map(|key| key.public_key().clone()).or(beside);
    let signer = match keys::decode_secret_key(&text, None) {
        _ if public.as_ref().is_some_and(|key| key.algorithm().as_str().starts_with("sk-")) => {
            Err("is a security key, which works only through an ssh-agent: run ssh-add".into())
        }
        Ok(key) => return (Some(key.public_key().clone()), Ok(Some(Signer::File(key.into())))),
        Err(keys::Error::KeyIsEncrypted) => Ok(Some(Signer::EncryptedFile(file.into()))),
        Err(_) if text.contains("ENCRYPTED") => Ok(Some(Signer::EncryptedFile(file.into()))),
        Err(_) if !text.contains("PRIVATE KEY") && public.is_some() => Err("is not in the ssh-agent".into()),
        Err(error) => Err(format!("is not a usable key: {error}")),
    };
    (public, signer)
}
