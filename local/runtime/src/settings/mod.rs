//! Checks and changes a conversation's settings.

pub mod change;
pub mod key;
mod roles;

use mework_protocol::settings::{Key, Panel, Settings};

use self::key::parse_key;
use crate::turn::call::tool::table::Tools;

/// For one that was not made by setting keys, which are checked one by one.
pub fn check_panel(tools: &Tools, panel: &Panel) -> Result<(), String> {
    let mut copy = Settings { panel: panel.clone(), ..Settings::default() };
    Key::of_panels([panel]).iter().try_for_each(|key| copy.set(key, &panel.get(key)))?;
    panel.tools.iter().try_for_each(|name| parse_key(tools, &format!("tool.{name}")).map(drop))?;
    roles::check(tools, &panel.roles)
}
