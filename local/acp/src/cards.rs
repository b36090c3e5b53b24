//! A card, as permission requests.

use agent_client_protocol::v1::schema::{
    PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce},
    ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use anyhow::Result;
use mework_approvals::FurtherAnswer;
use mework_protocol::{
    cards::{Answer, Approval, Asks, Card, Question},
    ids::ConversationId,
    words,
    workspace::Workspace,
};

use crate::{
    calls,
    editor::{Choice, Editor, fenced, markdown, titled},
    places,
};

const DENY: Answer = Answer::Deny { reason: None };

pub struct Asking {
    pub editor: Editor,
    pub conversation: ConversationId,
    pub workspaces: Vec<Workspace>,
    pub card: Card,
}

impl Asking {
    /// `None` if the user has cancelled the turn.
    pub async fn ask(&self) -> Result<Option<Answer>> {
        match &self.card.asks {
            Asks::Approval(approval) => self.choose(self.shown(approval), choices_for(approval)).await,
            Asks::Plan { plan } => {
                let shown = ToolCallUpdateFields::new().title("Carry out this plan?").kind(ToolKind::SwitchMode);
                let choices = vec![
                    (Choice::new("approve", "Carry it out", AllowOnce), Answer::Once),
                    (Choice::new("reject", "Keep planning", RejectOnce), DENY),
                ];
                self.choose(shown.content(vec![markdown(plan.clone())]), choices).await
            }
            Asks::Questions { questions } => self.ask_each(questions).await,
            Asks::Input(input) => {
                let text = format!(
                    "{}\n\nAn editor can't type into it. To do that, run: mework chat -c {}",
                    input.output, self.conversation
                );
                let title = calls::title_of("Waits for input:", &input.command, Some(&input.machine));
                self.choose(titled(&title, &text), vec![(Choice::new("reject", "End the command", RejectOnce), DENY)])
                    .await
            }
        }
    }

    fn shown(&self, approval: &Approval) -> ToolCallUpdateFields {
        let who = self.card.agent.as_ref().map(|agent| format!("{agent}: ")).unwrap_or_default();
        let text = format!(
            "{}\n\n{} {}\nRisk {}: {}",
            approval.subject, approval.machine, approval.folder, approval.risk, approval.reason
        );
        let mut content = vec![markdown(fenced("", &text))];
        let is_there = |it: &&Workspace| it.machine == approval.machine && it.path == approval.folder;
        match (&approval.diff, self.workspaces.iter().find(is_there)) {
            (Some(diff), Some(workspace)) => content.extend(places::diff(workspace, diff)),
            (Some(diff), None) => content.push(markdown(fenced("diff", diff))),
            (None, _) => {}
        }
        let title = calls::title_of(&format!("{who}{}", approval.tool), &approval.subject, Some(&approval.machine));
        ToolCallUpdateFields::new().title(title).kind(calls::kind_of(&approval.tool)).content(content)
    }

    /// An editor has one choice for each, and no place for other words. Those can follow in a message.
    async fn ask_each(&self, questions: &[Question]) -> Result<Option<Answer>> {
        let mut answers = Vec::new();
        for Question { question, options, .. } in questions {
            let lines: Vec<String> = options.iter().map(|it| format!("{}: {}", it.label, it.description)).collect();
            let choice = |(at, option): (usize, &mework_protocol::cards::Choice)| {
                (Choice::new(at.to_string(), words::inert(&option.label), AllowOnce), Some(option.label.clone()))
            };
            let in_words = (Choice::new("reject", "Answer in a message", RejectOnce), None);
            let choices = options.iter().enumerate().map(choice).chain([in_words]).collect();
            match self.choose(titled(&words::inert(question), &lines.join("\n")), choices).await? {
                Some(Some(label)) => answers.push(vec![label]),
                Some(None) => return Ok(Some(DENY)),
                None => return Ok(None),
            }
        }
        Ok(Some(Answer::Answers { answers }))
    }

    async fn choose<T>(&self, shown: ToolCallUpdateFields, choices: Vec<(Choice, T)>) -> Result<Option<T>> {
        let ids: Vec<String> = choices.iter().map(|(choice, _)| choice.id.clone()).collect();
        let (choices, meanings): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
        let chosen = match self.card.entry {
            0 => self.editor.ask_apart(shown, choices).await?,
            entry => {
                self.editor.ask(ToolCallUpdate::new(calls::id_of(self.conversation, entry), shown), choices).await?
            }
        };
        let Some(chosen) = chosen else { return Ok(None) };
        let meant = ids.iter().zip(meanings).find(|(id, _)| **id == chosen);
        meant
            .map(|(_, meaning)| Some(meaning))
            .ok_or_else(|| anyhow::anyhow!("it chose {chosen:?}, which was not offered"))
    }
}

fn choices_for(approval: &Approval) -> Vec<(Choice, Answer)> {
    let mut choices = vec![(Choice::new("allow", "Allow", AllowOnce), Answer::Once)];
    if !approval.always.is_empty() {
        let always = |id, place| {
            Choice::new(id, format!("Always allow {} in this {place}", words::list(&approval.always)), AllowAlways)
        };
        choices.push((always("always", "conversation"), Answer::AlwaysInConversation));
        choices.push((always("always-in-project", "project"), Answer::AlwaysInProject));
    }
    choices.extend(approval.offers.iter().map(|offer| match offer {
        FurtherAnswer::AlwaysAllowReading => {
            (Choice::new("read-only", "Always allow commands that only read", AllowAlways), Answer::AlwaysAllowReading)
        }
        FurtherAnswer::SwitchToSandboxed => {
            (Choice::new("sandboxed", "Switch to the sandbox", AllowAlways), Answer::SwitchToSandboxed)
        }
    }));
    choices.push((Choice::new("reject", "Deny", RejectOnce), DENY));
    choices
}
