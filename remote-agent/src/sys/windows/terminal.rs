//! A console doesn't say whether it echoes, so a secret could not be told from an answer.

use std::{fs::File, io, process::Command};

use crate::sys::Echo;

pub fn give_terminal(_: &mut Command) -> io::Result<(File, File)> {
    Err(io::Error::other("a model's command gets no terminal on Windows. Ask the user to run it"))
}

pub fn echo_of(_: &File) -> Echo {
    Echo { is_on: false, waits_for_a_line: false }
}
