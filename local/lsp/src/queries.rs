//! What a server is asked about an open file.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use lsp_types::{
    CallHierarchyIncomingCall, DocumentChanges, DocumentSymbol, DocumentSymbolResponse, GotoDefinitionResponse, Hover,
    HoverContents, Location, MarkedString, OneOf, Range, SymbolInformation, SymbolKind, TextEdit, Uri, WorkspaceEdit,
};
use mework_protocol::files::{CodePlace, CodeProblem, Position};
use mework_shared::{HostPath, Id, wire::Span};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{problems::position, server::Server, uri};

/// Of a file's outline. Deeper down are a function's own variables.
const MAX_DEPTH: usize = 3;

#[derive(Clone, Copy)]
pub enum Relation {
    Definition,
    References,
    Implementations,
    Callers,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Found {
    pub place: CodePlace,
    /// The caller, or the symbol's kind and name.
    pub label: Option<String>,
}

fn found(uri: &Uri, range: Range, label: Option<String>) -> Found {
    Found { place: CodePlace { path: uri::path_of(uri.as_str()), position: position(range.start) }, label }
}

fn at(path: &HostPath, Position { line, column }: Position) -> Value {
    json!({"textDocument": {"uri": uri::of(path)}, "position": {"line": line, "character": column}})
}

fn label(kind: SymbolKind, name: &str) -> Option<String> {
    Some(format!("{} {name}", format!("{kind:?}").to_lowercase()))
}

impl Server {
    /// An answer of null is `None`.
    async fn ask_for<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<Option<T>> {
        serde_json::from_value(self.ask(method, params).await?)
            .map_err(|error| anyhow!(self.named(&format!("its answer to {method} can't be understood ({error})"))))
    }

    /// In the order of paths and lines.
    pub async fn related(&self, relation: Relation, path: &HostPath, position: Position) -> Result<Vec<Found>> {
        let mut params = at(path, position);
        let mut all = match relation {
            Relation::Definition => self.places("textDocument/definition", params).await?,
            Relation::Implementations => self.places("textDocument/implementation", params).await?,
            Relation::References => {
                params["context"] = json!({"includeDeclaration": true});
                self.places("textDocument/references", params).await?
            }
            Relation::Callers => self.callers(params).await?,
        };
        all.sort();
        Ok(all)
    }

    async fn places(&self, method: &str, params: Value) -> Result<Vec<Found>> {
        let of = |Location { uri, range }: &Location| found(uri, *range, None);
        Ok(match self.ask_for(method, params).await? {
            None => Vec::new(),
            Some(GotoDefinitionResponse::Scalar(location)) => vec![of(&location)],
            Some(GotoDefinitionResponse::Array(locations)) => locations.iter().map(of).collect(),
            Some(GotoDefinitionResponse::Link(links)) => {
                links.iter().map(|link| found(&link.target_uri, link.target_selection_range, None)).collect()
            }
        })
    }

    async fn callers(&self, params: Value) -> Result<Vec<Found>> {
        let items: Option<Vec<Value>> = self.ask_for("textDocument/prepareCallHierarchy", params).await?;
        let Some(item) = items.into_iter().flatten().next() else { return Ok(Vec::new()) };
        let calls: Option<Vec<CallHierarchyIncomingCall>> =
            self.ask_for("callHierarchy/incomingCalls", json!({"item": item})).await?;
        let mut all = Vec::new();
        for CallHierarchyIncomingCall { from, from_ranges } in calls.into_iter().flatten() {
            all.extend(from_ranges.into_iter().map(|range| found(&from.uri, range, Some(format!("in {}", from.name)))));
        }
        Ok(all)
    }

    pub async fn hover(&self, path: &HostPath, position: Position) -> Result<Option<String>> {
        let text = |marked| match marked {
            MarkedString::String(text) => text,
            MarkedString::LanguageString(code) => code.value,
        };
        let hover: Option<Hover> = self.ask_for("textDocument/hover", at(path, position)).await?;
        Ok(hover.map(|hover| match hover.contents {
            HoverContents::Scalar(marked) => text(marked),
            HoverContents::Array(all) => all.into_iter().map(text).collect::<Vec<_>>().join("\n"),
            HoverContents::Markup(markup) => markup.value,
        }))
    }

    pub async fn outline(&self, path: &HostPath) -> Result<Vec<Found>> {
        let params = json!({"textDocument": {"uri": uri::of(path)}});
        let mut all = Vec::new();
        match self.ask_for("textDocument/documentSymbol", params).await? {
            None => {}
            Some(DocumentSymbolResponse::Flat(symbols)) => all.extend(symbols.iter().map(of_symbol)),
            Some(DocumentSymbolResponse::Nested(symbols)) => flatten(path, &symbols, 1, &mut all),
        }
        all.sort();
        Ok(all)
    }

    /// The best match comes first.
    pub async fn symbols_named(&self, query: &str) -> Result<Vec<Found>> {
        let symbols: Option<Vec<SymbolInformation>> = self.ask_for("workspace/symbol", json!({"query": query})).await?;
        Ok(symbols.iter().flatten().map(of_symbol).collect())
    }

    /// Waits for the server's checks. The flag says whether they have ended. `reader` is not told of these again.
    pub async fn problems_of(&self, path: &HostPath, reader: Option<Id>) -> Result<(Vec<CodeProblem>, bool)> {
        if self.heard().has_unannounced_saves {
            self.announce_save(path);
        }
        let is_done = self.wait_until(self.indexing_patience() * 2, |heard| !heard.status.is_busy()).await?;
        // This comes last, since a server may publish what it found just after it has said that it is done.
        self.await_check(path).await?;
        let mut heard = self.heard();
        if let Some(reader) = reader {
            heard.problems.mark_told(path, reader);
        }
        Ok((heard.problems.of(path), is_done))
    }

    pub fn files_with_errors(&self) -> Vec<HostPath> {
        self.heard().problems.files_with_errors()
    }

    /// It changes nothing.
    pub async fn rename(
        &self,
        path: &HostPath,
        position: Position,
        name: &str,
    ) -> Result<BTreeMap<HostPath, Vec<Span>>> {
        if self.is_indexing() {
            bail!(self.named("it is still indexing, and would miss some places. Try again soon"));
        }
        let mut params = at(path, position);
        params["newName"] = name.into();
        let edit: WorkspaceEdit = self.ask_for("textDocument/rename", params).await?.unwrap_or_default();
        let mut spans: BTreeMap<HostPath, Vec<Span>> = BTreeMap::new();
        let mut add = |uri: &Uri, TextEdit { range, new_text }: TextEdit| {
            let [start, end] = [range.start, range.end].map(|end| (end.line, end.character));
            spans.entry(uri::path_of(uri.as_str())).or_default().push(Span { start, end, text: new_text });
        };
        match edit.document_changes {
            Some(DocumentChanges::Operations(_)) => {
                bail!(self.named("that would move files, which this tool doesn't do"))
            }
            Some(DocumentChanges::Edits(documents)) => {
                for document in documents {
                    for edit in document.edits {
                        let edit = match edit {
                            OneOf::Left(edit) => edit,
                            OneOf::Right(annotated) => annotated.text_edit,
                        };
                        add(&document.text_document.uri, edit);
                    }
                }
            }
            None => {
                for (uri, edits) in edit.changes.into_iter().flatten() {
                    for edit in edits {
                        add(&uri, edit);
                    }
                }
            }
        }
        Ok(spans)
    }
}

fn of_symbol(symbol: &SymbolInformation) -> Found {
    found(&symbol.location.uri, symbol.location.range, label(symbol.kind, &symbol.name))
}

fn flatten(path: &HostPath, symbols: &[DocumentSymbol], depth: usize, all: &mut Vec<Found>) {
    for symbol in symbols {
        let place = CodePlace { path: path.clone(), position: position(symbol.selection_range.start) };
        all.push(Found { place, label: label(symbol.kind, &symbol.name) });
        let has_a_body = [SymbolKind::FUNCTION, SymbolKind::METHOD, SymbolKind::CONSTRUCTOR].contains(&symbol.kind);
        if depth < MAX_DEPTH && !has_a_body {
            flatten(path, symbol.children.as_deref().unwrap_or_default(), depth + 1, all);
        }
    }
}
