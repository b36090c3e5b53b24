//! Whether a command gets the variables that earlier ones exported, and what becomes of those that it exports.

use mework_approvals::{Access, Judgement, Level, shell::Analysis};
use mework_hosts::Host;
use mework_protocol::words;
use mework_shared::{
    Id,
    wire::{Exported, Reach},
};

use super::ShellAction;
use crate::turn::call::{Halt, Running, approval::Details};

const MAX_VARIABLES: usize = 2_000;
const MAX_SHOWN_BYTES: usize = 8_000;

pub struct Approved {
    pub reach: Option<Reach>,
    pub only_reads: bool,
    pub variables: Variables,
}

pub enum Variables {
    /// The conversation's, which the command may change.
    Carried(Option<Id>),
    /// With what the model is told of that.
    Withheld(String),
}

fn access<'a>(shell: &'a ShellAction, analysis: &'a Analysis) -> Access<'a> {
    shell.why_outside.as_deref().map_or(Access::Shell(analysis), |why| Access::Unsandboxed(analysis, why))
}

/// Returns once the command may run.
pub async fn approve(running: &Running<'_>, host: &Host, shell: &ShellAction) -> Result<Approved, Halt> {
    let folder = &running.workspace.current_folder;
    let analyse = || running.site().analyse(&running.parsed.tool.name, &shell.command, folder);
    let is_sandboxed = || Ok::<_, Halt>(running.policy(Some(host))?.level == Level::Sandboxed);
    let known = running.turn.conversation().state().shell_variables(&running.workspace);

    let mut analysis = analyse();
    let mut is_shown = false;
    let mut why_withheld = None;
    if known.id.is_some() && !is_sandboxed()? {
        let asks = |analysis: &Analysis| {
            Ok::<_, Halt>(matches!(running.judge(Some(host), access(shell, analysis))?, Judgement::Ask(_)))
        };
        let with_them = analyse().with_variables(&known.shown, &known.seen);
        is_shown = asks(&with_them)?;
        if is_shown && running.turn.setup().starter.options.unattended {
            why_withheld = Some("nobody is there to approve them");
        } else {
            analysis = with_them;
        }
    }
    let was_sandboxed = is_sandboxed()?;
    let details = Details { folder: folder.clone(), subject: shell.command.clone(), ..Details::default() };
    let reach = running.approve_command(Some(host), access(shell, &analysis), details).await?;
    // The level may have changed while the card was open.
    if reach.is_none() && (was_sandboxed || is_sandboxed()?) {
        why_withheld = Some("they don't leave the sandbox");
    }
    let variables = match why_withheld {
        Some(_) if known.id.is_none() => Variables::Withheld(String::new()),
        Some(why) => Variables::Withheld(format!(
            "\n[It ran without the variables that earlier commands exported, since {why}. Set what it needs in the command itself.]"
        )),
        None => {
            if is_shown && reach != Some(Reach::Workspaces) {
                running.turn.conversation().state().note_variables_seen(&running.workspace, known.id)?;
            }
            Variables::Carried(known.id)
        }
    };
    Ok(Approved { reach, only_reads: analysis.only_reads(), variables })
}

impl Variables {
    pub fn id(&self) -> Option<Id> {
        match self {
            Self::Carried(id) => *id,
            Self::Withheld(_) => None,
        }
    }

    /// Keeps what a command has ended with. Returns what the model is to be told.
    pub fn keep(&self, running: &Running<'_>, exported: Option<Exported>) -> Result<String, Halt> {
        let (given, Exported { id, shown, left_out }) = match (self, exported) {
            (Self::Withheld(note), _) => return Ok(note.clone()),
            (Self::Carried(_), None) => return Ok(String::new()),
            (Self::Carried(given), Some(exported)) => (given, exported),
        };
        if shown.len() > MAX_VARIABLES {
            return Ok(format!("\n[It exported over {MAX_VARIABLES} variables, so none of its own carry over.]"));
        }
        if id != *given {
            let redactor = &running.turn.runtime().redactor;
            let shown = shown.iter().map(|line| redactor.redact(&words::shorten(line, MAX_SHOWN_BYTES))).collect();
            running.turn.conversation().state().set_shell_variables(&running.workspace, id, shown)?;
        }
        Ok(if left_out.is_empty() {
            String::new()
        } else {
            format!("\n[These don't carry over: {}.]", words::list(&left_out))
        })
    }
}

/// For when the host no longer has them.
pub fn lost(running: &Running<'_>) -> Result<Halt, Halt> {
    let mut state = running.turn.conversation().state();
    let shown = state.shell_variables(&running.workspace).shown;
    let names: Vec<&str> = shown.iter().filter_map(|line| Some(line.split_once('=')?.0)).collect();
    state.set_shell_variables(&running.workspace, None, Vec::new())?;
    Ok(Halt::told(format!(
        "Not run: the variables that earlier commands exported ({}) are gone from the machine, as after a restart. Set them \
         again if it needs them.",
        words::list(&names)
    )))
}
