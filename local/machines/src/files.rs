//! The user's own changes to a machine's files. None destroys anything: what must go is set aside on its host.

use anyhow::{Result, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use mework_hosts::{Host, calls};
use mework_protocol::{problem::Problem, words::WrongCall};
use mework_shared::{
    HostPath, Id,
    wire::{MAX_CARRIED_BYTES, SetAside, TextHits, UserWork, WhySetAside},
};

const MAX_SOUGHT_BYTES: usize = 1_000;

pub async fn find(host: &Host, folder: HostPath, text: String) -> Result<TextHits> {
    let is_one_line = (1..=MAX_SOUGHT_BYTES).contains(&text.len()) && !text.contains('\n');
    ensure!(is_one_line, WrongCall(format!("search for one line of 1 to {MAX_SOUGHT_BYTES} bytes")));
    Ok(host.work(calls::find_text(folder, text)).await?)
}

pub async fn download(host: &Host, path: HostPath) -> Result<String> {
    Ok(BASE64_STANDARD.encode(host.work(calls::download(path)).await?))
}

/// With `replace_in`, what is there is set aside under that workspace.
pub async fn upload(host: &Host, path: HostPath, base64: &str, replace_in: Option<HostPath>) -> Result<()> {
    let bytes = BASE64_STANDARD.decode(base64).map_err(|error| WrongCall(format!("{path}: {error}")))?;
    let too_large = format!("{path} is over the {} MiB of an upload; use `mework cp`", MAX_CARRIED_BYTES >> 20);
    ensure!(bytes.len() <= MAX_CARRIED_BYTES, WrongCall(too_large));
    if replace_in.is_none() {
        refuse_if_there(host, &path).await?;
    }
    change(host, UserWork::Create { path, bytes: bytes.into(), replace_in }).await
}

pub async fn make_folder(host: &Host, path: HostPath) -> Result<()> {
    refuse_if_there(host, &path).await?;
    change(host, UserWork::MakeFolder(path)).await
}

pub async fn move_file(host: &Host, from: HostPath, to: HostPath) -> Result<()> {
    refuse_if_there(host, &to).await?;
    change(host, UserWork::Move { from, to }).await
}

pub async fn delete(host: &Host, folder: HostPath, path: HostPath) -> Result<Id> {
    ensure!(is_listed(host, &path).await != Some(false), "{}: {path} is gone already", host.label());
    set_aside(host, SetAside::new(folder, WhySetAside::Deleted, vec![path])).await
}

pub async fn list_set_aside(host: &Host, folder: HostPath) -> Result<Vec<SetAside>> {
    Ok(host.work(calls::list_set_aside(folder)).await?)
}

pub(crate) async fn set_aside(host: &Host, set: SetAside) -> Result<Id> {
    let id = set.id;
    change(host, UserWork::SetAside(set)).await?;
    Ok(id)
}

pub(crate) async fn change(host: &Host, work: UserWork) -> Result<()> {
    Ok(host.work_once(|ticket| calls::change_files(ticket, work)).await?)
}

/// The host refuses too. This gives the refusal its code.
pub(crate) async fn refuse_if_there(host: &Host, path: &HostPath) -> Result<()> {
    let exists = Problem::Exists { machine: host.label().into(), path: path.to_string() };
    ensure!(is_listed(host, path).await != Some(true), exists);
    Ok(())
}

/// `None` if its folder can't be listed whole.
async fn is_listed(host: &Host, path: &HostPath) -> Option<bool> {
    let folder = host.work(calls::list_folder(path.as_str().strip_suffix(path.file_name())?.into())).await.ok()?;
    let is_there = folder.entries.iter().any(|entry| entry.name == path.file_name());
    (is_there || folder.left_out == 0).then_some(is_there)
}
