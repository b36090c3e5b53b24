use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::Id;

use crate::address::Machine;

const HOST_FILE: &str = "host-name";

/// `~/.mework`, or `MEWORK_HOME`.
#[derive(Clone, Debug)]
pub struct Home {
    folder: PathBuf,
    host: Option<Machine>,
}

impl Home {
    pub fn find() -> io::Result<Self> {
        let chosen = std::env::var_os("MEWORK_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let folder = chosen.or_else(|| Some(std::env::home_dir()?.join(".mework")));
        let folder = folder.ok_or_else(|| io::Error::other("there is no home folder; set MEWORK_HOME"))?;
        Ok(Self { folder: std::path::absolute(folder)?, host: None })
    }

    /// For a controller: finds out whether a laptop has set this home up on a host.
    pub fn with_its_host(self) -> Self {
        let host = fs::read_to_string(self.data().join(HOST_FILE)).ok().and_then(|name| name.parse().ok());
        Self { host, ..self }
    }

    pub fn mark_as_on(&self, host: &Machine) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.data())?;
        io::Write::write_all(&mut draft, host.to_string().as_bytes())?;
        Ok(draft.persist(self.data().join(HOST_FILE)).map(drop)?)
    }

    /// `None` on a laptop.
    pub fn host(&self) -> Option<&Machine> {
        self.host.as_ref()
    }

    /// On a host, where the copies of laptops' global levels are.
    pub fn lent(&self) -> PathBuf {
        self.folder.join("lent")
    }

    /// On a host, what laptops call the machines.
    pub fn machine_names(&self) -> PathBuf {
        self.data().join("machines.json")
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn config_file(&self) -> PathBuf {
        self.folder.join("config.toml")
    }

    /// The controller's own state, which no file tool may open.
    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    /// How hosts know this home. If it can't be stored, then what they keep for it later counts as another's.
    pub fn id(&self) -> Id {
        let file = self.data().join("id");
        if let Some(id) = fs::read_to_string(&file).ok().and_then(|text| text.parse().ok()) {
            return id;
        }
        let id = Id::random();
        let _ = fs::write(file, id.to_string());
        id
    }

    pub fn log(&self) -> PathBuf {
        self.data().join("controller.log")
    }

    pub fn database(&self) -> PathBuf {
        self.data().join("mework.db")
    }

    /// What the user has answered about each level's set-up.
    pub fn choices(&self) -> PathBuf {
        self.data().join("choices.json")
    }

    pub fn input_history(&self) -> PathBuf {
        self.data().join("input-history.jsonl")
    }

    pub fn make_data_folder(&self) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(self.data())
    }
}
