use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use ts_rs::TS;

use crate::{Adjustment, Effort, Image, Model};

/// OpenAI takes no longer id of a call.
const MAX_ID_LENGTH: usize = 40;

pub struct Request {
    pub model: Model,
    pub system: Option<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    pub effort: Option<Effort>,
    /// The same for every request of one conversation, so that they reach the same cache.
    pub cache_key: String,
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

pub enum Message {
    /// Instructions that take effect from where they stand.
    System(String),
    /// Tools that are on offer from here on. They are not among [`Request::tools`].
    Tools(Vec<ToolSpec>),
    User(Content),
    /// News from Mework, where it can't go as the result of a call.
    Notice(String),
    /// A reply, and one result for each of its calls. Keeping them together makes an unpaired call impossible to send.
    Assistant {
        blocks: Vec<Block>,
        results: Vec<ToolResult>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Content {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

pub struct ToolResult {
    pub call_id: String,
    pub content: Content,
    pub is_error: bool,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: BlockKind,
    pub replay: Option<Replay>,
}

#[derive(Clone, Debug)]
pub enum BlockKind {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Exactly as the model wrote them, which need not be JSON.
    pub arguments: String,
}

/// What a provider sent with a block and wants back untouched: signatures, encrypted reasoning, ids.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(type = "unknown")]
pub struct Replay {
    /// It means nothing to any other model, and is sent only to this one.
    pub origin: String,
    pub fields: Map<String, Value>,
}

impl<T: Into<String>> From<T> for Content {
    fn from(text: T) -> Self {
        Self { text: text.into(), images: Vec::new() }
    }
}

impl Request {
    /// The one that is sent: of those that the model has, the closest to the one that is wanted.
    pub(crate) fn sent_effort(&self) -> Option<Effort> {
        self.model.closest_effort(self.effort?)
    }

    pub fn added_tools(&self) -> impl Iterator<Item = &ToolSpec> {
        self.messages.iter().flat_map(|message| if let Message::Tools(tools) = message { &tools[..] } else { &[] })
    }

    /// For a model that can't take a tool in mid-conversation, those are declared after the rest.
    pub(crate) fn declared_tools(&self, can_append: bool) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().chain(self.added_tools().filter(move |_| !can_append))
    }
}

impl ToolCall {
    /// Empty text means no arguments.
    pub fn parsed_arguments(&self) -> serde_json::Result<Map<String, Value>> {
        if self.arguments.trim().is_empty() { Ok(Map::new()) } else { serde_json::from_str(&self.arguments) }
    }

    /// Servers parse the arguments of earlier calls too, and reject a history that holds broken ones.
    pub(crate) fn valid_arguments(&self) -> &str {
        if serde_json::from_str::<Map<String, Value>>(&self.arguments).is_ok() { &self.arguments } else { "{}" }
    }
}

impl Replay {
    /// For a call whose reply is no longer whole. An id would tie it to the reasoning that came before it.
    pub fn unlinked(mut self) -> Self {
        self.fields.shift_remove("id");
        self
    }
}

impl Block {
    pub(crate) fn replay_for(&self, origin: &str) -> Option<&Map<String, Value>> {
        self.replay.as_ref().filter(|replay| replay.origin == origin).map(|replay| &replay.fields)
    }
}

/// Stands where a protocol needs a user to have spoken, and none has.
pub const FILLER: &str = "Continue.";

/// For protocols that take a system prompt only at the top.
pub(crate) fn as_user_text(system: &str) -> String {
    format!("<system-message>\n{system}\n</system-message>")
}

pub(crate) const NOTICE_TAG: &str = "mework-notice";

/// What a notice quotes must not be able to close its frame, and then speak as the user.
pub(crate) fn framed_notice(text: &str) -> String {
    format!("<{NOTICE_TAG}>\n{}\n</{NOTICE_TAG}>", without_notice_tags(text))
}

pub(crate) fn without_notice_tags(text: &str) -> String {
    let mut defused = text.to_owned();
    for (at, _) in text.to_ascii_lowercase().rmatch_indices(&format!("{NOTICE_TAG}>")) {
        defused.insert(at, '\\');
    }
    defused
}

/// An id that another provider made may not be one that this model takes. The same id always gives the same.
pub(crate) fn sendable_id(id: &str, model: &Model) -> String {
    const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let is_nine = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_too_long = model.needs(Adjustment::ShortIds) && id.len() > MAX_ID_LENGTH;
    if is_too_long || (model.needs(Adjustment::NineCharacterIds) && !is_nine) {
        return Sha256::digest(id)[..9]
            .iter()
            .map(|byte| char::from(DIGITS[usize::from(*byte) % DIGITS.len()]))
            .collect();
    }
    id.into()
}
