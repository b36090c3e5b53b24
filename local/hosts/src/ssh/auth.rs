//! Logging in: keys, then keyboard-interactive and passwords, in any combination that the server demands.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Mutex,
};

use mework_protocol::machines::PromptKind;
use russh::{
    MethodKind,
    client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Reply},
    keys::{self, HashAlg, PrivateKey, PrivateKeyWithHashAlg, agent::AgentIdentity},
};

use super::{
    Target, USE_OPENSSH,
    handler::Handler,
    identities::{self, Agent, Identity, Signer},
};
use crate::{
    ErrorKind::{NeedsInput, Refused, Unreachable},
    error::Failure,
    login::Login,
};

/// What the user has typed, so that a reconnect needs no typing. It never leaves memory, and holds no one-time code.
#[derive(Default)]
pub struct Secrets {
    unlocked_keys: Mutex<HashMap<PathBuf, PrivateKey>>,
    passwords: Mutex<HashMap<String, String>>,
}

pub struct Authentication<'a> {
    pub session: &'a mut Handle<Handler>,
    pub target: &'a Target,
    pub login: &'a Login,
    pub secrets: &'a Secrets,
}

impl Authentication<'_> {
    pub async fn run(mut self) -> Result<(), Failure> {
        let identities::Identities { mut agent, keys, problems } =
            identities::gather(self.target, &self.login.caller).await;
        let (mut keys, mut tried) = (keys.into_iter(), Vec::new());
        let prompts: u32 = self.target.get("numberofpasswordprompts").and_then(|count| count.parse().ok()).unwrap_or(3);
        let mut wanted = self.methods(keys.len() as u32, prompts);
        // Starting with a key, instead of asking what the server takes, saves a round trip.
        let mut offered = vec![MethodKind::PublicKey];
        let (mut has_asked, mut unanswered) = (false, None);
        loop {
            let next = wanted.iter_mut().find(|(method, attempts)| *attempts > 0 && offered.contains(method));
            let attempt = match next.map(|(method, attempts)| (*method, *attempts -= 1).0) {
                Some(MethodKind::PublicKey) => {
                    let key = keys.next().expect("there is one attempt for each key");
                    tried.push(key.name.clone());
                    self.with_key(key, agent.as_mut()).await
                }
                Some(MethodKind::Password) => self.with_password().await,
                Some(_) => self.with_questions().await,
                None if !has_asked => Ok(Some(self.session.authenticate_none(&self.target.user).await?)),
                None => return Err(unanswered.unwrap_or_else(|| self.refusal(&offered, &tried, &problems))),
            };
            match attempt {
                Ok(Some(AuthResult::Success)) => return Ok(()),
                Ok(Some(AuthResult::Failure { remaining_methods, .. })) if remaining_methods.is_empty() => {
                    return Err(hung_up(&tried));
                }
                Ok(Some(AuthResult::Failure { remaining_methods, .. })) => {
                    (offered, has_asked) = (remaining_methods.to_vec(), true);
                }
                Ok(None) => {}
                // Another key may need no passphrase. After any other prompt, the server is left waiting.
                Err(failure) if failure.kind == NeedsInput && keys.len() > 0 => unanswered = Some(failure),
                Err(failure) if failure.kind == Unreachable && tried.len() >= TOO_MANY_KEYS => {
                    return Err(hung_up(&tried));
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    /// The methods that the user's configuration allows, in its order, each with its number of attempts.
    fn methods(&self, keys: u32, prompts: u32) -> Vec<(MethodKind, u32)> {
        let order = self.target.get("preferredauthentications").unwrap_or("publickey,keyboard-interactive,password");
        let prompts = if self.target.is_on("batchmode") { 0 } else { prompts };
        let methods = order.split(',').filter_map(|name| match name {
            "publickey" => Some((MethodKind::PublicKey, keys, "pubkeyauthentication")),
            "keyboard-interactive" => Some((MethodKind::KeyboardInteractive, prompts, "kbdinteractiveauthentication")),
            "password" => Some((MethodKind::Password, prompts, "passwordauthentication")),
            _ => None,
        });
        let mut methods: Vec<_> =
            methods.filter(|(.., setting)| self.target.is_on(setting)).map(|(m, n, _)| (m, n)).collect();
        methods.dedup();
        methods
    }

    fn refusal(&self, offered: &[MethodKind], tried: &[String], problems: &[String]) -> Failure {
        let names: Vec<String> = offered.iter().map(String::from).collect();
        let mut cause =
            format!("the login as {} was refused. The server takes: {}", self.target.user, names.join(", "));
        if offered.contains(&MethodKind::PublicKey) {
            cause += &match tried {
                [] => ". No key was found: set IdentityFile, or add one to your ssh-agent".into(),
                _ => format!(". Keys tried: {}", tried.join(", ")),
            };
            cause.extend(problems.iter().map(|problem| format!(". {problem}")));
        }
        let is_foreign = |method: &MethodKind| matches!(method, MethodKind::GssapiWithMic | MethodKind::HostBased);
        if offered.iter().any(is_foreign) || self.target.get("pkcs11provider").is_some() {
            cause += &format!(". For Kerberos, host-based and smart-card logins, {USE_OPENSSH}");
        }
        Refused.because(cause)
    }

    /// `None` if the key could not be used at all.
    async fn with_key(&mut self, key: Identity, agent: Option<&mut Agent>) -> Result<Option<AuthResult>, Failure> {
        let private = match (&key.signer, agent) {
            (Signer::File(private), _) => (**private).clone(),
            (Signer::Agent, Some(agent)) => return Ok(self.sign_with(&key, agent).await?.ok()),
            (Signer::Agent, None) => return Ok(None),
            (Signer::EncryptedFile(file), _) => {
                let unlocked = self.secrets.unlocked_keys.lock().unwrap().get(file).cloned();
                match unlocked.filter(|unlocked| {
                    key.public.as_ref().is_none_or(|public| public.key_data() == unlocked.public_key().key_data())
                }) {
                    Some(unlocked) => unlocked,
                    None => {
                        // Like ssh, ask for a passphrase only once the server has said that it would take the key.
                        if key.public.is_some()
                            && let Ok(refused) = self.sign_with(&key, &mut Decline).await?
                        {
                            return Ok(Some(refused));
                        }
                        let Some(unlocked) = self.unlock(file).await? else { return Ok(None) };
                        unlocked
                    }
                }
            }
        };
        let hash = self.hash_for(private.public_key()).await?;
        let (user, private) = (&self.target.user, PrivateKeyWithHashAlg::new(private.into(), hash));
        Ok(Some(match key.certificate {
            Some(certificate) => self.session.authenticate_openssh_cert(user, private, certificate).await?,
            None => self.session.authenticate_publickey_direct(user, private).await?,
        }))
    }

    /// The inner error is the signer's: the server would have taken the key.
    async fn sign_with<S: russh::Signer + Send>(
        &mut self,
        key: &Identity,
        signer: &mut S,
    ) -> Result<Result<AuthResult, S::Error>, Failure> {
        let public = key.public.clone().expect("only a key with a known public half is offered");
        let (hash, user) = (self.hash_for(&public).await?, &self.target.user);
        let result = match key.certificate.clone() {
            Some(certificate) => self.session.authenticate_certificate_with(user, certificate, hash, signer).await,
            None => self.session.authenticate_publickey_with(user, public, hash, signer).await,
        };
        if result.is_err() && self.session.is_closed() { Err(russh::Error::Disconnect.into()) } else { Ok(result) }
    }

    async fn hash_for(&mut self, key: &keys::PublicKey) -> Result<Option<HashAlg>, Failure> {
        Ok(if key.algorithm().is_rsa() { self.session.best_supported_rsa_hash().await?.flatten() } else { None })
    }

    async fn unlock(&self, file: &Path) -> Result<Option<PrivateKey>, Failure> {
        for attempt in 0..if self.target.is_on("batchmode") { 0 } else { 3 } {
            let prompt =
                format!("{}Passphrase for {}: ", if attempt > 0 { "That was wrong. " } else { "" }, file.display());
            let passphrase =
                self.login.ask(PromptKind::Secret, prompt, &format!("{} needs its passphrase", file.display())).await?;
            if passphrase.is_empty() {
                break;
            }
            let path = file.to_owned();
            if let Ok(Ok(key)) =
                tokio::task::spawn_blocking(move || keys::load_secret_key(path, Some(&passphrase))).await
            {
                self.secrets.unlocked_keys.lock().unwrap().insert(file.into(), key.clone());
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    /// A remembered password is taken out, and put back only if it still works.
    async fn password(&self, prompt: String) -> Result<String, Failure> {
        let remembered = self.secrets.passwords.lock().unwrap().remove(&self.target.key());
        match remembered {
            Some(password) => Ok(password),
            None => self.login.ask(PromptKind::Secret, prompt, "the login needs a password").await,
        }
    }

    fn remember(&self, password: Option<String>, result: &AuthResult) {
        // With no method left, the connection dropped before any trust.
        let refused = matches!(result, AuthResult::Failure { partial_success: false, remaining_methods } if !remaining_methods.is_empty());
        if let Some(password) = password.filter(|_| !refused) {
            self.secrets.passwords.lock().unwrap().insert(self.target.key(), password);
        }
    }

    async fn with_password(&mut self) -> Result<Option<AuthResult>, Failure> {
        let Target { user, host, .. } = self.target;
        let password = self.password(format!("Password for {user}@{host}: ")).await?;
        let result = self.session.authenticate_password(user, &password).await?;
        self.remember(Some(password), &result);
        Ok(Some(result))
    }

    async fn with_questions(&mut self) -> Result<Option<AuthResult>, Failure> {
        let mut reply = self.session.authenticate_keyboard_interactive_start(&self.target.user, None).await?;
        let mut password = None;
        let result = loop {
            let (title, instructions, questions) = match reply {
                Reply::Success => break AuthResult::Success,
                Reply::Failure { remaining_methods, partial_success } => {
                    break AuthResult::Failure { remaining_methods, partial_success };
                }
                Reply::InfoRequest { name, instructions, prompts } => (name, instructions, prompts),
            };
            self.login.tell(format!("{title}\n{instructions}").trim());
            let mut answers = Vec::new();
            for question in questions {
                let text = format!("({}@{}) {}", self.target.user, self.target.host, question.prompt);
                answers.push(if password.is_none() && question.prompt.trim().eq_ignore_ascii_case("password:") {
                    password.insert(self.password(text).await?).clone()
                } else {
                    let kind = if question.echo { PromptKind::Visible } else { PromptKind::Secret };
                    self.login.ask(kind, text, &format!("the login asks {:?}", question.prompt.trim())).await?
                });
            }
            reply = self.session.authenticate_keyboard_interactive_respond(answers).await?;
        };
        self.remember(password, &result);
        Ok(Some(result))
    }
}

/// sshd's default `MaxAuthTries`.
const TOO_MANY_KEYS: usize = 6;

fn hung_up(tried: &[String]) -> Failure {
    match tried.len() {
        ..TOO_MANY_KEYS => Unreachable.because("the server closed the connection during the login"),
        count => Refused.because(format!(
            "the server hung up after {count} keys; name the right one with IdentityFile and `IdentitiesOnly yes`"
        )),
    }
}

/// Learns whether the server would take a key, without signing.
struct Decline;

impl russh::Signer for Decline {
    type Error = russh::SendError;

    async fn auth_sign(&mut self, _: &AgentIdentity, _: Option<HashAlg>, _: Vec<u8>) -> Result<Vec<u8>, Self::Error> {
        Err(russh::SendError {})
    }
}
