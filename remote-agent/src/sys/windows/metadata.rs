//! Reads and sets what a file has apart from its content. A mode says only whether the file is read-only.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    os::windows::{ffi::OsStrExt, fs::OpenOptionsExt, io::AsRawHandle},
    path::{Path, PathBuf},
    ptr,
};

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, GetDiskFreeSpaceExW,
    GetFileInformationByHandle,
};

use crate::sys::{Attributes, DRAFT_PREFIX, Facts, Identity, Shape, time_of};

pub struct OpenFolder(PathBuf);

impl OpenFolder {
    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self(path.into()))
    }

    pub fn facts_of(&self, name: &OsStr) -> io::Result<Facts> {
        facts_of(&self.0.join(name))
    }
}

/// A link is not followed.
pub fn facts_of(path: &Path) -> io::Result<Facts> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    let file = File::options().access_mode(0).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `found` outlives the call.
    if unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) } == 0 {
        return Err(io::Error::last_os_error());
    }
    let shape = if metadata.is_symlink() {
        Shape::Link
    } else if metadata.is_dir() {
        Shape::Folder
    } else {
        Shape::File
    };
    let mode = match shape {
        Shape::File if metadata.permissions().readonly() => 0o444,
        Shape::File => 0o644,
        _ => 0o755,
    };
    let modified = time_of(metadata.modified()?);
    Ok(Facts {
        shape,
        // A new file inherits the birth time of one that had its name, but the index is not used again.
        identity: Identity {
            device: found.dwVolumeSerialNumber.into(),
            number: u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow),
            born: None,
        },
        mode,
        size: metadata.len(),
        modified,
        touched: modified,
        is_linked: shape == Shape::File && found.nNumberOfLinks > 1,
    })
}

pub fn attributes_of(_file: &File) -> io::Result<Attributes> {
    Ok(Attributes::default())
}

pub fn set_attributes(_file: &File, _wanted: &Attributes) -> io::Result<()> {
    Ok(())
}

/// Every file has one, so every file is written in place, which keeps its other streams too.
pub fn has_hidden_access_list(_file: &File) -> bool {
    true
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

pub fn temporary_file_in(folder: &Path, _mode: u32) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder)
}

pub fn open_to_rewrite(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

/// NTFS journals a folder's names.
pub fn sync_folder(_folder: &Path) -> io::Result<()> {
    Ok(())
}

pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let name: Vec<u16> = folder.as_os_str().encode_wide().chain([0]).collect();
    let mut free = 0;
    // SAFETY: the name ends in a zero, and `free` outlives the call.
    if unsafe { GetDiskFreeSpaceExW(name.as_ptr(), &mut free, ptr::null_mut(), ptr::null_mut()) } == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(free)
}

pub fn machine_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}
