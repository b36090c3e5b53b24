use anyhow::Result;
use console::Style;
use mework_approvals::Risk;
use mework_engine::{Answer, Card};

use crate::terminal::{dim, keyboard::Keyboard, show, styled};

/// A longer diff would push the question off the screen. `v` shows the rest.
const DIFF_LINES: usize = 60;

pub async fn ask(card: &Card) -> Result<Answer> {
    let mut keyboard = Keyboard::open()?;
    show(draw(card, DIFF_LINES));
    // A whole line, not one key: the `a` of a hurried "wait" must not mean "always".
    loop {
        let line = keyboard.line(true).await?.unwrap_or_else(|| "n".into());
        return Ok(match line.trim().to_lowercase().as_str() {
            "y" | "yes" => Answer::Once,
            "n" | "no" => Answer::Deny { reason: None },
            "a" if !card.always.is_empty() => Answer::AlwaysInConversation,
            "p" if !card.always.is_empty() => Answer::AlwaysInProject,
            "v" => {
                show(draw(card, usize::MAX));
                continue;
            }
            slip if slip.chars().count() <= 1 => {
                show("Type one of the letters, or a reason to refuse, and Enter: ");
                continue;
            }
            _ => Answer::Deny { reason: Some(line) },
        });
    }
}

fn is_cut(card: &Card, limit: usize) -> bool {
    card.diff.as_ref().is_some_and(|diff| diff.lines().count().saturating_sub(2) > limit)
}

fn draw(card: &Card, diff_lines: usize) -> String {
    let colour = match card.risk {
        Risk::Low => Style::new().green(),
        Risk::Medium => Style::new().yellow(),
        Risk::High => Style::new().red(),
    };
    let frame = |text: &str| styled(colour.clone(), text).to_string();
    let bold = |text: &str| styled(Style::new().bold(), text);
    let margin = frame("│ ");

    let mut text = format!(
        "{}{} on {} {}\n",
        frame("╭ "),
        bold(&card.tool),
        bold(&card.machine),
        dim(format!("in {}", card.folder).replace('\n', " "))
    );
    // Split on the newline alone: a carriage return must show, since it is part of what will run.
    text.extend(card.subject.split('\n').map(|line| format!("{margin}{}\n", bold(line))));
    text.extend(card.diff.iter().map(|diff| super::diff(diff, &margin, diff_lines)));
    let always_asked = if card.mandatory { " (asked at every level)" } else { "" };
    text += &format!(
        "{margin}{}\n",
        frame(&format!("{} risk: {}{always_asked}", card.risk, card.reason.replace('\n', " ")))
    );

    let mut choices = vec![("y", "yes"), ("n", "no")];
    choices.extend(is_cut(card, diff_lines).then_some(("v", "view all")));
    let list = |choices: &[(&str, &str)]| {
        choices.iter().map(|(key, meaning)| format!("[{}] {meaning}", bold(key))).collect::<Vec<_>>().join("  ")
    };
    if !card.always.is_empty() {
        let rules = card.always.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ").replace('\n', " ");
        text += &format!(
            "{margin}Always allow {}: {}\n",
            bold(&rules),
            list(&[("a", "in this conversation"), ("p", "in this project")])
        );
    }
    text + &format!("{}Allow? {}  or say what to do instead: ", frame("╰ "), list(&choices))
}
