//! What a host's controller needs of the laptop's set-up: the global level, presets, projects and the user's choices.
//!
//! Each version of the global level has a folder of its own there, so that no laptop changes what another's turn reads.

use std::{
    fs,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use base64::prelude::*;
use mework_catalog::{choices::ByLevel, layout};
use mework_config::context::Context;
use mework_hosts::names::{Meaning, Names};
use mework_protocol::{
    address::Machine,
    home::Home,
    moves::SetUpTaken,
    presets::Preset,
    projects::Project,
    settings::{GLOBAL, Kind},
};
use mework_runtime::{Runtime, pausing};
use serde::{Deserialize, Serialize};

use crate::{Remotes, archive};

/// Their hooks and servers run on the laptop, and their settings may hold keys.
const STAY_HERE: [&str; 2] = ["mcp.json", "hooks.json"];
const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 64 * 1024 * 1024;
/// A copy that no laptop has asked for in this time is deleted when the controller starts.
const KEPT_UNUSED: Duration = Duration::from_hours(7 * 24);

pub struct SetUp {
    digest: String,
    folder: PathBuf,
    /// Below `folder`, each with whether it is executable.
    files: Vec<(String, bool)>,
    stored: Stored,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    presets: Vec<Preset>,
    projects: Vec<Project>,
    choices: ByLevel,
}

#[derive(Serialize, Deserialize)]
struct Archive {
    /// Each with whether it is executable, and its bytes as base64.
    files: Vec<(String, bool, String)>,
    stored: Stored,
}

/// A hook or an MCP server of the global level runs on the laptop.
pub fn runs_on_the_laptop(kind: Kind) -> bool {
    matches!(kind, Kind::Hook | Kind::Mcp)
}

impl SetUp {
    /// It is done for each request, so it reads no file.
    pub fn gather(runtime: &Runtime, context: &Context) -> Result<Self> {
        let folder = context.home.path().to_path_buf();
        let mut files = Vec::new();
        let mut versions = String::new();
        for (name, file) in global_files(&folder).with_context(|| format!("Local: can't lend {}", folder.display()))? {
            versions += &format!("{name} {} {:?} {:?}\n", file.len(), file.modified().ok(), file.permissions());
            files.push((name, is_executable(&file)));
        }
        let stored = Stored::gather(runtime)?;
        let digest = mework_formats::long_digest(&(versions + &serde_json::to_string(&stored)?));
        Ok(Self { digest, folder, files, stored })
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn pack(&self, runtime: &Runtime) -> Result<String> {
        let mut files = Vec::new();
        for (name, is_executable) in &self.files {
            let file = self.folder.join(name);
            let bytes = fs::read(&file).with_context(|| format!("Local: can't read {}", file.display()))?;
            files.push((name.clone(), *is_executable, BASE64_STANDARD.encode(bytes)));
        }
        let mut stored = self.stored.clone();
        let messages = stored.presets.iter_mut().flat_map(|preset| &mut preset.template);
        for image in messages.flat_map(|message| message.images_mut()) {
            *image = runtime.store.whole(image)?;
        }
        archive::pack(&Archive { files, stored }).context("the set-up can't be sent")
    }
}

impl Stored {
    fn gather(runtime: &Runtime) -> Result<Self> {
        let mut projects = runtime.library.projects()?;
        projects.retain(|project| project.workspaces.iter().all(|workspace| workspace.host != Machine::Local));
        for project in &mut projects {
            // It changes with each message.
            project.last_settings = None;
        }
        let mut choices = runtime.catalog.choices.all()?;
        if let Some(global) = choices.get_mut(GLOBAL) {
            std::sync::Arc::make_mut(global).accepted.retain(|choice| !choice.kind.is_some_and(runs_on_the_laptop));
        }
        Ok(Self { presets: runtime.store.presets()?, projects, choices })
    }

    fn store(self, runtime: &Runtime) -> Result<()> {
        for preset in &self.presets {
            runtime.library.add_preset(preset, true)?;
        }
        for project in self.projects {
            runtime.library.borrow_project(project)?;
        }
        for (level, lent) in self.choices {
            runtime.catalog.choices.change(&level, |choice| choice.clone_from(&lent))?;
        }
        Ok(())
    }
}

fn global_files(folder: &Path) -> Result<Vec<(String, fs::Metadata)>> {
    let mut files = Vec::new();
    let mut bytes = 0;
    for part in layout::HOME.parts().iter().filter(|part| !STAY_HERE.contains(&part.as_str())) {
        if !folder.join(part).exists() {
            continue;
        }
        let mut walk = ignore::WalkBuilder::new(folder.join(part));
        walk.standard_filters(false).follow_links(true).sort_by_file_name(Ord::cmp);
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git").build() {
            let entry = match entry {
                // A link to nothing is nothing on either machine.
                Err(error) if error.io_error().is_some_and(|it| it.kind() == std::io::ErrorKind::NotFound) => continue,
                entry => entry?,
            };
            let file = entry.metadata()?;
            if !file.is_file() {
                continue;
            }
            bytes += file.len();
            ensure!(
                files.len() < MAX_FILES && bytes <= MAX_BYTES,
                "with {part}, it is over the limit of {MAX_FILES} files or {} MiB",
                MAX_BYTES >> 20
            );
            let steps = entry.path().strip_prefix(folder)?.iter().map(|step| step.to_string_lossy());
            files.push((steps.collect::<Vec<_>>().join("/"), file));
        }
    }
    Ok(files)
}

#[cfg(unix)]
fn is_executable(file: &fs::Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}

/// On a host. The work that has waited for a laptop then goes on.
pub fn take(remotes: &Remotes, context: &Context, archive: Option<&str>) -> Result<SetUpTaken> {
    let Remotes { runtime, scheduler, .. } = remotes;
    let loan = context.surroundings.loan.as_ref().context("only a laptop's controller sends a set-up")?;
    let folder = context.global_folder();
    match archive {
        Some(archive) => unpack(runtime, archive::unpack(archive)?, &folder).context("Local: can't keep the set-up")?,
        None if !folder.exists() => return Ok(SetUpTaken::IsLacking),
        // Its time says that it is in use.
        None => drop(fs::File::open(&folder).and_then(|folder| folder.set_modified(std::time::SystemTime::now()))),
    }
    let here = Meaning::Here { key: loan.host_key.clone() };
    Names::remember(&context.home.machine_names(), &loan.host, here).context("Local: can't note this host's name")?;

    let any_waits = || anyhow::Ok(pausing::any_waits(runtime)? || mework_phased::moving::any_waits(scheduler)?);
    if !any_waits()? {
        return Ok(SetUpTaken::Ready);
    }
    pausing::go_on(runtime, &context.surroundings);
    mework_phased::moving::go_on(scheduler, &context.surroundings);
    Ok(if any_waits()? { SetUpTaken::WorkWaits } else { SetUpTaken::WorkGoesOn })
}

/// The folder comes last, and whole, so that it stands for all of the rest.
fn unpack(runtime: &Runtime, Archive { files, stored }: Archive, folder: &Path) -> Result<()> {
    stored.store(runtime)?;
    let lent = folder.parent().context("it has no folder")?;
    fs::create_dir_all(lent)?;
    let draft = tempfile::tempdir_in(lent)?;
    for (name, is_executable, base64) in files {
        let is_below = Path::new(&name).components().all(|step| matches!(step, Component::Normal(_)));
        ensure!(is_below, "{name:?} is not a file of the global level");
        let file = draft.path().join(name);
        fs::create_dir_all(file.parent().unwrap_or(draft.path()))?;
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_executable { 0o700 } else { 0o600 });
        #[cfg(not(unix))]
        let _ = is_executable;
        let mut file = options.write(true).create(true).truncate(true).open(file)?;
        std::io::Write::write_all(&mut file, &BASE64_STANDARD.decode(base64)?)?;
    }
    match fs::rename(draft.path(), folder) {
        // Two requests have brought it at once.
        Err(_) if folder.exists() => Ok(()),
        renamed => Ok(renamed?),
    }
}

/// Only as a controller starts, when no turn is reading any.
pub fn delete_unused(home: &Home) {
    for copy in fs::read_dir(home.lent()).into_iter().flatten().flatten() {
        let age = copy.metadata().and_then(|folder| folder.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_UNUSED) {
            let _ = fs::remove_dir_all(copy.path());
        }
    }
}

/// The hooks and servers that new conversations on the laptop get by themselves, and those on a host can't.
pub fn left_behind(remotes: &Remotes) -> Result<Vec<(Kind, String)>> {
    let global = remotes.runtime.catalog.choices.of(GLOBAL)?;
    let accepted = global.accepted.iter().filter_map(|choice| Some((choice.kind?, choice.name.clone())));
    Ok(accepted.filter(|(kind, _)| runs_on_the_laptop(*kind)).collect())
}
