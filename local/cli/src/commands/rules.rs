use anyhow::Result;
use mework_protocol::{api::command, rules::StoredRule};

use crate::{
    args::{Json, RulesCommand},
    controller::Controller,
    terminal::{note, print_json, print_table},
};

pub async fn rules(controller: &Controller, command: Option<RulesCommand>, json: Json) -> Result<()> {
    if let Some(RulesCommand::Revoke { id }) = command {
        controller.call(command::Revoke { rule: id.clone() }).await?;
        note(format!("Revoked {id}."));
        return Ok(());
    }
    let row = |StoredRule { id, conversation, project, denies, allowance }: StoredRule| {
        let scope = conversation.map(|id| format!("conversation {id}")).or(project.map(|id| format!("project {id}")));
        let effect = if denies { "deny".into() } else { format!("allow up to {} risk", allowance.up_to) };
        let machine = allowance.machine.unwrap_or_else(|| "any".into());
        [id.to_string(), allowance.rule.to_string(), effect, machine, scope.unwrap_or_default()]
    };
    match controller.call(command::Rules {}).await? {
        rules if json.wanted => print_json(&rules)?,
        rules if rules.is_empty() => {
            note("There are no rules, besides those of config.toml and those that `mework catalog` lists.")
        }
        rules => print_table(["ID", "RULE", "EFFECT", "MACHINE", "IN"], rules.into_iter().map(row))?,
    }
    Ok(())
}
