//! Reads and changes a `.mework` folder. All of this blocks.

mod documents;
pub mod git_summary;
mod instructions;
pub mod memory;
mod skills;
pub mod text;

use std::{fs, path::Path};

use mework_shared::{
    HostPath,
    wire::{Fault, LevelWork, MAX_INDEX_BYTES, Outcome, Scan, Scanned},
};

pub use self::skills::tidy_cache;
use self::text::Links;
use crate::{disk::children, environment::Environment, files, paths, sys};

const MAX_NAMED_FILES: usize = 200;
const MAX_DESCRIPTION_FILES: usize = 100;
const MAX_DESCRIPTION_BYTES: usize = 64 * 1024;

/// What to name if the work gets stuck.
pub fn path_of(work: &LevelWork, skill_cache: &Path) -> HostPath {
    match work {
        LevelWork::Scan(scan) => scan.root.clone(),
        LevelWork::InstructionsFor { root, file } => root.resolve(file.as_str()),
        LevelWork::ReadMemory { level: path, .. }
        | LevelWork::MakeFolder(path)
        | LevelWork::RemoveSkill(path)
        | LevelWork::PackSkill(path)
        | LevelWork::CopySkill { to: path, .. } => path.clone(),
        LevelWork::CacheSkill { .. } => files::host_path(skill_cache),
    }
}

pub fn changes_files(work: &LevelWork) -> bool {
    match work {
        LevelWork::Scan(_)
        | LevelWork::InstructionsFor { .. }
        | LevelWork::ReadMemory { .. }
        | LevelWork::PackSkill(_) => false,
        LevelWork::MakeFolder(_)
        | LevelWork::RemoveSkill(_)
        | LevelWork::CopySkill { .. }
        | LevelWork::CacheSkill { .. } => true,
    }
}

pub fn perform(work: LevelWork, environment: &Environment, skill_cache: &Path) -> Result<Outcome, Fault> {
    let at = |path| paths::absolute(path, &paths::home());
    let (path, result) = match &work {
        LevelWork::Scan(wanted) => return scan(wanted, environment).map(|scanned| Outcome::Scanned(scanned.into())),
        LevelWork::InstructionsFor { root, file } => {
            let root = files::real_folder(root)?;
            return Ok(Outcome::Instructions(instructions::above(&paths::absolute(file, &root), &root)));
        }
        LevelWork::ReadMemory { level, name } => return memory::read(&at(level), name).map(Outcome::Text),
        LevelWork::MakeFolder(path) => (at(path), fs::create_dir_all(at(path)).map(|()| Outcome::Nothing)),
        LevelWork::RemoveSkill(path) => (at(path), skills::remove(&at(path)).map(|()| Outcome::Nothing)),
        LevelWork::PackSkill(path) => {
            (at(path), skills::pack(&at(path)).map(|archive| Outcome::Archive(archive.into())))
        }
        LevelWork::CopySkill { from, to } => (at(from), skills::copy(&at(from), &at(to)).map(|()| Outcome::Nothing)),
        LevelWork::CacheSkill { name, archive } => {
            let cached = skills::cache(skill_cache, name, archive);
            (skill_cache.into(), cached.map(|folder| Outcome::Saved(files::host_path(&folder))))
        }
    };
    result.map_err(files::failed_at(&path))
}

fn scan(wanted: &Scan, environment: &Environment) -> Result<Scanned, Fault> {
    let root = files::real_folder(&wanted.root)?;
    let mut scanned = Scanned { root: files::host_path(&root), ..Scanned::default() };
    for collection in &wanted.collections {
        let documents = documents::list(&root, collection, &mut scanned);
        scanned.collections.push(documents);
    }
    for folder in &wanted.listed {
        name_what_is_in(&root, folder, &mut scanned);
    }
    scanned.files =
        wanted.files.iter().map(|(name, most)| text::read(&root.join(name), *most, Links::Follow)).collect();
    for folder in folders_above(&root) {
        let found =
            wanted.files_above.iter().filter_map(|(name, most)| text::read(&folder.join(name), *most, Links::Follow));
        scanned.files_above.extend(found.map(|file| (files::host_path(folder), file)));
    }
    scanned.memory_index = wanted.memory_index.as_ref().and_then(|name| {
        let index = root.join(name);
        text::read(&index, MAX_INDEX_BYTES, Links::Refuse)
            .filter(|_| index.ancestors().take(3).all(|path| !path.is_symlink()))
    });
    if let Some(folder) = &wanted.descriptions {
        let mut paths: Vec<_> =
            children(&root.join(folder)).filter(|path| path.extension().is_some_and(|end| end == "json")).collect();
        paths.sort_unstable();
        if paths.len() > MAX_DESCRIPTION_FILES {
            scanned.problems.push(format!(
                "{}: only the first {MAX_DESCRIPTION_FILES} files are read",
                root.join(folder).display()
            ));
        }
        let read = paths.iter().filter_map(|path| text::read(path, MAX_DESCRIPTION_BYTES, Links::Refuse));
        scanned.descriptions = read.take(MAX_DESCRIPTION_FILES).collect();
    }
    scanned.instructions = wanted.instructions.map(|of| instructions::at_start(&root, of)).unwrap_or_default();
    let is_there = |name: &&String| match name.contains('/') {
        true => sys::is_executable(&root.join(name)),
        false => environment.which(name).is_some(),
    };
    scanned.programs = wanted.programs.iter().filter(is_there).cloned().collect();
    if wanted.wants_aliases {
        scanned.aliases = environment.definitions.aliases();
    }
    if wanted.wants_git_summary {
        let folder = wanted.worktree.as_ref().map_or(&*root, |worktree| Path::new(worktree.as_str()));
        scanned.git_summary = git_summary::of(folder, environment);
    }

    let variables = environment.for_job();
    let texts = scanned.files.iter().flatten().filter_map(|file| file.text.as_ref().ok());
    let names = texts.flat_map(|text| text.split("${").skip(1)).filter_map(|rest| rest.split(['}', ':']).next());
    let value = |name: &str| Some((name.into(), variables.get(std::ffi::OsStr::new(name))?.to_str()?.into()));
    scanned.variables = names.filter_map(value).collect();
    Ok(scanned)
}

/// A folder of that name further up in the repository is named as a whole.
fn name_what_is_in(root: &Path, folder: &str, scanned: &mut Scanned) {
    let paths = documents::visible_children(&root.join(folder));
    if paths.len() > MAX_NAMED_FILES {
        let folder = root.join(folder);
        scanned.problems.push(format!("{}: only its first {MAX_NAMED_FILES} files are named", folder.display()));
    }
    scanned.others.extend(paths.iter().take(MAX_NAMED_FILES).map(|path| files::host_path(path)));
    for above in folders_above(root).filter(|_| folder.starts_with('.')) {
        let path = above.join(folder);
        scanned.others.extend(path.exists().then(|| files::host_path(&path)));
    }
}

/// Up to the top of its repository.
fn folders_above(root: &Path) -> impl Iterator<Item = &Path> {
    let top = files::git_top(root).unwrap_or(root);
    root.ancestors().skip(1).take_while(move |above| above.starts_with(top))
}
