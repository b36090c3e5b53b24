use std::fmt::Display;

/// Always names the machine.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{machine}: {cause}")]
pub struct Error {
    pub machine: String,
    pub kind: ErrorKind,
    pub cause: String,
    /// The way to the host was open, and starting the agent there failed.
    pub(crate) is_past_login: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The network or the host is down. Worth another try.
    Unreachable,
    /// The login needs something typed, and nobody is there.
    NeedsInput,
    /// A refused login or an untrusted host key. Never tried again unattended.
    Refused,
    /// The machine can't be used as things stand.
    Unusable,
    /// The link works; the agent declined or failed.
    Agent,
}

impl Error {
    pub fn is_about_the_link(&self) -> bool {
        self.kind != ErrorKind::Agent
    }
}

/// An [`Error`] that doesn't know its machine yet.
#[derive(Debug)]
pub struct Failure {
    pub kind: ErrorKind,
    pub cause: String,
}

impl ErrorKind {
    pub(crate) fn because(self, cause: impl Display) -> Failure {
        Failure { kind: self, cause: cause.to_string() }
    }
}

impl Failure {
    pub fn on(self, machine: &str) -> Error {
        Error { machine: machine.into(), kind: self.kind, cause: self.cause, is_past_login: false }
    }

    pub fn during(self, step: impl Display) -> Self {
        self.kind.because(format!("{step}: {}", self.cause))
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        ErrorKind::Unreachable.because(error)
    }
}

impl From<mework_shared::mux::Error> for Failure {
    fn from(error: mework_shared::mux::Error) -> Self {
        let lost = matches!(error, mework_shared::mux::Error::Lost(_));
        if lost { ErrorKind::Unreachable } else { ErrorKind::Unusable }.because(error)
    }
}

impl From<mework_shared::wire::Fault> for Failure {
    fn from(fault: mework_shared::wire::Fault) -> Self {
        ErrorKind::Agent.because(fault.message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        error.kind.because(error)
    }
}
