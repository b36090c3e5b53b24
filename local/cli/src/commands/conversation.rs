use anyhow::Result;
use mework_engine::{Ending, Record, StoredRule, View};
use mework_server::api::Command;

use crate::{
    args::{ConversationCommand, Json, RulesCommand},
    controller::Controller,
    terminal::{note, print_json, print_line, print_table},
    view::{self, timeline},
};

const RESULT_LINES: usize = 12;

pub async fn conversation(controller: &Controller, command: ConversationCommand) -> Result<()> {
    match command {
        ConversationCommand::List(json) => match controller.call::<Vec<Record>>(Command::Conversations).await? {
            records if json.wanted => print_json(&records)?,
            records if records.is_empty() => {
                note("There are no conversations yet. Start one with `mework run` or `mework chat`.")
            }
            records => print_table(["ID", "UPDATED", "LAST TURN", "WORKSPACE", "TITLE"], records.into_iter().map(row))?,
        },
        ConversationCommand::Show { id, json } => {
            let view: View = controller.call(Command::Conversation { conversation: id }).await?;
            if json.wanted {
                return Ok(print_json(&view)?);
            }
            print_line(timeline::heading(&view.record))?;
            print_line(timeline::transcript(&view.timeline, RESULT_LINES).trim_end())?;
            if view.running {
                let state = if view.cards.is_empty() { "A turn is running" } else { "A card is waiting" };
                note(format!("{state}. Join it with: mework chat -c {}", view.record.id));
            }
        }
        ConversationCommand::Stop { id } => {
            let was_running: bool = controller.call(Command::Stop { conversation: id }).await?;
            note(if was_running { "The turn has stopped." } else { "No turn was running." });
        }
        ConversationCommand::Delete { id } => {
            controller.call::<()>(Command::Delete { conversation: id.clone() }).await?;
            note(format!("Deleted {id}."));
        }
    }
    Ok(())
}

fn row(record: Record) -> [String; 5] {
    let last_turn = match record.ending {
        None => "unfinished",
        Some(Ending::Finished) => "finished",
        Some(Ending::Stopped) => "stopped",
        Some(Ending::MaxRounds | Ending::Budget) => "cut short",
        Some(Ending::Failed) => "failed",
    };
    let places: Vec<String> =
        record.workspaces.iter().map(|workspace| format!("{} {}", workspace.machine, workspace.path)).collect();
    [record.id.to_string(), view::local_time(record.updated), last_turn.into(), places.join(" + "), record.title]
}

pub async fn rules(controller: &Controller, command: Option<RulesCommand>, json: Json) -> Result<()> {
    if let Some(RulesCommand::Revoke { id }) = command {
        controller.call::<()>(Command::Revoke { rule: id.clone() }).await?;
        note(format!("Revoked {id}."));
        return Ok(());
    }
    let row = |StoredRule { id, conversation, project, denies, allowance }: StoredRule| {
        let scope = conversation
            .map_or_else(|| format!("project {}", project.unwrap_or_default()), |id| format!("conversation {id}"));
        let effect = if denies { "deny".into() } else { format!("allow up to {} risk", allowance.up_to) };
        [id.to_string(), allowance.rule.to_string(), effect, allowance.machine.unwrap_or_else(|| "any".into()), scope]
    };
    match controller.call::<Vec<StoredRule>>(Command::Rules).await? {
        rules if json.wanted => print_json(&rules)?,
        rules if rules.is_empty() => note("There are no rules, besides any under [approvals] in config.toml."),
        rules => print_table(["ID", "RULE", "EFFECT", "MACHINE", "IN"], rules.into_iter().map(row))?,
    }
    Ok(())
}
