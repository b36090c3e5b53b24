//! What russh asks of us during a session: whether to trust the host, and what the host may open.

use std::{path::PathBuf, sync::Arc};

use mework_protocol::machines::PromptKind;
use russh::{
    Channel, Names, Preferred,
    client::{self, ChannelOpenHandle, Msg, Session},
    keys::{HashAlg, PublicKey, PublicKeyOrCertificate},
};

use super::{
    Target, USE_OPENSSH, identities,
    known_hosts::{KnownHosts, Trust},
};
use crate::{
    ErrorKind::{NeedsInput, Refused, Unusable},
    agents::WINDOWS_UNSUPPORTED,
    error::Failure,
    login::Login,
};

pub struct Handler {
    target: Arc<Target>,
    login: Login,
    known: KnownHosts,
    /// Where a new key is recorded.
    own_file: Option<PathBuf>,
    /// Hosts behind a jump host never run anything on it, so its OS doesn't matter.
    is_jump: bool,
}

impl Handler {
    pub fn new(target: &Arc<Target>, login: &Login, is_jump: bool) -> Result<Self, Failure> {
        for (setting, name) in [("knownhostscommand", "KnownHostsCommand"), ("revokedhostkeys", "RevokedHostKeys")] {
            if target.get(setting).is_some() {
                return Err(Unusable.because(format!("{name} is not supported; {USE_OPENSSH}")));
            }
        }
        let [own, global] =
            ["userknownhostsfile", "globalknownhostsfile"].map(|name| target.paths(name, &login.caller));
        let (host, port) = target.get("hostkeyalias").map_or((&*target.host, target.port), |alias| (alias, 22));
        let known = KnownHosts::load(&[&own[..], &global].concat(), host, port);
        Ok(Self { target: target.clone(), login: login.clone(), known, own_file: own.into_iter().next(), is_jump })
    }

    pub fn algorithms(&self) -> Preferred {
        let mut preferred = Preferred::DEFAULT;
        preferred.key.to_mut().sort_by_key(|algorithm| !self.known.has_key_of(algorithm));
        if self.known.has_authority() {
            preferred.host_key_certificates = preferred.key.clone();
        }
        // With AES instructions, which nearly every machine has, this is the fastest by far.
        preferred.cipher.to_mut().sort_by_key(|cipher| *cipher != russh::cipher::AES_256_GCM);
        preferred
    }

    async fn accept_new(&self, key: &PublicKey, described: &str) -> Result<(), Failure> {
        let (name, policy) = (&self.known.name, self.target.get("stricthostkeychecking").unwrap_or("ask"));
        let unknown = format!("{name} is not a known host (its key is {described})");
        match policy {
            "true" | "yes" => return Err(Refused.because(format!("{unknown}, and StrictHostKeyChecking is on"))),
            "ask" if self.target.is_on("batchmode") => {
                return Err(NeedsInput.because(format!("{unknown}, and BatchMode is on")));
            }
            "ask" => {
                let question = format!("{name} is not a known host. Its key is {described}.\nTrust it? (yes/no) ");
                let answer = self.login.ask(PromptKind::YesOrNo, question, &unknown).await?;
                let is_fingerprint = answer.trim() == key.fingerprint(HashAlg::Sha256).to_string();
                if !is_fingerprint && !matches!(answer.trim().to_lowercase().as_str(), "yes" | "y") {
                    return Err(Refused.because("its host key was not accepted"));
                }
            }
            _ => {}
        }
        if let Some(file) = &self.own_file
            && let Err(error) = self.known.remember(key, file, self.target.is_on("hashknownhosts"))
        {
            self.login.tell(&format!("the host key could not be saved in {}: {error}", file.display()));
        }
        Ok(())
    }
}

impl client::Handler for Handler {
    type Error = Failure;

    async fn check_server_key(&mut self, presented: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let is_loopback = matches!(self.target.host.as_str(), "localhost" | "127.0.0.1" | "::1");
        if is_loopback && self.target.is_on("nohostauthenticationforlocalhost") {
            return Ok(true);
        }
        let (key, name) = (presented.public_key(), &self.known.name);
        let described = format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256));
        match self.known.judge(presented) {
            Trust::Known => Ok(true),
            Trust::New => self.accept_new(&key, &described).await.map(|()| true),
            Trust::Revoked { place } => Err(Refused.because(format!("the host key {described} is revoked at {place}"))),
            Trust::Changed { place } => Err(Refused.because(format!(
                "the host key has changed, so someone may be intercepting the connection. It is now {described}; the \
                 known key is at {place}. If the change is expected, remove that line: ssh-keygen -R '{name}' -f '{}'",
                place.rsplit_once(':').map_or(&*place, |(file, _line)| file)
            ))),
        }
    }

    async fn kex_done(&mut self, _: Option<&[u8]>, _: &Names, session: &mut Session) -> Result<(), Failure> {
        let is_windows = String::from_utf8_lossy(session.remote_sshid()).contains("for_Windows");
        if is_windows && !self.is_jump { Err(Unusable.because(WINDOWS_UNSUPPORTED)) } else { Ok(()) }
    }

    async fn auth_banner(&mut self, banner: &str, _: &mut Session) -> Result<(), Failure> {
        // Some banners carry the link that completes the login. Scripts have no use for any.
        if self.login.caller.can_ask() {
            self.login.tell(banner);
        }
        Ok(())
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Failure> {
        // Dropping `reply` refuses. A host must not reach the keys unless ForwardAgent says so.
        let socket = self.target.agent_socket("forwardagent", &self.login.caller).filter(|_| !self.is_jump);
        if let Some(socket) = socket.filter(|_| self.target.is_on("forwardagent"))
            && let Ok(mut agent) = identities::open_agent(&socket).await
        {
            reply.accept().await;
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut channel.into_stream(), &mut agent).await });
        }
        Ok(())
    }
}
