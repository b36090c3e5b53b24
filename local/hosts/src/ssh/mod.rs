//! SSH through russh, configured by OpenSSH itself.

mod auth;
mod config;
mod config_text;
mod handler;
mod identities;
mod known_hosts;
mod sessions;
pub mod unapplied;

pub use self::{
    config::{KEY_PREFIX, Target, arguments},
    config_text::{aliases, config_file},
    sessions::Sessions,
};
use crate::{ErrorKind, error::Failure};

const USE_OPENSSH: &str = "set transport = \"openssh\" under [hosts.NAME] in config.toml to use the system's ssh";

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        match error {
            russh::Error::NoCommonAlgo { .. } => ErrorKind::Unusable.because(format!("{error}; {USE_OPENSSH}")),
            russh::Error::SendError | russh::Error::RecvError | russh::Error::Disconnect | russh::Error::HUP => {
                ErrorKind::Unreachable.because("the server closed the connection")
            }
            error => ErrorKind::Unreachable.because(error),
        }
    }
}
