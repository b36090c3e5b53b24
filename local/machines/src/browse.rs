//! The user's own look at a machine's files: folders, the editor, path completion and what is not committed.

use anyhow::Result;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use mework_config::context::Context;
use mework_hosts::{
    calls::{self},
    pipe::{Output, Pipe},
};
use mework_models::Image;
use mework_protocol::{
    address::{Address, Machine},
    files::{FileShown, FileVersion, Folder, OpenedFile},
    problem::Problem,
    words::WrongCall,
};
use mework_shared::{
    HostPath,
    wire::{ChangeSet, FileBody, Job, MAX_EDITED_BYTES, Stamp, WholeFile},
};

use crate::Machines;

const MAX_WATCHED_FOLDERS: usize = 1_000;

pub async fn list_folder(machines: &Machines, context: &Context, machine: Machine, path: HostPath) -> Result<Folder> {
    let host = machines.connect(context, &machine).await?;
    let entries = host.work(calls::list_folder(path)).await?;
    let address = Address { machine, path: entries.path.clone() }.to_string();
    Ok(Folder { machine: host.label().into(), address, entries })
}

pub async fn read_file(
    machines: &Machines,
    context: &Context,
    machine: &Machine,
    path: HostPath,
) -> Result<OpenedFile> {
    let host = machines.connect(context, machine).await?;
    let WholeFile { path, digest, body } = host.work(calls::read_file(path)).await?;
    let shown = match body {
        FileBody::Text(text) => FileShown::Text { text },
        FileBody::Other(bytes) => match mework_images::media_type(&bytes) {
            Some(kind) => FileShown::Image {
                image: Image::Whole { media_type: kind.into(), base64: BASE64_STANDARD.encode(bytes).into() },
            },
            None => FileShown::Binary { bytes: bytes.len() },
        },
    };
    Ok(OpenedFile { version: FileVersion { path, digest }, shown })
}

/// Without `over`, the file must not exist.
pub async fn save_file(
    machines: &Machines,
    context: &Context,
    machine: &Machine,
    (path, content): (HostPath, String),
    over: Option<FileVersion>,
) -> Result<FileVersion> {
    let host = machines.connect(context, machine).await?;
    let too_long =
        || WrongCall(format!("{}: {path} is over the limit of {} MiB", host.label(), MAX_EDITED_BYTES >> 20));
    anyhow::ensure!(content.len() <= MAX_EDITED_BYTES, too_long());
    if over.is_none() && host.work(calls::read_file(path.clone())).await.is_ok() {
        anyhow::bail!(Problem::Exists { machine: host.label().into(), path: path.to_string() });
    }
    let seen = over.map(|FileVersion { path, digest }| Stamp { path, digest: Some(digest), metadata: 0 });
    let Stamp { path, digest, .. } =
        machines.write_as_user(&host, *machine == Machine::Local, path, content, seen).await?;
    Ok(FileVersion { path, digest: digest.unwrap_or_default() })
}

pub async fn complete_path(
    machines: &Machines,
    context: &Context,
    machine: &Machine,
    folder: HostPath,
    typed: String,
) -> Result<Vec<String>> {
    let host = machines.connect(context, machine).await?;
    Ok(host.work(calls::complete_path(folder, typed)).await?)
}

pub async fn git_branch(
    machines: &Machines,
    context: &Context,
    machine: &Machine,
    folder: HostPath,
) -> Result<Option<String>> {
    let host = machines.hosts.find(machine, &context.caller).await?;
    anyhow::ensure!(host.platform().is_some(), "{}: it is not connected", host.label());
    Ok(Some(host.work(calls::git_branch(folder)).await?).filter(|name| !name.is_empty()))
}

pub async fn uncommitted(
    machines: &Machines,
    context: &Context,
    machine: &Machine,
    folder: HostPath,
) -> Result<ChangeSet> {
    let host = machines.connect(context, machine).await?;
    Ok(host.work(calls::uncommitted(folder, None)).await?)
}

/// Reports each folder once it is watched, and again whenever something directly in it changes.
pub async fn watch_folders<F: Future<Output = Result<()>>>(
    machines: &Machines,
    context: &Context,
    machine: &Machine,
    folders: Vec<HostPath>,
    report: impl Fn(HostPath) -> F,
) -> Result<()> {
    let too_many = WrongCall(format!("at most {MAX_WATCHED_FOLDERS} folders can be watched at once"));
    anyhow::ensure!(folders.len() <= MAX_WATCHED_FOLDERS, too_many);
    let host = machines.hosts.find(machine, &context.caller).await?;
    let (Pipe { input: _open, mut output }, running) = host.start(Job::WatchFolders(folders.clone())).await?;
    let reports = async {
        let mut number = 0usize;
        while let Some(output) = output.recv().await {
            let Output::Bytes(_, bytes) = output else { continue };
            for byte in bytes {
                match char::from(byte).to_digit(10) {
                    Some(digit) => number = number.saturating_mul(10).saturating_add(digit as usize),
                    None => {
                        let folder = folders.get(std::mem::take(&mut number));
                        let unknown =
                            || anyhow::anyhow!("{}: the agent named a folder that is not watched", host.label());
                        report(folder.ok_or_else(unknown)?.clone()).await?;
                    }
                }
            }
        }
        Ok(())
    };
    tokio::try_join!(async { Ok(running.await?) }, reports).map(drop)
}
