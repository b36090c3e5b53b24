//! The catalog: the skills, MCP servers, hooks and tool descriptions of the Mework home and of each workspace's
//! `.mework`, each read on its own machine. Reading runs nothing.

pub mod entries;
pub mod import;
pub mod level;
pub mod listing;
pub mod manage;
pub mod select;
pub mod selected;
pub mod servers;
pub mod watch;

pub use self::{
    entries::{Found, Skill, Thing},
    level::{Level, Read, Wanted, level_id},
};
