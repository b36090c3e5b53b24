//! A daemon's hold on its run folder, which lies where cleaners of temporary files go.
//!
//! A lock on the folder keeps systemd-tmpfiles out. What any other cleaner removes is made again: on the next call, when
//! a relay that finds no socket asks, and every minute while there are jobs or results.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use same_file::Handle;

use crate::{
    folders::{Folders, LOCK, SOCKET},
    jobs::journal,
    sys::{self, Connection, Listener},
};

pub struct RunFolder {
    folders: Folders,
    endpoint: Endpoint,
    journal: journal::InUse,
    /// Where the link to the forwarded ssh-agent last led.
    ssh_agent: Option<PathBuf>,
}

/// A folder whose lock and socket are this daemon's.
struct Endpoint {
    folder: PathBuf,
    lock: Handle,
    listener: Listener,
    _kept_from_cleaning: Option<File>,
}

impl RunFolder {
    /// `None` if another daemon has it.
    pub fn claim(folders: &Folders) -> io::Result<Option<Self>> {
        let Some(lock) = take_lock(folders.own())? else { return Ok(None) };
        journal::end_leftovers(&folders.journals());
        let journal = journal::open(&folders.journal())?;
        let _ = fs::remove_dir_all(folders.scratch());
        fs::create_dir_all(folders.scratch())?;
        let endpoint = Endpoint::new(folders, folders.own().into(), lock)?;
        Ok(Some(Self { folders: folders.clone(), endpoint, journal, ssh_agent: None }))
    }

    pub async fn accept(&mut self) -> io::Result<Connection> {
        self.endpoint.listener.accept().await
    }

    /// Makes again whatever is missing. Connections that are open stay so.
    pub fn mend(&mut self) -> io::Result<()> {
        self.folders.refuse_if_taken()?;
        if let Ok(target) = fs::read_link(self.folders.ssh_agent()) {
            self.ssh_agent = Some(target);
        }
        let parts = [self.endpoint.folder.join(SOCKET), self.folders.journal(), self.folders.scratch()];
        if !self.endpoint.is_held() || !parts.iter().all(|part| part.exists()) {
            self.make_again().or_else(|_| self.listen_elsewhere())?;
        }
        self.return_from_aside()
    }

    fn make_again(&mut self) -> io::Result<()> {
        self.folders.make()?;
        fs::create_dir_all(self.folders.scratch())?;
        self.journal = journal::open(&self.folders.journal())?;
        if let Some(target) = &self.ssh_agent {
            // It fails if the link is still there.
            let _ = sys::make_link(target, self.folders.ssh_agent());
        }
        if !self.endpoint.is_held() {
            self.endpoint = self.new_endpoint()?;
        } else if !self.endpoint.folder.join(SOCKET).exists() {
            self.endpoint.listener = Listener::bind(&self.endpoint.folder.join(SOCKET))?;
        }
        Ok(())
    }

    /// For when its own disk is too full for the folder. A relay then looks in the same place.
    fn listen_elsewhere(&mut self) -> io::Result<()> {
        if !self.endpoint.is_held() {
            let elsewhere = Folders::find()?;
            let lock = take_lock(elsewhere.own())?.ok_or(io::ErrorKind::AddrInUse)?;
            self.endpoint = Endpoint::new(&elsewhere, elsewhere.own().into(), lock)?;
        }
        Ok(())
    }

    /// Once the second daemon has ended, relays must find this one, or they would start a third.
    fn return_from_aside(&mut self) -> io::Result<()> {
        if self.endpoint.folder != self.folders.own()
            && let Some(lock) = take_lock(self.folders.own())?
        {
            journal::end_leftovers(&self.folders.journals());
            self.endpoint = Endpoint::new(&self.folders, self.folders.own().into(), lock)?;
            fs::remove_dir_all(self.folders.aside())?;
        }
        Ok(())
    }

    /// If a second daemon was quicker, it finds this one beside it, and reaches its jobs as those of an older version.
    fn new_endpoint(&self) -> io::Result<Endpoint> {
        for folder in [self.folders.own().into(), self.folders.aside()] {
            if let Some(lock) = take_lock(&folder)? {
                return Endpoint::new(&self.folders, folder, lock);
            }
        }
        Err(io::ErrorKind::AddrInUse.into())
    }
}

impl Endpoint {
    fn new(folders: &Folders, folder: PathBuf, lock: Handle) -> io::Result<Self> {
        let listener = Listener::bind(&folder.join(SOCKET))?;
        // Shared, because daemons of other versions do the same. Windows can't open a folder this way, and needn't.
        let family = File::open(folders.family()).ok().filter(|family| family.try_lock_shared().is_ok());
        Ok(Self { folder, lock, listener, _kept_from_cleaning: family })
    }

    fn is_held(&self) -> bool {
        Handle::from_path(self.folder.join(LOCK)).is_ok_and(|found| found == self.lock)
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        if self.endpoint.is_held() {
            let _ = fs::remove_file(self.endpoint.folder.join(SOCKET));
        }
    }
}

fn take_lock(folder: &Path) -> io::Result<Option<Handle>> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join(LOCK))?;
    match file.try_lock() {
        Ok(()) => Handle::from_file(file).map(Some),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
