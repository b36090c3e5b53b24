//! Dev servers on a workspace's machine, and the ways to look at one: the model's page, and the user's own browser.

pub mod forward;
pub mod launch;
pub mod page;
