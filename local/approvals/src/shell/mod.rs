//! Takes a command line apart into the simple commands that it would run.

mod allowing;
mod analysis;
mod deletion;
mod denying;
mod find;
mod git;
mod harmless;
mod part;
mod programs;
mod quoted_documents;
mod rating;
mod scripts;
mod surroundings;
mod walk;
mod word;

pub use self::{
    analysis::{Analysis, MAX_ANALYSED_CHARS},
    deletion::Danger,
    part::Part,
    surroundings::Surroundings,
};
