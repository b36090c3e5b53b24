//! The real `mework` binary, against real SSH servers and a scripted model.

mod approvals;
mod bootstrap;
mod commands;
mod controller;
mod conversations;
mod file_tools;
mod known_hosts;
mod link_loss;
mod login;
mod providers;
mod scene;
mod tasks;
mod terminals;
mod transfers;
mod transports;
mod write_guards;
