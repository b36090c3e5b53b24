//! `cp`: one end packs and the other unpacks. On a host, an end is a job, which resumes by itself after a cut. On this
//! machine it is a thread, which spares every byte the way through the controller and the local agent.

use std::{io, path::PathBuf};

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use futures_util::{FutureExt, future::LocalBoxFuture};
use indicatif::ProgressBar;
use mework_hosts::pipe::{Input, Output, Pipe, Role};
use mework_protocol::address::{Address, Machine};
use mework_shared::{
    HostPath, archive, io_cause,
    wire::{Channel, Exit, Job},
};
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use crate::{controller::Controller, job::RemoteJob, terminal::signals::Signals, view};

const MAX_COMPLAINT_BYTES: usize = 4096;
const QUEUED_PIECES: usize = 64;

pub async fn copy_all(controller: &Controller, sources: &[String], mut target: String) -> Result<()> {
    // Several sources can only go into a folder.
    if sources.len() > 1 && !target.ends_with([':', '/']) {
        target.push('/');
    }
    for source in sources {
        copy(controller, controller.address(source)?, controller.address(&target)?).await?;
    }
    Ok(())
}

async fn copy(controller: &Controller, source: Address, target: Address) -> Result<()> {
    let name = if source.path.as_str() == "~" { "." } else { source.path.file_name() }.to_owned();
    let job_on = async |machine: &Machine, job| match machine {
        Machine::Local => Ok(None),
        host => RemoteJob::prepare(controller, host, job).await.map(Some),
    };
    let packer = job_on(&source.machine, Job::Pack(source.path.clone())).await?;
    let unpacker = job_on(&target.machine, Job::Unpack { target: target.path.clone(), name: name.clone() }).await?;

    let (bar, threads) = (view::progress_bar(&name, 0), TaskTracker::new());
    let (input, unpacking) = match &unpacker {
        Some(job) => unpack_there(job),
        None => unpack_here(target.path, name, &threads),
    };
    let packing = async {
        let onward = Onward { input, bar: bar.clone() };
        match &packer {
            Some(job) => pack_there(job, &onward).await,
            None => pack_here(&source.path, onward.clone()).await,
        }
    };
    // The other end sees the input close only after the packer's failure is known, so the first to fail knows why.
    let result = Signals::listen()?.unless_received(async { tokio::try_join!(packing, unpacking) }).await;
    bar.finish_and_clear();
    // An unfinished copy is removed by its thread.
    threads.close();
    tokio::join!(
        threads.wait(),
        futures_util::future::join_all(packer.iter().chain(&unpacker).map(RemoteJob::release))
    );
    result.map(drop)
}

/// From the packer to the unpacker.
#[derive(Clone)]
struct Onward {
    input: mpsc::Sender<Input>,
    bar: ProgressBar,
}

impl Onward {
    fn counted(&self, bytes: Bytes) -> Input {
        if let Some(total) = bytes.first_chunk().filter(|_| self.bar.position() == 0) {
            self.bar.set_length(u64::from_le_bytes(*total));
        }
        self.bar.inc(bytes.len() as u64);
        Input::Bytes(bytes)
    }
}

impl io::Write for Onward {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.input.blocking_send(self.counted(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Arriving {
    input: mpsc::Receiver<Input>,
    piece: Bytes,
}

impl io::Read for Arriving {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty()
            && let Some(Input::Bytes(bytes)) = self.input.blocking_recv()
        {
            self.piece = bytes;
        }
        (&self.piece.split_to(buffer.len().min(self.piece.len()))[..]).read(buffer)
    }
}

fn here(path: &HostPath) -> PathBuf {
    let path = std::path::Path::new(path.as_str());
    path.strip_prefix("~").ok().zip(std::env::home_dir()).map_or(path.into(), |(rest, home)| home.join(rest))
}

fn failed_here(error: io::Error) -> anyhow::Error {
    anyhow!("Local: {}", io_cause(&error))
}

async fn pack_here(source: &HostPath, onward: Onward) -> Result<()> {
    let (source, input) = (here(source), onward.input.clone());
    let packed = tokio::task::spawn_blocking(move || archive::pack(&source, onward)).await?;
    // If the unpacker has gone, it says why.
    if input.is_closed() { Ok(()) } else { packed.map_err(failed_here) }
}

type Unpacking<'a> = (mpsc::Sender<Input>, LocalBoxFuture<'a, Result<()>>);

fn unpack_here(target: HostPath, name: String, threads: &TaskTracker) -> Unpacking<'static> {
    let (sender, input) = mpsc::channel(QUEUED_PIECES);
    let arriving = Arriving { input, piece: Bytes::new() };
    let thread = threads
        .spawn_blocking(move || archive::unpack(arriving, here(&target), target.names_a_folder(), &name, |_| ()));
    (sender, async { thread.await?.map_err(failed_here) }.boxed_local())
}

async fn pack_there(job: &RemoteJob, onward: &Onward) -> Result<()> {
    let (Pipe { output, .. }, running) = job.follow(Role::Owner);
    let (exit, complaint) = tokio::join!(running, pass_on(output, Some(onward)));
    check(job, exit?, &complaint)
}

fn unpack_there(job: &RemoteJob) -> Unpacking<'_> {
    let (Pipe { input, output }, running) = job.follow(Role::Owner);
    let unpacking = async {
        let (exit, complaint) = tokio::join!(running, pass_on(output, None));
        check(job, exit?, &complaint)
    };
    (input, unpacking.boxed_local())
}

/// Returns the job's stderr.
async fn pass_on(mut output: mpsc::Receiver<Output>, onward: Option<&Onward>) -> Vec<u8> {
    let mut complaint = Vec::new();
    while let Some(output) = output.recv().await {
        match (output, onward) {
            (Output::Bytes(Channel::Stdout, bytes), Some(onward)) => {
                drop(onward.input.send(onward.counted(bytes)).await)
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
