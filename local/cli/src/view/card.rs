//! A card, and the lines that answer it. An answer is a whole line, not one key: the `a` of a hurried "wait" must not
//! mean "always".

use anyhow::Result;
use console::Style;
use mework_approvals::{FurtherAnswer, Risk};
use mework_protocol::cards::{Answer, Approval, Asks, Card, Input, Question};

use crate::terminal::{self, dim, keyboard::Keyboard, show, styled};

/// A longer diff would push the question off the screen. `v` shows the rest.
const DIFF_LINES: usize = 60;

struct Dialog {
    card: Card,
    /// To the questions so far.
    answers: Vec<Vec<String>>,
}

pub async fn ask(card: Card) -> Result<Answer> {
    let mut keyboard = Keyboard::open()?;
    terminal::ring();
    let mut dialog = Dialog::open(card);
    loop {
        show(dialog.prompt());
        let Some(line) = keyboard.line(!dialog.is_secret()).await? else { return Ok(Answer::Deny { reason: None }) };
        if let Some(answer) = dialog.take(&line) {
            return Ok(answer);
        }
    }
}

impl Dialog {
    /// Shows the card, all but its prompt.
    fn open(card: Card) -> Self {
        show(match &card.asks {
            Asks::Approval(approval) => draw_approval(approval, card.agent.as_deref(), DIFF_LINES),
            Asks::Questions { questions } => draw_question(questions, 0),
            Asks::Plan { plan } => framed(&Style::new().cyan(), bold("The plan"), plan.lines().map(plain)),
            Asks::Input(input) => draw_input(input),
        });
        Self { card, answers: Vec::new() }
    }

    fn is_secret(&self) -> bool {
        matches!(&self.card.asks, Asks::Input(input) if input.is_secret)
    }

    fn prompt(&self) -> String {
        let (colour, text) = match &self.card.asks {
            _ if self.card.is_offer => {
                (Style::new().cyan(), format!("Start it? {}: ", list(&[("y", "yes"), ("n", "no")])))
            }
            Asks::Approval(approval) => {
                let mut choices = vec![("y", "yes"), ("n", "no")];
                let lines = approval.diff.as_ref().map_or(0, |diff| diff.lines().count().saturating_sub(2));
                choices.extend((lines > DIFF_LINES).then_some(("v", "view all")));
                (colour_of(approval.risk), format!("Allow? {}  or say what to do instead: ", list(&choices)))
            }
            Asks::Questions { questions } => {
                let several = questions.get(self.answers.len()).is_some_and(|question| question.multi_select);
                (Style::new().cyan(), format!("{}, or your own words: ", if several { "Numbers" } else { "A number" }))
            }
            Asks::Input(input) => {
                let fate = if input.is_secret { "hidden, also from the model" } else { "the model sees it" };
                (Style::new().cyan(), format!("Type a line ({fate}), or Ctrl-D to end the command: "))
            }
            Asks::Plan { .. } => (
                Style::new().cyan(),
                format!("Approve? {}  or say what to change: ", list(&[("y", "yes"), ("n", "no, and stop")])),
            ),
        };
        format!("{}{text}", styled(colour, "╰ "))
    }

    /// `None` if it needs another line.
    fn take(&mut self, line: &str) -> Option<Answer> {
        let approval = match &self.card.asks {
            Asks::Questions { questions } => {
                self.answers.push(chosen(questions.get(self.answers.len())?, line)?);
                if self.answers.len() == questions.len() {
                    return Some(Answer::Answers { answers: self.answers.clone() });
                }
                show(draw_question(questions, self.answers.len()));
                return None;
            }
            Asks::Approval(approval) => Some(approval),
            Asks::Plan { .. } => None,
            Asks::Input(_) => return Some(Answer::Typed { line: line.into() }),
        };
        let offers_always = approval.is_some_and(|approval| !approval.always.is_empty());
        let offers = |offer| approval.is_some_and(|approval| approval.offers.contains(&offer));
        match line.trim().to_lowercase().as_str() {
            "y" | "yes" => return Some(Answer::Once),
            "n" | "no" => return Some(Answer::Deny { reason: None }),
            "a" if offers_always => return Some(Answer::AlwaysInConversation),
            "p" if offers_always => return Some(Answer::AlwaysInProject),
            "r" if offers(FurtherAnswer::AlwaysAllowReading) => return Some(Answer::AlwaysAllowReading),
            "s" if offers(FurtherAnswer::SwitchToSandboxed) => return Some(Answer::SwitchToSandboxed),
            "v" if let Some(approval) = approval => {
                show(draw_approval(approval, self.card.agent.as_deref(), usize::MAX))
            }
            _ if self.card.is_offer => terminal::note("Type y or n, and Enter."),
            slip if slip.chars().count() <= 1 || ["ok", "okay", "sure", "yep", "yeah"].contains(&slip) => {
                terminal::note("Type one of the letters, or a few words, and Enter.")
            }
            _ => return Some(Answer::Deny { reason: Some(line.into()) }),
        }
        None
    }
}

fn chosen(question: &Question, line: &str) -> Option<Vec<String>> {
    let words = line.split([',', ' ']).filter(|word| !word.is_empty());
    let Ok(numbers) = words.map(str::parse).collect::<Result<Vec<usize>, _>>() else {
        return Some(vec![line.trim().into()]);
    };
    let label = |number: &usize| Some(question.options.get(number.wrapping_sub(1))?.label.clone());
    match numbers.iter().map(label).collect::<Option<Vec<_>>>() {
        // Such as a port.
        None if numbers.iter().any(|number| *number > 9) => Some(vec![line.trim().into()]),
        Some(labels) if labels.len() == 1 || (labels.len() > 1 && question.multi_select) => Some(labels),
        _ => {
            terminal::note(format!("Choose from 1 to {}, or answer in words.", question.options.len()));
            None
        }
    }
}

fn bold(text: &str) -> String {
    styled(Style::new().bold(), text).to_string()
}

fn plain(text: &str) -> String {
    terminal::inert(text)
}

fn list(choices: &[(&str, &str)]) -> String {
    choices.iter().map(|(key, meaning)| format!("[{}] {meaning}", bold(key))).collect::<Vec<_>>().join("  ")
}

fn colour_of(risk: Risk) -> Style {
    match risk {
        Risk::Low => Style::new().green(),
        Risk::Medium => Style::new().yellow(),
        Risk::High => Style::new().red(),
    }
}

/// No text can start a line of its own outside the frame.
fn framed(colour: &Style, title: String, lines: impl IntoIterator<Item = String>) -> String {
    let frame = |text: &str| styled(colour.clone(), text);
    let lines = lines.into_iter().map(|line| format!("{}{}\n", frame("│ "), line.replace('\n', " ")));
    format!("{}{}\n{}", frame("╭ "), title.replace('\n', " "), lines.collect::<String>())
}

fn draw_approval(card: &Approval, agent: Option<&str>, diff_lines: usize) -> String {
    let colour = colour_of(card.risk);
    // Split on the newline alone: a carriage return must show, since it is part of what will run.
    let mut lines: Vec<String> = card.subject.split('\n').map(bold).collect();
    lines.extend(super::diff(card.diff.as_deref().unwrap_or_default(), "", diff_lines).lines().map(str::to_owned));
    let always_asked = if card.mandatory { " (asked at every level)" } else { "" };
    lines.push(styled(colour.clone(), format!("{} risk: {}{always_asked}", card.risk, card.reason)).to_string());
    if !card.always.is_empty() {
        let choices = list(&[("a", "in this conversation"), ("p", "in this project")]);
        lines.push(format!("Always allow {}: {choices}", bold(&mework_protocol::words::list(&card.always))));
    }
    for offer in &card.offers {
        lines.push(list(&[match offer {
            FurtherAnswer::AlwaysAllowReading => ("r", "always allow commands that only read, in this project"),
            FurtherAnswer::SwitchToSandboxed => ("s", "switch to sandboxed, where commands run confined and don't ask"),
        }]));
    }
    let asker = agent.map(|name| format!("{}: ", bold(name))).unwrap_or_default();
    framed(
        &colour,
        format!("{asker}{} on {} {}", bold(&card.tool), bold(&card.machine), dim(format!("in {}", card.folder))),
        lines,
    )
}

fn draw_input(Input { machine, command, output, .. }: &Input) -> String {
    let lines = command.split('\n').map(bold).chain(output.lines().map(plain));
    framed(&Style::new().cyan(), format!("A command on {} waits for input", bold(machine)), lines)
}

fn draw_question(questions: &[Question], at: usize) -> String {
    let Some(Question { question, header, options, .. }) = questions.get(at) else { return String::new() };
    let mut lines: Vec<String> = question.lines().map(bold).collect();
    for (number, option) in (1..).zip(options) {
        lines.push(format!("[{}] {}  {}", bold(&format!("{number}")), plain(&option.label), dim(&option.description)));
        lines.extend(
            option.preview.iter().flat_map(|preview| preview.lines()).map(|line| format!("      {}", dim(line))),
        );
    }
    let title = format!("Question {} of {}  {}", at + 1, questions.len(), dim(header));
    framed(&Style::new().cyan(), title, lines)
}
