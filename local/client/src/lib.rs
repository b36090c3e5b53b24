//! Finds or starts the controller of a Mework home, and sends it commands.
//!
//! A [`Client`](client::Client) begins an [`Exchange`](exchange::Exchange) for each command. What the updates mean to a
//! person is up to the caller: this crate shows nothing, and knows nothing of the engine, the store or the hosts.

pub mod client;
pub mod exchange;
pub mod launch;
