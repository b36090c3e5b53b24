//! A phased task's files, and the check that its verify phase changed nothing. All of this blocks.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use mework_shared::{
    HostPath,
    wire::{ArtifactWork, Digest, Fault, Fingerprint, MAX_ARTIFACT_BYTES, Outcome},
};
use tokio_util::sync::CancellationToken;

use crate::{
    files,
    level::text::{self, Links},
    locks,
    offload::UntilAbandoned,
    sys,
    undo::{Git, git},
};

const MAX_FINGERPRINTED_FILES: usize = 50_000;

pub fn changes_files(work: &ArtifactWork) -> bool {
    match work {
        ArtifactWork::Read(_) | ArtifactWork::Fingerprint { .. } => false,
        ArtifactWork::Remove(_) | ArtifactWork::HideFromGit(_) => true,
    }
}

pub fn perform(
    root: &HostPath,
    work: ArtifactWork,
    git: Option<Git>,
    abandoned: &CancellationToken,
) -> Result<Outcome, Fault> {
    let root = files::real_folder(root)?;
    let git = git.filter(|_| files::in_git(&root));
    let result = match work {
        ArtifactWork::Read(names) => {
            let read = |name: &String| text::read(&root.join(name), MAX_ARTIFACT_BYTES, Links::Refuse);
            Ok(Outcome::Texts(names.iter().map(read).collect()))
        }
        ArtifactWork::Remove(names) => {
            names.iter().try_for_each(|name| remove(&root.join(name))).map(|()| Outcome::Nothing)
        }
        ArtifactWork::HideFromGit(names) => {
            git.iter().try_for_each(|git| exclude(git, &root, &names)).map(|()| Outcome::Nothing)
        }
        ArtifactWork::Fingerprint { commit, also } => {
            fingerprint(git, &root, commit, also, abandoned).map(Outcome::Fingerprint)
        }
    };
    result.map_err(files::failed_at(&root))
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn exclude(git: &Git, root: &Path, names: &[String]) -> io::Result<()> {
    let file = root.join(git.line(root, &["rev-parse", "--git-path", "info/exclude"])?);
    let folder = git.line(root, &["rev-parse", "--show-prefix"])?;
    let literal = |c: char| "\\*?[".contains(c).then_some('\\').into_iter().chain([if c == '\n' { '?' } else { c }]);
    let folder: String = folder.chars().flat_map(literal).collect();

    let _alone = locks::hold(&file);
    let known = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
    let patterns = names.iter().map(|name| format!("/{folder}{name}"));
    let missing: String = patterns.filter(|new| known.lines().all(|line| line != new)).map(|new| new + "\n").collect();
    if missing.is_empty() {
        return Ok(());
    }
    let line_end = if known.is_empty() || known.ends_with('\n') { "" } else { "\n" };
    file.parent().into_iter().try_for_each(fs::create_dir_all)?;
    fs::File::options().create(true).append(true).open(file)?.write_all(format!("{line_end}{missing}").as_bytes())
}

fn fingerprint(
    git: Option<Git>,
    root: &Path,
    mut commit: Option<String>,
    also: Vec<String>,
    abandoned: &CancellationToken,
) -> io::Result<Fingerprint> {
    let mut tracked = Vec::new();
    if let Some(git) = git {
        if commit.is_none() {
            commit = Some(git.line(root, &["rev-parse", "--quiet", "--verify", "HEAD"])?);
            commit.take_if(|id| id.is_empty());
        }
        tracked = git.differing(root, commit.as_deref())?;
    }
    let paths: Vec<_> = git::items(&tracked).map(sys::path_from_bytes).chain(also.iter().map(Into::into)).collect();
    if paths.len() > MAX_FINGERPRINTED_FILES {
        return Err(io::Error::other(format!("over {MAX_FINGERPRINTED_FILES} files differ from the last commit")));
    }
    let files = paths.iter().map(|path| (path.to_string_lossy().into(), digest(&root.join(path), abandoned).ok()));
    Ok(Fingerprint { commit, files: files.collect() })
}

fn digest(path: &Path, abandoned: &CancellationToken) -> io::Result<Digest> {
    let (mut hasher, mut digest) = (blake3::Hasher::new(), Digest::default());
    if let Ok(target) = fs::read_link(path) {
        hasher.update(target.as_os_str().as_encoded_bytes());
    } else {
        let (file, metadata) = files::open(path)?;
        hasher.update(&sys::mode_of(&metadata).to_le_bytes()).update_reader(UntilAbandoned::new(file, abandoned))?;
    }
    hasher.finalize_xof().fill(&mut digest);
    Ok(digest)
}
