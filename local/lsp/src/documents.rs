//! Keeps a server's view of the files true to the disk.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow, bail};
use futures_util::future::join_all;
use lsp_types::FullDocumentDiagnosticReport;
use mework_hosts::{calls, pipe::Output};
use mework_shared::{
    HostPath, Id,
    wire::{Channel, Digest, Job, Scope, Source, Stamp},
};
use serde_json::json;

use crate::{
    problems::Origin,
    server::{Heard, Server},
    uri,
};

/// A server holds the syntax tree of each.
const MAX_OPEN: usize = 32;
const MAX_OPENED_BY_AN_EDIT: usize = 16;
const CHECK_PATIENCE: Duration = Duration::from_secs(15);
const MAX_PATH_BYTES: usize = 64 * 1024;
/// What changes in these is of no use to a server.
const UNWATCHED: [&str; 6] = [".git", ".cache", "__pycache__", "node_modules", "target", ".mypy_cache"];

pub(crate) struct Document {
    path: HostPath,
    digest: Option<Digest>,
    text: String,
}

pub struct Edit {
    pub stamp: Stamp,
    pub before: String,
    pub after: String,
}

impl Server {
    /// Opens a file, and waits until the server has looked at it. Returns its real path and its text.
    pub async fn open(&self, scope: &Scope, named: &HostPath) -> Result<(HostPath, String)> {
        self.note_use();
        self.capabilities().await?;
        let mut documents = self.documents.lock().await;
        let named = scope.root.resolve(named.as_str());
        let mut wanted: Vec<_> = documents.iter().map(|open| (open.path.clone(), open.digest)).collect();
        let known = documents.iter().find(|open| open.path == named).and_then(|open| open.digest);
        wanted.push((named.clone(), known));
        self.heard().outdated.clear();
        let mut sources = self.launch().host.work(calls::sources(scope.clone(), wanted.clone())).await?;
        let own = sources.pop();
        self.take_sources(&mut documents, wanted, sources);
        let path = match own {
            Some(Source::Text(stamp, text)) => {
                self.put(&mut documents, &stamp.path, stamp.digest, text);
                stamp.path
            }
            Some(Source::Unchanged) => named,
            Some(Source::Unreadable(why)) => bail!("{}: {why}", self.launch().host.label()),
            Some(Source::Barred(_)) | None => {
                bail!("{named} is outside the workspace, or a rule or the sandbox keeps it back")
            }
        };
        let at =
            documents.iter().position(|open| open.path == path).ok_or_else(|| anyhow!("{path} has just changed"))?;
        // The least recently used is the first to be closed.
        documents[at..].rotate_left(1);
        let text = documents.last().map(|open| open.text.clone()).unwrap_or_default();
        drop(documents);
        if !self.pulls_problems().await? {
            self.await_check(&path).await?;
        }
        self.wait_until(self.indexing_patience(), |heard| !heard.status.is_indexing()).await?;
        Ok((path, text))
    }

    /// Tells the server of an edit. The task ends when it has checked those files, and may be left to itself.
    pub fn note_edits(self: &Arc<Self>, editor: Id, scope: Scope, mut edits: Vec<Edit>) -> tokio::task::JoinHandle<()> {
        self.note_use();
        edits.truncate(MAX_OPENED_BY_AN_EDIT);
        {
            let mut heard = self.heard();
            let checked = heard.versions.iter().filter(|(_, (_, is_checked))| *is_checked);
            for path in checked.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
                heard.problems.set_first_look(&path, false);
            }
            heard.problems.note_edit(editor);
        }
        let server = self.clone();
        tokio::spawn(async move { drop(server.take_edits(&scope, edits).await) })
    }

    async fn take_edits(&self, scope: &Scope, edits: Vec<Edit>) -> Result<()> {
        self.capabilities().await?;
        let mut documents = self.documents.lock().await;
        let paths: Vec<HostPath> = edits.iter().map(|edit| edit.stamp.path.clone()).collect();
        let outdated = std::mem::take(&mut self.heard().outdated);
        let others = documents.iter().filter(|open| outdated.contains(&open.path) && !paths.contains(&open.path));
        let wanted: Vec<_> = others.map(|open| (open.path.clone(), open.digest)).collect();
        if !wanted.is_empty() {
            let sources =
                self.unless_ended(self.launch().host.work(calls::sources(scope.clone(), wanted.clone()))).await??;
            self.take_sources(&mut documents, wanted, sources);
        }
        // The errors that a file had before are told from the new ones by a look at its old text.
        let mut looks = Vec::new();
        for Edit { stamp, before, .. } in &edits {
            let is_checked = self.heard().versions.get(&stamp.path).is_some_and(|(_, is_checked)| *is_checked);
            let is_open = documents.iter().any(|open| open.path == stamp.path);
            let was_looked_at = is_open && (is_checked || !self.heard().problems.is_first_look(&stamp.path));
            if !before.is_empty() && !was_looked_at {
                self.put(&mut documents, &stamp.path, None, before.clone());
                looks.push(self.await_check(&stamp.path));
            }
        }
        join_all(looks).await;
        for Edit { stamp, after, .. } in edits {
            let is_new = documents.iter().all(|open| open.path != stamp.path);
            self.put(&mut documents, &stamp.path, stamp.digest, after);
            if is_new {
                self.announce_save(&stamp.path);
            }
            self.heard().problems.set_first_look(&stamp.path, false);
        }
        drop(documents);
        join_all(paths.iter().map(|path| self.await_check(path))).await;
        Ok(())
    }

    fn take_sources(
        &self,
        documents: &mut Vec<Document>,
        wanted: Vec<(HostPath, Option<Digest>)>,
        sources: Vec<Source>,
    ) {
        for ((path, _), source) in wanted.into_iter().zip(sources) {
            match source {
                Source::Unchanged => {}
                Source::Text(stamp, text) => self.put(documents, &path, stamp.digest, text),
                Source::Unreadable(_) | Source::Barred(_) => self.close(documents, &path),
            }
        }
    }

    fn put(&self, documents: &mut Vec<Document>, path: &HostPath, digest: Option<Digest>, text: String) {
        let uri = uri::of(path);
        let open = documents.iter().position(|open| open.path == *path);
        if let Some(same) = open.map(|at| &mut documents[at]).filter(|open| open.text == text) {
            same.digest = digest;
            return;
        }
        let version = self.heard().versions.get(path).map_or(1, |(version, _)| version + 1);
        self.heard().versions.insert(path.clone(), (version, false));
        if let Some(at) = open {
            documents.remove(at);
            let document = json!({"uri": uri, "version": version});
            self.rpc.notify(
                "textDocument/didChange",
                json!({"textDocument": document, "contentChanges": [{"text": text}]}),
            );
            self.announce_save(path);
        } else {
            self.heard().problems.set_first_look(path, true);
            let language = self.launch().declared.language_of(path.as_str()).unwrap_or_default();
            let document = json!({"uri": uri, "languageId": language, "version": version, "text": text});
            self.rpc.notify("textDocument/didOpen", json!({"textDocument": document}));
        }
        documents.push(Document { path: path.clone(), digest, text });
        if documents.len() > MAX_OPEN {
            let oldest = documents[0].path.clone();
            self.close(documents, &oldest);
        }
    }

    /// Some servers check the project only when they hear of this.
    pub(crate) fn announce_save(&self, path: &HostPath) {
        let mut heard = self.heard();
        heard.has_unannounced_saves = false;
        heard.status.expect_a_check();
        self.rpc.notify("textDocument/didSave", json!({"textDocument": {"uri": uri::of(path)}}));
    }

    fn close(&self, documents: &mut Vec<Document>, path: &HostPath) {
        documents.retain(|open| open.path != *path);
        self.heard().versions.remove(path);
        self.heard().problems.set(path.clone(), Origin::Asked, Vec::new());
        self.rpc.notify("textDocument/didClose", json!({"textDocument": {"uri": uri::of(path)}}));
    }

    async fn pulls_problems(&self) -> Result<bool> {
        Ok(self.capabilities().await?["diagnosticProvider"].is_object())
    }

    /// False if the server has said nothing of this version in time.
    pub(crate) async fn await_check(&self, path: &HostPath) -> Result<bool> {
        if !self.pulls_problems().await? {
            let is_checked = |heard: &Heard| heard.versions.get(path).is_none_or(|(_, is_checked)| *is_checked);
            let has_spoken = self.wait_until(CHECK_PATIENCE, is_checked).await?;
            // Some say nothing unless the problems have changed. They are waited for once.
            self.heard().versions.entry(path.clone()).and_modify(|(_, is_checked)| *is_checked = true);
            return Ok(has_spoken);
        }
        let version = self.heard().versions.get(path).map(|(version, _)| *version);
        let report = self.ask("textDocument/diagnostic", json!({"textDocument": {"uri": uri::of(path)}})).await?;
        let FullDocumentDiagnosticReport { items, .. } = serde_json::from_value(report).unwrap_or_default();
        let mut heard = self.heard();
        if let Some((_, is_checked)) = heard.versions.get_mut(path).filter(|(now, _)| Some(*now) == version) {
            *is_checked = true;
            heard.problems.set(path.clone(), Origin::Asked, items);
        }
        Ok(true)
    }
}

/// Tells the server of files that change, since most rely on their client for that. If the host can't watch the
/// workspace, only open documents stay up to date.
pub(crate) async fn follow_the_disk(server: &Server) {
    let root = &server.launch().root;
    if let Ok((mut pipe, running)) = server.launch().host.start(Job::Watch(root.clone())).await {
        let reading = async {
            let mut rest = Vec::new();
            while let Some(output) = pipe.output.recv().await {
                let Output::Bytes(Channel::Stdout, bytes) = output else { continue };
                rest.extend(bytes);
                let whole = rest.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
                let lines: Vec<u8> = rest.drain(..whole).collect();
                rest.truncate(MAX_PATH_BYTES);
                note_changed(server, root, &String::from_utf8_lossy(&lines));
            }
        };
        let _ = tokio::join!(running, reading);
    }
    std::future::pending().await
}

fn note_changed(server: &Server, root: &HostPath, lines: &str) {
    let is_watched = |line: &&str| {
        *line != "." && !line.split(['/', '\\']).any(|name| UNWATCHED.contains(&name) || name.starts_with(".mework"))
    };
    let mut changes = Vec::new();
    for path in lines.lines().filter(is_watched).map(|line| root.join(line)) {
        let mut heard = server.heard();
        if heard.versions.contains_key(&path) {
            heard.outdated.insert(path);
        } else {
            heard.has_unannounced_saves |= server.takes(&path);
            // The watch doesn't say whether it was created (1) or changed (2). Servers look for themselves.
            changes.extend([1, 2].map(|kind| json!({"uri": uri::of(&path), "type": kind})));
        }
    }
    if !changes.is_empty() {
        server.rpc.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
    }
}
