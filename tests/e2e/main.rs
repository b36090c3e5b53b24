//! The real `mework` binary, against real SSH servers and a scripted model.

mod approvals;
mod commands;
mod controller;
mod conversations;
mod file_tools;
mod providers;
mod scene;
mod tasks;
mod write_guards;
