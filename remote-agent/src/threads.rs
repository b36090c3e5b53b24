//! A host may limit a user's processes, and threads count toward that. `thread::spawn` panics at the limit, which
//! would end the daemon and every job with it.

use std::{
    io,
    sync::RwLock,
    thread::{self, Builder},
};

/// Searches are bound by the disk beyond this.
const MAX_SEARCHERS: usize = 12;

pub fn start<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<()> {
    Builder::new().spawn(work).map(drop).map_err(refused)
}

pub fn refused(error: io::Error) -> io::Error {
    io::Error::other(format!("the host allows no more processes or threads: {error}"))
}

/// How many a search can have now, for a library that starts them itself.
pub fn for_a_search() -> io::Result<usize> {
    let (wanted, gate) = (thread::available_parallelism().map_or(1, usize::from).min(MAX_SEARCHERS), RwLock::new(()));
    thread::scope(|scope| {
        let closed = gate.write();
        let start = || Builder::new().spawn_scoped(scope, || drop(gate.read()));
        let mut started = vec![start().map_err(refused)?];
        started.extend((1..wanted).map_while(|_| start().ok()));
        drop(closed);
        Ok(started.into_iter().filter_map(|thread| thread.join().ok()).count())
    })
}
