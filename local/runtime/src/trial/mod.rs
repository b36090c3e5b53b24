//! `mework doctor --model`: a short conversation that tries each thing that a turn relies on.

mod talk;

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use mework_config::{context::Context, providers::Choice};
use mework_models::{Client, Content, Error, ErrorKind, Image, known};
use mework_protocol::{machines::Check, timeline::Item, words};

use self::{
    Outcome::{Good, Weak},
    talk::{COUNT, Heard, LOOKUP, Talk},
};
use crate::model_line::ModelLine;

const SMALL_WINDOW: u64 = 16_000;
/// The system prompt and the tools leave no room for a task.
const USELESS_WINDOW: u64 = 6_000;
/// About 5,000 tokens. Providers cache no prompt under 1,024 to 4,096.
const PADDING_LINES: usize = 450;

/// How a step that was accepted went.
enum Outcome {
    Good(String),
    /// It works, but the model or the provider is weak there.
    Weak(String),
}

/// The error is for a call that is wrong. What is wrong with the model is in the checks.
pub async fn run(client: &Client, context: &Context, name: &str) -> Result<Vec<Check>> {
    context.surroundings.require_user("test a model")?;
    let mut choice = Choice::pick(context, name)?;
    choice.forget_what_was_learned(context);
    let key_origin = choice.key_origin();
    let line = match ModelLine::open(choice, client, context).await {
        Ok(line) => line,
        Err(error) => return Ok(vec![Check::new("model", false, context.redactor.redact(&format!("{error:#}")))]),
    };
    let mut trial = Trial { talk: Talk::new(client, &line), line: &line, context, checks: Vec::new() };
    trial.checks.push(Check::new("model", true, format!("{}, key: {key_origin}", line.name())));

    if trial.step("text", "", text).await {
        let takes_tools =
            trial.step("call", "This model or its server may not take tools, which Mework needs", one_call).await;
        if takes_tools {
            trial.step("parallel calls", "", parallel_calls).await;
        } else {
            trial.talk.withdraw_tools();
        }
        trial.step("notice", "", notice).await;
        trial.step("image", "Set vision = false for this model", image).await;
        if takes_tools {
            trial.step("edited history", "Set reasoning = false for this model", edited_history).await;
            trial.step("appended tool", "Set mid_conversation_tools = false for this model", appended_tool).await;
        }
        trial.step("cache", "Set cache_markers = false for this model", cache).await;
        trial.checks.push(window(client, &line).await);
    }
    trial.checks.push(Check::new("cost", true, trial.talk.cost()));
    Ok(trial.checks)
}

struct Trial<'a> {
    talk: Talk<'a>,
    line: &'a ModelLine,
    context: &'a Context,
    checks: Vec<Check>,
}

impl<'a> Trial<'a> {
    /// False if a request failed. `fix` is for one that the provider found fault with.
    async fn step(
        &mut self,
        name: &str,
        fix: &str,
        step: impl AsyncFnOnce(&mut Talk<'a>) -> Result<Outcome, Error>,
    ) -> bool {
        let before = self.talk.timeline().to_vec();
        let mut check = match step(&mut self.talk).await {
            Ok(Good(detail)) => Check::new(name, true, detail),
            Ok(Weak(detail)) => Check { is_warning: true, ..Check::new(name, true, detail) },
            Err(error) => {
                // Or it would fail each later step too.
                self.talk.replace_timeline(before);
                let mut detail = self.line.explain(&error);
                if error.kind == ErrorKind::Rejected && !fix.is_empty() {
                    detail += &format!(". {fix}");
                }
                Check::new(name, false, detail)
            }
        };
        for adjusted in self.talk.take_adjusted() {
            let adjustment = adjusted.adjustment;
            self.line.remember(adjustment, self.context);
            check.is_warning = check.ok;
            check.detail += &format!(
                ". It was refused at first ({}), so Mework {}. To keep that for good, set adjustments = [\"{adjustment}\"]",
                adjusted.refusal.trim_end_matches('.'),
                adjustment.effect()
            );
        }
        check.detail = self.context.redactor.redact(&check.detail);
        let is_ok = check.ok;
        self.checks.push(check);
        is_ok
    }
}

fn judged(heard: &Heard, word: &str, good: &str, weak: &str) -> Outcome {
    match heard.text.to_lowercase().contains(word) {
        true => Good(good.into()),
        false => Weak(format!("{weak}; it said {:?}", words::headline(&heard.text, 80))),
    }
}

async fn text(talk: &mut Talk<'_>) -> Result<Outcome, Error> {
    let heard = talk.say("Reply with the one word: ready".into()).await?;
    let good = format!("it answered in {:.1} s", heard.took.as_secs_f64());
    Ok(judged(&heard, "ready", &good, "it did not follow a plain request"))
}

async fn one_call(talk: &mut Talk<'_>) -> Result<Outcome, Error> {
    talk.offer(LOOKUP);
    let heard = talk.say("Look up the key apple, and reply with its value.".into()).await?;
    if heard.calls.is_empty() {
        let advice = if talk.is_local() { ". If the server is llama.cpp, start it with --jinja" } else { "" };
        return Ok(Weak(format!("it made no call, so it may be of little use here{advice}")));
    }
    Ok(judged(&heard, "4711", "it called a tool and used the result", "it called a tool, but did not use the result"))
}

async fn parallel_calls(talk: &mut Talk<'_>) -> Result<Outcome, Error> {
    let heard = talk.say("Look up the keys pear and plum, with two calls at once.".into()).await?;
    Ok(match heard.calls.iter().any(|calls| calls.len() > 1) {
        true => Good("it made two in one reply".into()),
        false => Weak("it did not make two in one reply, so its turns will take more rounds".into()),
    })
}

async fn notice(talk: &mut Talk<'_>) -> Result<Outcome, Error> {
    talk.add(Item::User("Reply with the number of the build that has just finished.".into()));
    talk.add(Item::notice("The build with the number 2846 has finished.".into()));
    Ok(judged(&talk.listen().await?, "2846", "it read one", "it was accepted, but not read"))
}

async fn image(talk: &mut Talk<'_>) -> Result<Outcome, Error> {
    if !talk.model().vision {
        return Ok(Good("none is sent to this model".into()));
    }
    let text = "What colour is this image? Reply with one word.".into();
    let heard = talk.say(Content { text, images: vec![red_square()] }).await?;
    Ok(judged(&heard, "red", "it saw one", "it was accepted, but not seen, so set vision = false for this model"))
}

fn red_square() -> Image {
    const SIDE: u32 = 64;
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, SIDE, SIDE);
    encoder.set_color(png::ColorType::Rgb);
    let pixels = [255, 0, 0].repeat((SIDE * SIDE) as usize);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)).expect("it is written to memory");
    Image::Whole { media_type: "image/png".into(), base64: BASE64_STANDARD.encode(bytes).into() }
}

async fn edited_history(talk: &mut Talk<'_>) -> Result<Outcome, Error> {
    talk.reword_first_message("Answer with the one word: ready");
    talk.add(Item::User("Look up the key quince, and reply with its value.".into()));
    talk.add_written_call("quince");
    talk.listen().await?;
    Ok(Good("it took a changed message, and a call that it did not make".into()))
}

async fn appended_tool(talk: &mut Talk<'_>) -> Result<Outcome, Error> {
    talk.offer(COUNT);
    talk.add(Item::User("Use the count tool on the key fig.".into()));
    talk.add(Item::ToolsAdded { tools: vec![COUNT.into()] });
    let heard = talk.listen().await?;
    Ok(match heard.calls.iter().flatten().any(|tool| tool == COUNT) {
        true => Good("it called a tool that came later".into()),
        false => Weak("it was accepted, but not called".into()),
    })
}

async fn cache(talk: &mut Talk<'_>) -> Result<Outcome, Error> {
    // A local server caches any prompt, and would take minutes over a long one.
    if talk.cached_tokens() == 0 && !talk.is_local() {
        let lines = (0..PADDING_LINES).map(|number| format!("This is line {number}, which can be ignored.\n"));
        talk.replace_timeline(Vec::new());
        talk.say(format!("{}Reply with the one word: ready", lines.collect::<String>()).into()).await?;
        talk.say("Once more, reply with the one word: ready".into()).await?;
    }
    let model = talk.model();
    let advice = match known::is_claude(&model.id) && !model.cache_markers {
        true => ". For Claude behind a gateway, set cache_markers = true",
        false => "",
    };
    Ok(match talk.cached_tokens() {
        0 => Weak(format!("it reported no hit, so each round may cost the whole prompt{advice}")),
        tokens => Good(format!("{tokens} tokens were read from it")),
    })
}

/// A local server knows its context only once it has loaded the model.
async fn window(client: &Client, line: &ModelLine) -> Check {
    let model = line.model();
    let mut window = model.context_window;
    if window.is_none() && line.is_local() {
        window = client.limits(&line.endpoint(), &model.id).await.ok().and_then(|limits| limits.context_window);
    }
    let (is_warning, detail) = match window {
        None => (true, "its size is unknown, so a handoff comes only when it overflows. Set context_window".into()),
        Some(tokens @ ..SMALL_WINDOW) => (
            true,
            format!(
                "{tokens} tokens are too few to work in. If the model has more, start the server with it: \
                 OLLAMA_CONTEXT_LENGTH=32768 for Ollama, or -c 32768 for llama.cpp. The preset lean needs least"
            ),
        ),
        Some(tokens) => (false, format!("{tokens} tokens")),
    };
    let is_usable = window.is_none_or(|tokens| tokens >= USELESS_WINDOW);
    Check { is_warning: is_warning && is_usable, ..Check::new("context", is_usable, detail) }
}
