//! Dev servers on a workspace's machine, and the ways to look at one: the model's page, and the user's own browser.

mod forward;
pub mod launch;
mod page;

use mework_shared::RequestId;
use serde::{Deserialize, Serialize};

pub use self::page::{MAX_BROWSERS, Page, Visit};

/// This is a storage format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DevServer {
    /// As its machine sees it.
    pub url: String,
    /// The job that runs it. `None` for one that Mework did not start.
    pub job: Option<RequestId>,
    /// Its machine and workspace, the same in every conversation.
    pub place: String,
    /// The port of this machine that leads to it.
    #[serde(skip)]
    pub forwarded_from: Option<u16>,
}
