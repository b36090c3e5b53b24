//! `ls`, `find`, `grep` and `read`.

use futures_util::{
    FutureExt,
    future::{BoxFuture, OptionFuture},
};
use mework_approvals::Access;
use mework_hosts::calls::{self, Looked, Scoped};
use mework_protocol::timeline::CallResult;
use mework_shared::wire::{Grep, GrepOutput, Look, LookKind};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{path, scope};
use crate::turn::call::{
    Halt, Running, results,
    tool::{
        Arguments, Tool,
        action::{Action, Direct},
        normalise::whole_number,
    },
};

const MAX_PATTERN_BYTES: usize = 16 * 1024;
const MAX_CONTEXT: u32 = 100;

pub fn pattern(text: String) -> Result<String, String> {
    if text.len() > MAX_PATTERN_BYTES { Err(format!("pattern is over {MAX_PATTERN_BYTES} bytes")) } else { Ok(text) }
}

/// Lists a folder. Ignored folders are marked, and entered only if you name one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ls {
    path: Option<String>,
    /// Default: 2.
    depth: Option<u32>,
}

impl Arguments for Ls {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(Look { path: path(self.path)?, kind: LookKind::List { depth: self.depth.unwrap_or(2).max(1) } })
    }
}

/// Finds up to 100 files and folders by name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Find {
    /// A glob on the name or path, such as `*.{ts,tsx}`. `*` crosses `/`.
    pattern: String,
    path: Option<String>,
}

impl Arguments for Find {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(Look { path: path(self.path)?, kind: LookKind::Find { pattern: pattern(self.pattern)? } })
    }
}

/// Searches file contents with a Rust regex. Skips ignored files, unless `path` names them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    pattern: String,
    path: Option<String>,
    /// Which files, as in find.
    glob: Option<String>,
    /// Lines around each match.
    context: Option<u32>,
    ignore_case: Option<bool>,
    multiline: Option<bool>,
    output: Option<Output>,
    /// Default: 250.
    limit: Option<u32>,
    offset: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Output {
    Content,
    Files,
    Count,
}

impl Arguments for Search {
    fn into_action(self) -> Result<impl Action, String> {
        let offset = self.offset.unwrap_or(0);
        if offset > 100_000 {
            return Err("offset is at most 100000; narrow the pattern or the path".into());
        }
        if self.context > Some(MAX_CONTEXT) {
            return Err(format!("context is at most {MAX_CONTEXT}; for more, use read"));
        }
        let grep = Grep {
            pattern: pattern(self.pattern)?,
            glob: self.glob.filter(|glob| !glob.is_empty()).map(pattern).transpose()?,
            context: self.context.unwrap_or(0),
            ignores_case: self.ignore_case.unwrap_or(false),
            is_multiline: self.multiline.unwrap_or(false),
            output: match self.output {
                None | Some(Output::Content) => GrepOutput::Content,
                Some(Output::Files) => GrepOutput::Files,
                Some(Output::Count) => GrepOutput::Count,
            },
            limit: self.limit.unwrap_or(250).clamp(1, 1_000),
            offset,
        };
        Ok(Look { path: path(self.path)?, kind: LookKind::Grep(grep) })
    }
}

/// Lines are always numbered, and context on both sides includes what was asked for on one.
pub fn translate_grep(fields: &mut Map<String, Value>) -> Result<(), String> {
    fields.shift_remove("-n");
    for side in ["-A", "-B"] {
        if let Some(lines) = take_number(fields, side)? {
            let both = fields.get("context").and_then(Value::as_u64).unwrap_or(0);
            fields.insert("context".into(), both.max(lines).into());
        }
    }
    if let Some(output) = fields.get_mut("output").filter(|output| *output == "files_with_matches") {
        *output = "files".into();
    }
    Ok(())
}

fn take_number(fields: &mut Map<String, Value>, name: &str) -> Result<Option<u64>, String> {
    fields
        .shift_remove(name)
        .map(|given| whole_number(&given).ok_or(format!("{name} must be a whole number")))
        .transpose()
}

/// Reads up to 2000 numbered lines of a text file, a notebook or a PDF, or shows you an image.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    path: String,
    start_line: Option<u32>,
    end_line: Option<u32>,
}

impl Arguments for Read {
    fn into_action(self) -> Result<impl Action, String> {
        let first_line = u64::from(self.start_line.unwrap_or(1).max(1));
        let last_line = self.end_line.map_or(first_line + 1_999, u64::from).min(first_line + 4_999);
        if last_line < first_line {
            return Err("end_line is before start_line".into());
        }
        Ok(Look { path: path(Some(self.path))?, kind: LookKind::Read { first_line, last_line } })
    }
}

/// `offset` is the first line, and `limit` the number of lines.
pub fn translate_read(fields: &mut Map<String, Value>) -> Result<(), String> {
    let set = |fields: &mut Map<String, Value>, ours: &str, theirs: &str, line: u64| {
        let is_settled = *fields.entry(ours).or_insert(line.into()) == line;
        if is_settled { Ok(()) } else { Err(format!("{theirs} and {ours} differ; give only {ours}")) }
    };
    if let Some(first) = take_number(fields, "offset")? {
        set(fields, "start_line", "offset", first.max(1))?;
    }
    if let Some(lines) = take_number(fields, "limit")? {
        let first = fields.get("start_line").and_then(Value::as_u64).unwrap_or(1).max(1);
        set(fields, "end_line", "limit", first.saturating_add(lines.max(1) - 1))?;
    }
    Ok(())
}

impl Action for Look {
    fn summary(&self) -> String {
        match &self.kind {
            LookKind::Find { pattern } | LookKind::Grep(Grep { pattern, .. }) => match self.path.as_str() {
                "." => pattern.clone(),
                path => format!("{pattern} in {path}"),
            },
            _ => self.path.to_string(),
        }
    }

    fn has_effects(&self, _: &Tool) -> bool {
        false
    }

    fn reads_a_picture_or_pdf(&self) -> bool {
        mework_images::is_named_like_one(self.path.as_str()) || self.path.as_str().to_lowercase().ends_with(".pdf")
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        look(running, self).boxed()
    }

    fn run_directly<'a>(&'a self, direct: Direct<'a>) -> BoxFuture<'a, Result<CallResult, mework_hosts::Error>> {
        async move {
            match direct.host.work(calls::look(direct.scope, self.clone())).await? {
                Scoped::Done(looked) => Ok(results::of_look(self, looked, || 1).await),
                Scoped::NeedsApproval(request) => Ok(scope::outside(&request)),
            }
        }
        .boxed()
    }
}

async fn look(running: &Running<'_>, look: &Look) -> Result<CallResult, Halt> {
    let host = running.host().await?;
    let mut scope = scope::of(running, host, Access::Read)?;
    let with_note = |error| Halt::told(format!("{error}{}", scope::note_on_folders(running, &look.path)));
    let looking = async {
        loop {
            let sent = running.send(host, calls::look(scope.clone(), look.clone())).map(|sent| sent.map_err(with_note));
            match running.unless_stopped(sent).await? {
                Scoped::NeedsApproval(request) => {
                    scope::grant(running, host, &mut scope, Access::Read, request, Default::default()).await?
                }
                Scoped::Done(looked) => {
                    let path = scope.root.resolve(look.path.as_str());
                    scope::note_rules_used(running, host, &scope, Access::Read, &[path])?;
                    return Ok::<_, Halt>(looked);
                }
            }
        }
    };
    let is_a_read = matches!(look.kind, LookKind::Read { .. });
    let (looked, nested) =
        tokio::join!(looking, OptionFuture::from(is_a_read.then(|| running.instructions_above(&look.path))));
    let looked = looked?;
    if let Looked::Content(stamp, _) = &looked {
        running.turn.conversation().state().saw(&running.workspace, &look.path, stamp);
        running.bring_in_instructions(&stamp.path, &nested.unwrap_or_default())?;
    }
    let next_image = || running.turn.conversation().state().next_image();
    running.unless_stopped(results::of_look(look, looked, next_image).map(Ok::<_, Halt>)).await
}
