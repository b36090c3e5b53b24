//! An MCP server's prompts, as `/mcp__SERVER__PROMPT` in a message.

use anyhow::{Result, anyhow, ensure};
use mework_conversation::prompts;
use mework_formats::skill_body::words_of;
use mework_mcp::{Prompt, text_of};
use mework_protocol::{catalog::SlashCommand, words};
use serde_json::Map;

use super::{
    Turn,
    call::{results::MAX_RESULT_BYTES, tool::remote::whole_name},
};

pub fn command(server: &str, prompt: &Prompt) -> SlashCommand {
    let hint =
        |(name, is_required): &(String, bool)| if *is_required { format!("<{name}>") } else { format!("[{name}]") };
    SlashCommand {
        name: typed_name(server, &prompt.name),
        about: prompt.description.clone(),
        hint: Some(prompt.arguments.iter().map(hint).collect::<Vec<_>>().join(" ")).filter(|hint| !hint.is_empty()),
    }
}

fn typed_name(server: &str, prompt: &str) -> String {
    whole_name(server, prompt).replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

impl Turn {
    /// `None` if it is no selected server's name. Its arguments are given in order, and the last takes the rest.
    pub(super) async fn prompt_text(&self, name: &str, arguments: &str) -> Result<Option<String>> {
        let servers =
            self.setup.selected.servers.iter().filter(|server| name.starts_with(&typed_name(&server.name, "")));
        let Some(server) = servers.max_by_key(|server| server.name.len()) else { return Ok(None) };
        let connection = self.connection(server).await?;
        let all = connection.prompts().await?;
        let commands: Vec<SlashCommand> = all.iter().map(|prompt| command(&server.name, prompt)).collect();
        let unknown = || anyhow!(words::unknown("prompt", name, commands.iter().map(|command| command.name.as_str())));
        let (prompt, command) =
            all.iter().zip(&commands).find(|(_, command)| command.name == name).ok_or_else(unknown)?;

        let mut given = words_of(arguments);
        if given.len() > prompt.arguments.len() {
            let rest = given.split_off(prompt.arguments.len().saturating_sub(1)).join(" ");
            given.push(rest);
        }
        let lacks_one = prompt.arguments.iter().skip(given.len()).any(|(_, is_required)| *is_required);
        ensure!(!lacks_one, "write it as /{name} {}", command.hint.as_deref().unwrap_or_default());
        let named: Map<_, _> =
            prompt.arguments.iter().zip(given).map(|((name, _), word)| (name.clone(), word.into())).collect();
        let texts: Vec<String> = connection.prompt(&prompt.name, &named).await?.iter().map(text_of).collect();
        let text = words::shorten(&self.runtime.redactor.redact(&texts.join("\n\n")), MAX_RESULT_BYTES);
        Ok(Some(self.setup.selected.wording.say(prompts::PROMPT_INVOKED, &[("server", &server.name), ("text", &text)])))
    }
}
