//! Which paths a confined command or a file tool may read and write. The lists and their meaning are here, once.

mod caches;
mod denied;
mod keys;
mod layout;
mod protected;

pub use self::{
    denied::globs,
    keys::is_key_variable,
    layout::{Access, Layout, hidden_paths},
    protected::is_protected_name,
};
