//! The web page: its files, and who may use the API from it.

mod files;
mod sessions;

pub use self::{
    files::{File, Page},
    sessions::{Session, Sessions},
};
