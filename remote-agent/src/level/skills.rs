//! Skills' folders: listing, copying and removing them.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use mework_shared::{
    HostPath,
    wire::{MAX_DOCUMENT_BYTES, Scan, SkillFolder},
};

use super::text::{self, Links};
use crate::{disk, files, sys};

const MAX_SKILLS: usize = 2_000;
/// All manifests of one level, as they are sent.
const MAX_LISTED_BYTES: usize = 16 * 1024 * 1024;
const MAX_ARCHIVE_BYTES: usize = 30 * 1024 * 1024;
/// Of a body line that stands in for a name or a description.
const MAX_LINE_BYTES: usize = 400;
const KEEP_CACHED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub fn list(folder: &Path, wanted: &Scan, problems: &mut Vec<String>) -> Vec<SkillFolder> {
    let mut names = wanted.whole_skills.clone();
    if wanted.lists_skills {
        match fs::read_dir(folder) {
            Ok(entries) => {
                names.extend(entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => problems.push(format!("{}: {}", folder.display(), files::cause(&error))),
        }
    }
    names.retain(|name| HostPath::from(name).file_name() == name && !name.starts_with('.'));
    names.sort_unstable();
    names.dedup();
    if names.len() > MAX_SKILLS {
        problems.push(format!("{}: only the first {MAX_SKILLS} skills are listed", folder.display()));
        names.truncate(MAX_SKILLS);
    }
    let describe = |name: String| {
        let manifest = text::read(&folder.join(&name).join("SKILL.md"), MAX_DOCUMENT_BYTES, Links::Follow)?.text;
        let manifest =
            if wanted.whole_skills.contains(&name) { manifest } else { manifest.map(|text| start_of(&text)) };
        Some(SkillFolder { real_path: files::host_path(&sys::canonicalize(folder.join(&name)).ok()?), name, manifest })
    };
    let mut skills = Vec::new();
    let mut bytes = 0;
    for skill in names.into_iter().filter_map(describe) {
        bytes += skill.manifest.as_ref().map_or(0, String::len);
        if bytes > MAX_LISTED_BYTES {
            problems.push(format!(
                "{}: only the first {} skills are listed, since their manifests are over {} MiB together",
                folder.display(),
                skills.len(),
                MAX_LISTED_BYTES >> 20
            ));
            break;
        }
        skills.push(skill);
    }
    skills
}

/// All that a listing needs: the front matter, and where that lacks a field, the line that stands in for it.
fn start_of(manifest: &str) -> String {
    let lines: Vec<&str> = manifest.trim_start().lines().collect();
    let mut fences = lines.iter().enumerate().filter(|(_, line)| line.trim_end() == "---").map(|(at, _)| at);
    let (front, body) = lines.split_at(fences.next().filter(|at| *at == 0).and(fences.next()).map_or(0, |at| at + 1));
    let first = |is_heading| body.iter().find(|line| !line.trim().is_empty() && line.starts_with('#') == is_heading);
    let lacks =
        |key: &str| !front.iter().any(|line| line.strip_prefix(key).is_some_and(|value| value.trim().len() > 2));
    let firsts = [first(true).filter(|_| lacks("name:")), first(false).filter(|_| lacks("description:"))]
        .into_iter()
        .flatten()
        .map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]);
    front.iter().copied().chain(firsts).collect::<Vec<_>>().join("\n")
}

pub fn remove(folder: &Path) -> io::Result<()> {
    // This removes a link without following it.
    fs::remove_dir_all(folder)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

struct Capped(Vec<u8>);

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_ARCHIVE_BYTES {
            return Err(io::Error::other(format!("the skill is over {} MiB", MAX_ARCHIVE_BYTES >> 20)));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The same files always give the same bytes.
pub fn pack(folder: &Path) -> io::Result<Vec<u8>> {
    let (folder, mut archive) = (sys::canonicalize(folder)?, tar::Builder::new(Capped(Vec::new())));
    archive.mode(tar::HeaderMode::Deterministic);
    let mut walker = ignore::WalkBuilder::new(&folder);
    walker.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(|entry| entry.file_name() != ".git");
    for entry in walker.build().skip(1) {
        let entry = entry.map_err(io::Error::other)?;
        // A link to a file is followed, since its target may not exist where the copy goes.
        if let Some(name) = entry.path().strip_prefix(&folder).ok().filter(|_| entry.path().is_file()) {
            archive.append_path_with_name(entry.path(), name)?;
        }
    }
    Ok(archive.into_inner()?.0)
}

/// A folder that exists is left as it is.
pub fn unpack(archive: &[u8], folder: &Path) -> io::Result<()> {
    let parent = folder.parent().ok_or(io::ErrorKind::InvalidInput)?;
    if !folder.exists() {
        fs::create_dir_all(parent)?;
        let draft = tempfile::Builder::new().prefix(".mework-").tempdir_in(parent)?;
        let mut archive = tar::Archive::new(archive);
        archive.set_preserve_mtime(false);
        archive.unpack(draft.path().join("skill"))?;
        fs::rename(draft.path().join("skill"), folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}

pub fn cache(cache: &Path, name: &str, archive: &[u8]) -> io::Result<PathBuf> {
    let version = cache.join(&blake3::hash(archive).to_hex()[..12]);
    let folder = version.join(HostPath::from(name).file_name());
    unpack(archive, &folder)?;
    fs::write(version.join(".used"), "used")?;
    Ok(folder)
}

pub fn tidy_cache(cache: &Path) {
    let is_unused = |version: &PathBuf| {
        [version.join(".used"), version.clone()].iter().all(|path| disk::is_older(path, KEEP_CACHED))
    };
    disk::children(cache).filter(is_unused).for_each(|version| drop(fs::remove_dir_all(version)));
}
