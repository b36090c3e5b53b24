//! Commands that ask first. Such a command fails with a question, changes nothing, and is sent again with that
//! question as `confirmed`. If things have changed meanwhile the question is another, so it is asked again.

use anyhow::{Result, ensure};
use mework_protocol::confirmation::{Concern, Unconfirmed};

use crate::context::Context;

impl Context {
    pub(crate) fn confirm(&self, question: String, concern: Concern) -> Result<()> {
        ensure!(self.confirmed.as_ref() == Some(&question), Unconfirmed { question, concern });
        Ok(())
    }
}
