use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::Id;

/// `~/.mework`, or `MEWORK_HOME`.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn find() -> io::Result<Self> {
        let chosen = std::env::var_os("MEWORK_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let folder = chosen.or_else(|| Some(std::env::home_dir()?.join(".mework")));
        std::path::absolute(folder.ok_or_else(|| io::Error::other("there is no home folder; set MEWORK_HOME"))?)
            .map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn config_file(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    /// The controller's own state, which no file tool may open.
    pub fn data(&self) -> PathBuf {
        self.0.join("data")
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
