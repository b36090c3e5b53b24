//! A headless Chromium, Chrome or Edge on this machine, with one page, whose connections leave from a host.
//!
//! [`Browser::launch`] starts one in a throwaway profile, [`Browser::open`] shows it a site, and [`Browser::act`] does one
//! [`Action`] there. It is driven over the DevTools protocol on a pair of pipes, so it opens no port, and it ends when
//! this process does, however that ends.
//!
//! This crate knows nothing of dev servers, models or conversations.

mod action;
mod devtools;
mod observed;
mod outline;
mod page;
mod process;
mod proxy;

pub use self::{
    action::{Action, Seen, Severity, Viewport},
    page::Browser,
    process::Program,
};
