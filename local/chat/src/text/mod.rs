//! From text to styled lines of a given width. Nothing here knows the terminal or the conversation.

pub mod diff;
pub mod highlight;
pub mod line;
pub mod markdown;
mod marks;
mod pieces;
pub mod style;
mod table;
pub mod units;
pub mod wrap;
