//! macOS has no `/proc`, and answers through `libproc` and `sysctl`.

use std::{
    ffi::{CStr, OsString},
    ptr::null_mut,
};

use libc::c_int;

use super::{Status, strings};

/// For processes that start between counting and listing.
const SPARE_IDS: usize = 256;

pub fn ids() -> Vec<i32> {
    // SAFETY: without a buffer it only counts.
    let count = unsafe { libc::proc_listallpids(null_mut(), 0) };
    let mut ids = vec![0; count.max(0) as usize + SPARE_IDS];
    // SAFETY: the size is that of the buffer, in bytes.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), size_of_val(&ids[..]) as c_int) };
    ids.truncate(count.max(0) as usize);
    ids
}

pub fn status(pid: i32) -> Option<Status> {
    // SAFETY: the structure holds only numbers.
    let mut info: libc::proc_bsdinfo = unsafe { std::mem::zeroed() };
    let size = size_of_val(&info) as c_int;
    // SAFETY: `info` is the structure that the flavour names, and `size` is its size.
    let filled = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size) };
    // SAFETY: it has no preconditions.
    let session = unsafe { libc::getsid(pid) };
    if filled != size || session < 0 {
        return None;
    }
    let name: Vec<u8> = info.pbi_comm.iter().take_while(|byte| **byte != 0).map(|byte| *byte as u8).collect();
    Some(Status {
        pid,
        name: String::from_utf8_lossy(&name).into_owned(),
        parent: info.pbi_ppid as i32,
        group: info.pbi_pgid as i32,
        session,
        started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
    })
}

pub fn arguments(pid: i32) -> Vec<OsString> {
    started_with(pid).unwrap_or_default().arguments
}

/// Each is `NAME=VALUE`, as the process was started. The system hides those of its own protected programs.
pub fn variables(pid: i32) -> Vec<OsString> {
    started_with(pid).unwrap_or_default().variables
}

#[derive(Default)]
struct StartedWith {
    arguments: Vec<OsString>,
    variables: Vec<OsString>,
}

/// The answer holds the number of arguments, the program's path, zeros as padding, the arguments and the variables.
fn started_with(pid: i32) -> Option<StartedWith> {
    let mut question = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    // SAFETY: it has no preconditions.
    let most_bytes = unsafe { libc::sysconf(libc::_SC_ARG_MAX) };
    // A buffer that is any larger is refused.
    let mut answer = vec![0_u8; usize::try_from(most_bytes).ok()?];
    let mut size = answer.len();
    // SAFETY: both lengths are those of their buffers, and nothing is set.
    if unsafe { libc::sysctl(question.as_mut_ptr(), 3, answer.as_mut_ptr().cast(), &mut size, null_mut(), 0) } != 0 {
        return None;
    }
    let (count, rest) = answer.get(..size)?.split_first_chunk()?;
    let mut rest = strings(rest).into_iter().skip(1).skip_while(|padding| padding.is_empty());
    let arguments = rest.by_ref().take(u32::from_ne_bytes(*count) as usize).collect();
    Some(StartedWith { arguments, variables: rest.collect() })
}

/// There are no containers here.
pub fn sees_our_files(_pid: i32) -> bool {
    true
}

pub fn boot_id() -> Option<String> {
    let mut id = [0_u8; 64];
    let mut size = id.len();
    // SAFETY: `size` is that of the buffer, and nothing is set.
    if unsafe { libc::sysctlbyname(c"kern.bootsessionuuid".as_ptr(), id.as_mut_ptr().cast(), &mut size, null_mut(), 0) }
        != 0
    {
        return None;
    }
    Some(CStr::from_bytes_until_nul(&id).ok()?.to_str().ok()?.into())
}
