//! Windows has no signals. A daemon there finds out by itself that it has lost its socket.

use std::{ffi::OsString, io};

pub enum OtherProcess {}

impl OtherProcess {
    pub fn named(_name: &str) -> Vec<Self> {
        Vec::new()
    }

    pub fn arguments(&self) -> &[OsString] {
        match *self {}
    }

    pub fn nudge(&self) -> bool {
        match *self {}
    }
}

pub struct Nudges;

impl Nudges {
    pub fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub async fn wait(&mut self) {
        std::future::pending().await
    }
}
