//! Linux shows its processes in `/proc`.

use std::{ffi::OsString, fs};

use super::{Status, strings};

pub fn ids() -> Vec<i32> {
    let listed = fs::read_dir("/proc").into_iter().flatten().flatten();
    listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn status(pid: i32) -> Option<Status> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = fields.split(' ').collect();
    let number = |index: usize| fields.get(index)?.parse().ok();
    Some(Status {
        pid,
        name: name.into(),
        parent: number(1)?,
        group: number(2)?,
        session: number(3)?,
        started: fields.get(19)?.parse().ok()?,
    })
}

pub fn arguments(pid: i32) -> Vec<OsString> {
    strings(&fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default())
}

/// Each is `NAME=VALUE`, as the process was started.
pub fn variables(pid: i32) -> Vec<OsString> {
    strings(&fs::read(format!("/proc/{pid}/environ")).unwrap_or_default())
}

/// A container's processes are listed too, and the same path means another file to them.
pub fn sees_our_files(pid: i32) -> bool {
    fs::read_link(format!("/proc/{pid}/ns/mnt")).ok() == fs::read_link("/proc/self/ns/mnt").ok()
}

pub fn boot_id() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned())
}
