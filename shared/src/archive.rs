//! The two ends of `mework cp`, on a host or on the laptop. All of this blocks.
//!
//! What is packed may come from a less trusted machine than the one that unpacks it.

use std::{
    fs,
    io::{self, BufReader, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use crate::{Id, io_cause, wire::CHUNK};

/// How the folder into which a copy is unpacked is called.
pub const STAGING_PREFIX: &str = ".mework-cp-";
/// The archive's one top-level name. The real one never comes from the archive.
const TOP: &str = "item";
/// Follows the archive, so that one that ends early between two entries can't pass for whole.
const COMPLETE: &[u8] = b"complete";

fn at<T>(path: &Path, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| io::Error::other(format!("{}: {}", path.display(), io_cause(&error))))
}

/// Writes the total size as a little-endian `u64`, a tar archive, and a mark that it is complete.
pub fn pack(source: &Path, output: impl Write) -> io::Result<()> {
    let source = at(source, dunce::canonicalize(source))?;
    let (mut paths, mut size) = (Vec::new(), 0);
    for entry in WalkBuilder::new(&source).standard_filters(false).build() {
        let entry = entry.map_err(io::Error::other)?;
        let metadata = entry.metadata().map_err(io::Error::other)?;
        // Sockets, FIFOs and devices have no content to copy.
        if metadata.is_file() || metadata.is_dir() || metadata.is_symlink() {
            size += 512 + if metadata.is_file() { metadata.len().next_multiple_of(512) } else { 0 };
            paths.push(entry.into_path());
        }
    }
    let mut output = BufWriter::with_capacity(4 * CHUNK, output);
    output.write_all(&u64::to_le_bytes(size))?;
    let mut archive = tar::Builder::new(output);
    archive.follow_symlinks(false);
    archive.sparse(false);
    for path in paths {
        let name: PathBuf = Path::new(TOP).join(path.strip_prefix(&source).unwrap_or(&path)).components().collect();
        at(&path, append(&mut archive, &path, &name))?;
    }
    let mut output = archive.into_inner()?;
    output.write_all(COMPLETE)?;
    output.flush()
}

fn append(archive: &mut tar::Builder<impl Write>, path: &Path, name: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_file() {
        return archive.append_path_with_name(path, name);
    }
    // A file that grows or shrinks meanwhile must still fill exactly what its header announces.
    let mut header = tar::Header::new_gnu();
    header.set_metadata(&metadata);
    let mut content = fs::File::open(path)?.take(metadata.len());
    archive.append_data(&mut header, name, &mut content)?;
    if content.limit() == 0 { Ok(()) } else { Err(io::Error::other("it shrank while it was being copied")) }
}

/// Like `cp -R`: the copy goes into `target` as `name` if that is a folder, and otherwise becomes `target`.
///
/// Everything is unpacked beside its destination and moved there only when the whole archive has arrived.
/// `note_staging` is told where that is, and its result is kept meanwhile.
pub fn unpack<Note>(
    input: impl Read,
    target: PathBuf,
    must_be_folder: bool,
    name: &str,
    note_staging: impl FnOnce(&Path) -> Note,
) -> io::Result<()> {
    if must_be_folder {
        at(&target, fs::create_dir_all(&target))?;
    }
    let target = dunce::canonicalize(&target).unwrap_or(target);
    let destination = match Path::new(name).file_name() {
        Some(name) if target.is_dir() => target.join(name),
        _ => target.clone(),
    };
    let folder = if target.is_dir() { &target } else { target.parent().ok_or(io::ErrorKind::InvalidInput)? };
    if !folder.is_dir() {
        return Err(io::Error::other(format!("the folder {} does not exist", folder.display())));
    }
    let staging_name = format!("{STAGING_PREFIX}{}", Id::random());
    let _note = note_staging(&folder.join(&staging_name));
    let staging = at(folder, tempfile::Builder::new().prefix(&staging_name).rand_bytes(0).tempdir_in(folder))?;

    let mut input = BufReader::with_capacity(4 * CHUNK, input);
    input.read_exact(&mut [0; 8])?;
    let mut archive = tar::Archive::new(input);
    archive.unpack(staging.path()).map_err(|error| io::Error::other(with_causes(&error)))?;
    let mut rest = Vec::new();
    archive.into_inner().take(2048).read_to_end(&mut rest)?;
    if !rest.ends_with(COMPLETE) {
        return Err(io::Error::other("the source ended early"));
    }
    merge(&staging.path().join(TOP), &destination)
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

/// Renames `from` to `to`, going inside only where both are real folders.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    let is_folder = |path: &Path| fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir());
    if !is_folder(from) {
        return at(to, fs::rename(from, to));
    }
    // A read-only folder can neither move nor give up its entries.
    let permissions = fs::metadata(from)?.permissions();
    #[cfg(unix)]
    fs::set_permissions(from, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    if is_folder(to) {
        fs::read_dir(from)?
            .try_for_each(|entry| entry.and_then(|entry| merge(&entry.path(), &to.join(entry.file_name()))))
    } else {
        at(to, fs::rename(from, to).and_then(|()| fs::set_permissions(to, permissions)))
    }
}
