//! `cp`: one job packs and another unpacks, on any two machines. Each resumes by itself after a cut.

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use mework_hosts::pipe::{Input, Output, Pipe, Role};
use mework_shared::wire::{Channel, Exit, Job};
use tokio::sync::mpsc;

use crate::{controller::Controller, job::RemoteJob, terminal::signals::Signals, view};

const MAX_COMPLAINT_BYTES: usize = 4096;

pub async fn copy_all(controller: &Controller, sources: &[String], mut target: String) -> Result<()> {
    // Several sources can only go into a folder.
    if sources.len() > 1 && !target.ends_with([':', '/']) {
        target.push('/');
    }
    for source in sources {
        copy(controller, source, &target).await?;
    }
    Ok(())
}

async fn copy(controller: &Controller, source: &str, target: &str) -> Result<()> {
    let (source, target) = (controller.address(source)?, controller.address(target)?);
    let name = if source.path.as_str() == "~" { "." } else { source.path.file_name() }.to_owned();
    let packer = RemoteJob::prepare(controller, &source.machine, Job::Pack(source.path)).await?;
    let unpacker =
        RemoteJob::prepare(controller, &target.machine, Job::Unpack { target: target.path, name: name.clone() })
            .await?;

    let bar = view::progress_bar(&name, 0);
    let result = Signals::listen()?.unless_received(transfer(&packer, &unpacker, &bar)).await;
    bar.finish_and_clear();
    tokio::join!(packer.release(), unpacker.release());
    result
}

async fn transfer(packer: &RemoteJob, unpacker: &RemoteJob, bar: &ProgressBar) -> Result<()> {
    let (Pipe { output: packed, .. }, packing) = packer.follow(Role::Owner);
    let (Pipe { input, output: said }, unpacking) = unpacker.follow(Role::Owner);
    let pack = async {
        let (exit, complaint) = tokio::join!(packing, pass_on(packed, Some((&input, bar))));
        check(packer, exit?, &complaint)?;
        // Only now does the other side see the end, so the first to fail is the one that knows why.
        drop(input);
        Ok(())
    };
    let unpack = async {
        let (exit, complaint) = tokio::join!(unpacking, pass_on(said, None));
        check(unpacker, exit?, &complaint)
    };
    tokio::try_join!(pack, unpack).map(drop)
}

/// Returns the job's stderr.
async fn pass_on(mut output: mpsc::Receiver<Output>, to: Option<(&mpsc::Sender<Input>, &ProgressBar)>) -> Vec<u8> {
    let mut complaint = Vec::new();
    while let Some(output) = output.recv().await {
        match (output, to) {
            (Output::Bytes(Channel::Stdout, bytes), Some((input, bar))) => {
                if let Some(total) = bytes.first_chunk().filter(|_| bar.position() == 0) {
                    bar.set_length(u64::from_le_bytes(*total));
                }
                bar.inc(bytes.len() as u64);
                let _ = input.send(Input::Bytes(bytes)).await;
            }
            (Output::Bytes(Channel::Stderr, bytes), _) if complaint.len() < MAX_COMPLAINT_BYTES => {
                complaint.extend(bytes)
            }
            _ => {}
        }
    }
    complaint
}

fn check(job: &RemoteJob, exit: Exit, complaint: &[u8]) -> Result<()> {
    if exit.success() { Ok(()) } else { bail!("{}: {}", job.machine, String::from_utf8_lossy(complaint)) }
}
