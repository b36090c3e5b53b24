//! From a card to its answer.

use std::cell::RefCell;

use mework_approvals::{FurtherAnswer, NET, Risk, Rule};
use mework_protocol::{
    cards::{self, Answer, Approval, Asks, Card, Input},
    settings::is_shell,
    words,
};

use crate::{
    Console,
    dialog::question::{Choice, Origin, Picked, Question, Typing},
    text::{
        diff::Diff,
        highlight,
        line::{Line, hang},
        style::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN},
    },
    transcript::block::Block,
};

const DECLINED: Answer = Answer::Deny { reason: None };

/// `answered` has the answers to a card's questions so far.
pub async fn ask(console: &Console, card: &Card, answered: &RefCell<Vec<Vec<String>>>) -> Answer {
    match &card.asks {
        Asks::Approval(approval) => approve(console, card, approval).await,
        Asks::Questions { questions } => answer_all(console, questions, answered).await,
        Asks::Plan { plan } => approve_plan(console, plan).await,
        Asks::Input(input) => type_line(console, input).await,
    }
}

/// For a notification.
pub fn summary(card: &Card) -> String {
    match &card.asks {
        Asks::Approval(approval) => format!("{} on {} needs approval", approval.tool, approval.machine),
        Asks::Questions { .. } => "the model has a question".into(),
        Asks::Plan { .. } => "a plan needs approval".into(),
        Asks::Input(input) => format!("a command on {} waits for input", input.machine),
    }
}

async fn approve(console: &Console, card: &Card, approval: &Approval) -> Answer {
    let mut offered = vec![(Choice::keyed('y', "Yes"), Answer::Once)];
    let lasting = lasting_answers(approval).into_iter();
    offered.extend(('2'..).zip(lasting).map(|(key, (label, answer))| (Choice::keyed(key, label), answer)));
    offered.push((Choice::keyed('n', "No"), DECLINED));
    let (choices, answers): (Vec<Choice>, Vec<Answer>) = offered.into_iter().unzip();

    let colour = match approval.risk {
        Risk::Low => GOOD,
        Risk::Medium => CAUTION,
        Risk::High => BAD,
    };
    let always_asked = if approval.mandatory { " (asked at every level)" } else { "" };
    // Nobody hears the answer to an offer, so words stay a message.
    let words = Typing::Words { label: "Or type what to do instead", opening: "No: " };
    let question = Question {
        title: title_of(card, approval),
        colour,
        body: body_of(approval),
        remark: Some(Line::of(&format!("{} risk: {}{always_asked}", approval.risk, approval.reason), colour)),
        selected: if approval.risk == Risk::High { choices.len() - 1 } else { 0 },
        choices,
        typing: if card.is_offer { Typing::Nothing } else { words },
        escape: "declines",
        origin: Origin::Card,
        ..Question::new("")
    };
    match console.ask(question).await {
        Picked::Choice(at) => answers[at].clone(),
        picked => declined(picked),
    }
}

fn lasting_answers(approval: &Approval) -> Vec<(String, Answer)> {
    let mut answers = Vec::new();
    if !approval.always.is_empty() {
        let rules = words::list(&Vec::from_iter(approval.always.iter().map(in_words)));
        answers.push((format!("Always allow {rules} in this conversation"), Answer::AlwaysInConversation));
        answers.push((format!("Always allow {rules} in this project"), Answer::AlwaysInProject));
    }
    for offer in &approval.offers {
        answers.push(match offer {
            FurtherAnswer::AlwaysAllowReading => {
                ("Always allow commands that only read, in this project".into(), Answer::AlwaysAllowReading)
            }
            FurtherAnswer::SwitchToSandboxed => {
                ("Switch to sandboxed, where commands run confined and don't ask".into(), Answer::SwitchToSandboxed)
            }
        });
    }
    answers
}

fn in_words(rule: &Rule) -> String {
    match rule.command().filter(|_| is_shell(&rule.tool)) {
        Some(start) => format!("`{} …`", start.join(" ")),
        None => format!("`{rule}`"),
    }
}

fn title_of(card: &Card, approval: &Approval) -> Line {
    let asker = card.agent.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    let what = match &approval.tool {
        _ if card.is_offer => "Start a separate conversation".into(),
        _ if approval.diff.is_some() => "Make this change".into(),
        shell if is_shell(shell) => format!("Run this in {shell}"),
        tool if tool == "agent_spawn" => {
            let argument = |name: &str| approval.arguments[name].as_str();
            let role = argument("agent_type").map(|role| format!(" ({role})")).unwrap_or_default();
            format!("Start the subagent {}{role}", argument("name").unwrap_or_default())
        }
        tool if tool == NET => "Allow this connection".into(),
        tool => format!("Allow {tool}"),
    };
    Line::of(&format!("{asker}{what} on {}?", approval.machine), BOLD).with(&format!("  {}", approval.folder), DIM)
}

fn body_of(approval: &Approval) -> Vec<Block> {
    if is_shell(&approval.tool) {
        return vec![Block::Verbatim(hang(Line::dim("$ "), highlight::command(&approval.tool, &approval.subject)))];
    }
    let Some(diff) = &approval.diff else {
        return vec![Block::Verbatim(approval.subject.split('\n').map(Line::plain).collect())];
    };
    let in_the_folder = |path: &str| path.strip_prefix(&format!("{}/", approval.folder)).unwrap_or(path).to_owned();
    let mut subject: Vec<Line> =
        approval.subject.split('\n').map(|path| Line::of(&in_the_folder(path), BOLD)).collect();
    let parsed = Diff::parse(diff);
    if let Some(last) = subject.pop() {
        subject.push(last.with(" ", PLAIN).then(parsed.counts()));
    }
    let names_one_file = parsed.first_file().is_some_and(|file| !approval.subject.ends_with(file));
    vec![Block::Verbatim(subject), Block::Diff { diff: diff.clone(), names_one_file }]
}

fn declined(picked: Picked) -> Answer {
    if let Picked::Words(words) = picked { Answer::Deny { reason: Some(words) } } else { DECLINED }
}

async fn approve_plan(console: &Console, plan: &str) -> Answer {
    let question = Question {
        body: vec![Block::Markdown(plan.into())],
        choices: vec![Choice::keyed('y', "Yes, carry it out"), Choice::keyed('n', "No, and stop")],
        typing: Typing::Words { label: "Or type what to change", opening: "Change: " },
        escape: "declines",
        origin: Origin::Card,
        ..Question::new("Approve this plan?")
    };
    let answer = match console.ask(question).await {
        Picked::Choice(0) => Answer::Once,
        picked => declined(picked),
    };
    console.show(Block::Markdown(plan.into()));
    if let Answer::Deny { reason: Some(feedback) } = &answer {
        console.note(&format!("Sent back: {feedback}"));
    }
    answer
}

async fn answer_all(console: &Console, questions: &[cards::Question], answered: &RefCell<Vec<Vec<String>>>) -> Answer {
    for (number, asked) in (1..).zip(questions) {
        let choice = |(key, option): (char, &cards::Choice)| Choice {
            key: key.is_ascii_digit().then_some(key),
            preview: option.preview.clone().unwrap_or_default(),
            ..Choice::new(&option.label, &option.description)
        };
        let place =
            if questions.len() > 1 { format!("Question {number} of {}", questions.len()) } else { "A question".into() };
        let question = Question {
            title: Line::of(&place, BOLD).with(&format!("  {}", asked.header), DIM),
            choices: ('1'..).zip(&asked.options).map(choice).collect(),
            takes_several: asked.multi_select,
            typing: Typing::Words { label: "Or type your own answer", opening: "" },
            escape: "ends the turn",
            origin: Origin::Card,
            ..Question::new("")
        };
        let (chosen, words) = match console.ask(question.saying(&asked.question)).await {
            Picked::Choice(at) => (vec![at], String::new()),
            Picked::Several { ticked, words } => (ticked, words),
            Picked::Words(words) => (Vec::new(), words),
            Picked::Nothing => return DECLINED,
        };
        let labels = chosen.into_iter().map(|at| asked.options[at].label.clone());
        answered.borrow_mut().push(labels.chain(Some(words).filter(|words| !words.trim().is_empty())).collect());
    }
    Answer::Answers { answers: answered.take() }
}

async fn type_line(console: &Console, input: &Input) -> Answer {
    let command = input.command.split('\n').map(|line| Line::of(line, BOLD));
    let mut output: Vec<Line> = input.output.lines().map(Line::plain).collect();
    let prompt = output.pop().unwrap_or_default();
    let fate = if input.is_secret { "hidden, also from the model" } else { "the model sees it" };
    let question = Question {
        body: vec![Block::Verbatim(command.chain(output).collect())],
        remark: Some(prompt.with(&format!(" ({fate})"), DIM)),
        typing: if input.is_secret { Typing::Secret } else { Typing::Line },
        escape: "ends the command",
        origin: Origin::Card,
        ..Question::new(&format!("A command on {} waits for input", input.machine))
    };
    console.ask_for_words(question).await.map_or(DECLINED, |line| Answer::Typed { line })
}
