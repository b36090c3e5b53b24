//! Searches conversations, through an FTS5 index in a file of its own.
//!
//! That file is only a cache. A search first indexes the conversations that have changed, so a turn never waits for
//! it, and if it fails it is made again.

mod fts;
mod query;
mod texts;

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, Result};
use mework_protocol::search::{SearchMatch, SearchResults};

use self::{
    fts::Fts,
    query::Query,
    texts::{Listed, Message},
};
use crate::file::{DatabaseFile, off_the_async_threads, with_suffix};

pub struct Index {
    path: PathBuf,
    /// It is opened at its first use.
    fts: Mutex<Option<Fts>>,
}

/// A conversation that matches, with the position of its latest message that does.
type Found<'a> = (&'a Listed, Option<i64>);

impl Index {
    pub fn beside(database: &Path) -> Self {
        Self { path: database.with_file_name("search.db"), fts: Mutex::default() }
    }

    pub fn search(&self, database: &DatabaseFile, text: &str, limit: Option<usize>) -> Result<SearchResults> {
        off_the_async_threads(|| {
            let all = database.read(texts::conversations)?;
            let query = Query::of(text);
            let mut found = match &query {
                Some(query) => self.with_fts(|fts| look_up(fts, database, &all, query))?,
                None if text.is_empty() && limit.is_some() => {
                    self.with_fts(|fts| catch_up(fts, database, &all))?;
                    Vec::new()
                }
                None => scan(database, &all, text)?,
            };
            found.retain(|(listed, _)| limit.is_none() || !listed.is_a_subagent);
            let left_out = found.len().saturating_sub(limit.unwrap_or(usize::MAX));
            found.truncate(found.len() - left_out);

            let term = query.map_or_else(|| query::fold(text), |query| query.first_term().into());
            let mut matches = Vec::new();
            for (listed, position) in found {
                let Ok(conversation) = listed.id.parse() else { continue };
                let message = match position.filter(|_| limit.is_some()) {
                    Some(position) => database.read(|reader| texts::message_at(reader, &listed.id, position))?,
                    None => None,
                };
                let snippet = message.as_ref().and_then(|message| query::snippet(&message.text, &term));
                matches.push(SearchMatch { conversation, entry: message.map(|message| message.entry), snippet });
            }
            Ok(SearchResults { matches, left_out })
        })
    }

    /// If this fails, the next search makes up for it.
    pub fn forget_deleted(&self, database: &DatabaseFile) {
        if self.path.exists() {
            let forget = |fts: &Fts| remove_all_but(fts, &database.read(texts::conversations)?);
            let _ = off_the_async_threads(|| self.with_fts(forget));
        }
    }

    fn with_fts<T>(&self, work: impl Fn(&Fts) -> Result<T>) -> Result<T> {
        let mut kept = self.fts.lock().unwrap_or_else(PoisonError::into_inner);
        let mut attempt = || {
            let fts = kept.take().map_or_else(|| Fts::open(&self.path), Ok)?;
            let found = work(&fts)?;
            *kept = Some(fts);
            anyhow::Ok(found)
        };
        match attempt() {
            // The database's own failures have been put into words by now.
            Err(error) if error.is::<rusqlite::Error>() => {
                tracing::warn!("the search index is made again");
                for suffix in ["", "-wal", "-shm"] {
                    let _ = fs::remove_file(with_suffix(&self.path, suffix));
                }
                attempt().with_context(|| format!("Local: can't make the search index {}", self.path.display()))
            }
            result => result,
        }
    }
}

fn look_up<'a>(fts: &Fts, database: &DatabaseFile, all: &'a [Listed], query: &Query) -> Result<Vec<Found<'a>>> {
    catch_up(fts, database, all)?;
    let _one_snapshot = fts.begin()?;
    let indexed = fts.conversations()?;
    let rows = fts.matching_rows(&query.expression())?;
    let mut found = Vec::new();
    for listed in all {
        match indexed.get(&listed.id).and_then(|indexed| rows.get(&indexed.number)) {
            Some(row) => found.push((listed, Some(fts.position_of(*row)?))),
            None if query.matches(&listed.title) => found.push((listed, None)),
            None => {}
        }
    }
    Ok(found)
}

/// For a text that is too short for the index.
fn scan<'a>(database: &DatabaseFile, all: &'a [Listed], text: &str) -> Result<Vec<Found<'a>>> {
    let mut found = Vec::new();
    for listed in all {
        let message = database.read(|reader| texts::last_message_with(reader, &listed.id, text))?;
        if message.is_some() || listed.title.to_lowercase().contains(&text.to_lowercase()) {
            found.push((listed, message.map(|message| message.position)));
        }
    }
    Ok(found)
}

fn catch_up(fts: &Fts, database: &DatabaseFile, all: &[Listed]) -> Result<()> {
    remove_all_but(fts, all)?;
    let indexed = fts.conversations()?;
    let has_changed = |listed: &&Listed| indexed.get(&listed.id).is_none_or(|known| known.updated != listed.updated);
    let transaction = fts.begin()?;
    for listed in all.iter().filter(has_changed) {
        let mut revision = fts.revise(&listed.id, listed.updated)?;
        let mut indexing = Ok(());
        let take = |message: Message| {
            indexing = revision.put(&message);
            indexing.is_ok()
        };
        database.read(|reader| texts::each_message(reader, &listed.id, take))?;
        indexing?;
        revision.remove_the_rest()?;
    }
    Ok(transaction.commit()?)
}

fn remove_all_but(fts: &Fts, all: &[Listed]) -> Result<()> {
    let kept: HashSet<&String> = all.iter().map(|listed| &listed.id).collect();
    let transaction = fts.begin()?;
    for id in fts.conversations()?.keys().filter(|id| !kept.contains(id)) {
        fts.remove(id)?;
    }
    Ok(transaction.commit()?)
}
