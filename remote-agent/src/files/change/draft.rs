//! One file of a change: what it is on disk, and what the steps so far have made of it.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use mework_shared::{
    HostPath,
    wire::{ChangeKind, ChangedFile, How, Knowledge, MAX_EDITED_BYTES, MAX_SOURCE_BYTES, Stamp},
};

use super::{
    patch,
    replace::replace,
    spans,
    style::{BOM, in_the_style_of},
    word,
};
use crate::{
    files::{
        changed_since, host_path,
        notebook::{self, Notebook},
        read, stamp, unified_diff,
    },
    save::{save, save_if},
    sys::{self, Facts, Identity, Time},
};

const UNREAD: &str = "the file exists and has not been read in this conversation; read it first";
const STALE: &str = "the file has changed since it was read; read it again";

#[derive(Clone, PartialEq)]
enum Content {
    Absent,
    TooLarge,
    Text(String),
}

pub struct Draft {
    path: PathBuf,
    facts: Option<Facts>,
    old: Content,
    /// `None` until a step changes it.
    new: Option<(Content, How)>,
    knowledge: Knowledge,
    /// Of the file that it was moved from.
    mode: Option<u32>,
}

pub struct Moved {
    text: String,
    mode: Option<u32>,
    knowledge: Knowledge,
}

impl Draft {
    /// Without `seen`, every file counts as known.
    pub fn load(path: &Path, seen: Option<&[Stamp]>) -> io::Result<Self> {
        let facts = sys::facts_of(path).ok();
        let (old, now) = load(path)?;
        let mut knowledge = Knowledge::Current;
        if let Some((now, seen)) = now.zip(seen) {
            let versions: Vec<_> = seen.iter().filter(|seen| seen.path == now.path).map(|seen| seen.digest).collect();
            if versions.is_empty() {
                knowledge = Knowledge::Unread;
            } else if !versions.contains(&now.digest) {
                knowledge = Knowledge::Stale;
            }
        }
        Ok(Self { path: path.into(), facts, old, new: None, knowledge, mode: None })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Of its old and its new text.
    pub fn bytes(&self) -> usize {
        self.old.text().len() + self.content().text().len()
    }

    pub fn does_something(&self) -> bool {
        match &self.new {
            None => false,
            Some((_, How::Overwritten { .. })) => true,
            Some((new, _)) => *new != self.old,
        }
    }

    /// Whether both would write one file, through two hard links.
    pub fn writes_the_file_of(&self, other: &Self) -> bool {
        let identity = |draft: &Self| draft.facts.as_ref().filter(|_| !draft.removes()).map(|facts| facts.identity);
        identity(self).is_some() && identity(self) == identity(other)
    }

    pub fn has_the_text_of(&self, other: &Self) -> bool {
        self.content() == other.content()
    }

    pub fn removes(&self) -> bool {
        *self.content() == Content::Absent
    }

    fn content(&self) -> &Content {
        self.new.as_ref().map_or(&self.old, |(new, _)| new)
    }

    fn text(&self) -> Result<&str, String> {
        match self.content() {
            Content::Absent => Err("no such file; to create one, use write".into()),
            Content::TooLarge => Err(format!("the file is over the {} MiB that edit opens", MAX_EDITED_BYTES >> 20)),
            Content::Text(text) => Ok(text),
        }
    }

    /// The error is for the model.
    pub fn alter(&mut self, kind: ChangeKind) -> Result<(), String> {
        let (text, replacements) = match kind {
            ChangeKind::Write { content } => return self.write(content),
            ChangeKind::Remove if self.knowledge == Knowledge::Stale => return Err(STALE.into()),
            ChangeKind::Remove | ChangeKind::MoveTo(_) => return self.move_out().map(drop),
            ChangeKind::Edit { old_text, new_text, replace_all } => {
                let edited =
                    self.edited(|text, given| replace(text, &given(&old_text), &given(&new_text), replace_all));
                match (edited, self.knowledge) {
                    (Ok((_, 2..)), Knowledge::Unread) => return Err(UNREAD.into()),
                    (Ok((_, 2..)) | Err(_), Knowledge::Stale) => return Err(STALE.into()),
                    (edited, _) => edited?,
                }
            }
            ChangeKind::ReplaceWord { old_text, new_text, .. } => {
                self.edited(|text, _| Ok(word::replace(&self.path, text, &old_text, &new_text)))?
            }
            ChangeKind::Patch(hunks) => self.edited(|text, given| patch::apply(text, &hunks, given))?,
            ChangeKind::Spans { symbol, spans } => spans::apply(self.text()?, &symbol, spans)?,
        };
        if text.len() > MAX_EDITED_BYTES {
            return Err(format!("the result would be over the limit of {} MiB", MAX_EDITED_BYTES >> 20));
        }
        let how = match self.new.take() {
            Some((_, How::Edited { replacements: earlier })) => How::Edited { replacements: earlier + replacements },
            Some((_, how)) => how,
            None => How::Edited { replacements },
        };
        self.new = Some((Content::Text(text), how));
        Ok(())
    }

    /// A notebook is edited as its cells' sources. `edit` gets the text, and a function to pass the model's texts through.
    fn edited(
        &self,
        edit: impl Fn(&str, fn(&str) -> String) -> Result<(String, u64), String>,
    ) -> Result<(String, u64), String> {
        let text = self.text()?;
        let parsed = notebook::is_named_like_one(&self.path).then(|| Notebook::parse(text)).flatten();
        let Some(notebook) = parsed else { return edit(text, str::to_owned) };
        let why = match edit(&notebook.sources(), notebook::hide_headings) {
            Ok((sources, count)) => return Ok((notebook.with_sources(&sources)?, count)),
            Err(why) => notebook::show_headings(&why),
        };
        // The text may have been copied from `grep`, which shows the JSON.
        match edit(text, str::to_owned) {
            Ok((json, count)) if Notebook::parse(&json).is_some() => Ok((json, count)),
            Ok(_) => Err("that would leave the notebook invalid. Give a cell's text as read shows it".into()),
            Err(_) => Err(why),
        }
    }

    fn write(&mut self, content: String) -> Result<(), String> {
        if notebook::is_named_like_one(&self.path) && !notebook::is_json(&content) {
            return Err("a notebook is saved as JSON, and this is none. To change its cells, use edit".into());
        }
        let (text, how) = match (&self.old, self.knowledge) {
            (Content::Absent, _) => {
                let how = How::Created { lines: content.lines().count() as u64 };
                (content, how)
            }
            (_, Knowledge::Unread) => return Err(UNREAD.into()),
            (_, Knowledge::Stale) => return Err(STALE.into()),
            (old, Knowledge::Current) => in_the_style_of(old.text(), content),
        };
        self.new = Some((Content::Text(text), how));
        Ok(())
    }

    pub fn move_out(&mut self) -> Result<Moved, String> {
        if self.removes() {
            return Err("no such file".into());
        }
        let mode = self.mode.or(self.facts.as_ref().map(|facts| facts.mode));
        let moved = Moved { text: self.text()?.into(), mode, knowledge: self.knowledge };
        self.new = Some((Content::Absent, How::Removed));
        Ok(moved)
    }

    pub fn move_in(&mut self, Moved { text, mode, knowledge }: Moved) -> Result<(), String> {
        if !self.removes() {
            return Err("a file of that name exists".into());
        }
        let how = How::Created { lines: text.lines().count() as u64 };
        self.new = Some((Content::Text(text), how));
        self.mode = mode;
        self.knowledge = knowledge;
        Ok(())
    }

    pub fn diff(&self, name: &str) -> String {
        let sides = [&self.old, self.content()];
        unified_diff(
            sides.map(|side| if *side == Content::Absent { "/dev/null" } else { name }),
            sides.map(Content::text),
        )
    }

    /// `may_go_on` is asked at the last moment, and its error leaves the file as it is.
    pub fn apply(&self, may_go_on: &dyn Fn() -> io::Result<()>) -> io::Result<Stamp> {
        let last_check = || {
            may_go_on()?;
            if sys::facts_of(&self.path).ok().as_ref().map(version) == self.facts.as_ref().map(version) {
                Ok(())
            } else {
                Err(io::Error::other("something else has just changed the file; read it again"))
            }
        };
        last_check()?;
        let Content::Text(text) = self.content() else { return self.remove() };
        let metadata = save_if(&self.path, text.as_bytes(), &last_check)?;
        if let Some(mode) = self.mode {
            // The file is written, so it must count as changed. Some file systems have no modes.
            let _ = sys::set_mode(&self.path, mode);
        }
        Ok(stamp(&self.path, &metadata, Some(text.as_bytes())))
    }

    /// `applied` is what [`Self::apply`] returned.
    pub fn take_back(&self, applied: &Stamp) -> io::Result<Stamp> {
        if changed_since(applied).is_some() {
            return Err(io::Error::other("something else has changed it since"));
        }
        let text = match &self.old {
            Content::Absent => return self.remove(),
            Content::TooLarge => return Err(io::Error::other("it was too large to keep")),
            Content::Text(text) => text,
        };
        let metadata = save(&self.path, text.as_bytes())?;
        if let Some(facts) = self.facts.as_ref().filter(|_| self.removes() || self.mode.is_some()) {
            sys::set_mode(&self.path, facts.mode)?;
        }
        Ok(stamp(&self.path, &metadata, Some(text.as_bytes())))
    }

    fn remove(&self) -> io::Result<Stamp> {
        fs::remove_file(&self.path)?;
        Ok(Stamp { path: host_path(&self.path), digest: None, metadata: 0 })
    }

    pub fn into_changed(self, named: HostPath, stamp: Stamp, with_texts: bool) -> ChangedFile {
        let (new, how) = self.new.expect("only a draft that does something is applied");
        let fits = new != Content::Absent && new.text().len().max(self.old.text().len()) <= MAX_SOURCE_BYTES;
        let plain = |content: &Content| content.text().trim_start_matches(BOM).to_owned();
        let texts = (with_texts && fits).then(|| (plain(&self.old), plain(&new)));
        ChangedFile { named, stamp, how, knowledge: self.knowledge, texts }
    }
}

impl Content {
    fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Absent | Self::TooLarge => "",
        }
    }
}

fn version(facts: &Facts) -> (Identity, u64, Time) {
    (facts.identity, facts.size, facts.modified)
}

fn load(path: &Path) -> io::Result<(Content, Option<Stamp>)> {
    let (mut file, metadata) = match read::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((Content::Absent, None)),
        opened => opened?,
    };
    sys::check_writable(path)?;
    if metadata.len() > MAX_EDITED_BYTES as u64 {
        return Ok((Content::TooLarge, Some(stamp(path, &metadata, None))));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let stamp = stamp(path, &metadata, Some(&bytes));
    let text = String::from_utf8(bytes).map_err(|_| {
        io::Error::other(
            "the file is not UTF-8, and changing it here would damage it; use a shell command, such as iconv or rm",
        )
    })?;
    Ok((Content::Text(text), Some(stamp)))
}
