//! The tools for dev servers, and for the page that shows one.

mod dev_server;
mod run;

use futures_util::{FutureExt, future::BoxFuture};
use mework_approvals::Access;
use mework_browser::{Action as OnPage, Severity, Viewport};
use mework_protocol::timeline::CallResult;
use mework_shared::Ticket;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Family, Group, Tool, action::Action, check_length},
};

const FAMILY: Family = Family { name: "preview", about: "run a dev server, and see and use its page in a browser" };
const MAX_LINES: usize = 200;
const MAX_STYLES: usize = 64;
const MAX_SIDE: u32 = 9_999;

pub fn tools() -> Vec<Tool> {
    let with_the_others = |tool: Tool| {
        tool.offered_while("another preview tool is on", |now| now.has_one_on(|tool| tool.group == Group::Preview))
    };
    let with_vision = |tool: Tool| tool.offered_while("the model sees images", |now| now.sees_images);
    let tools = [
        with_the_others(Tool::of::<Start>("preview_start", Group::DevServers).running_commands())
            .needing(Access::Beyond("opens a running server"))
            .in_a_workspace(),
        with_the_others(Tool::of::<Stop>("preview_stop", Group::DevServers))
            .needing(Access::Beyond("ends a dev server")),
        with_the_others(Tool::of::<List>("preview_list", Group::DevServers)),
        Tool::of::<Logs>("preview_logs", Group::Preview),
        Tool::of::<Snapshot>("preview_snapshot", Group::Preview),
        Tool::of::<Inspect>("preview_inspect", Group::Preview),
        Tool::of::<Resize>("preview_resize", Group::Preview),
        Tool::of::<Console>("preview_console_logs", Group::Preview).needing(Access::Page),
        Tool::of::<Network>("preview_network", Group::Preview).needing(Access::Page),
        with_vision(Tool::of::<Screenshot>("preview_screenshot", Group::Preview)).needing(Access::Page),
        Tool::of::<Click>("preview_click", Group::Preview).needing(Access::Page),
        Tool::of::<Fill>("preview_fill", Group::Preview).needing(Access::Page),
        Tool::of::<Evaluate>("preview_eval", Group::Preview).needing(Access::Page),
        Tool::of::<Dialog>("preview_dialog", Group::Preview).needing(Access::Page),
        with_vision(Tool::of::<Upload>("preview_upload_image", Group::Preview)).needing(Access::Page),
    ];
    tools.map(|tool| tool.deferred_as(FAMILY)).into()
}

#[derive(Clone, Debug)]
pub enum PreviewAction {
    Start(String),
    Stop(String),
    List,
    Logs { server: Option<String>, filter: LogFilter },
    Page { server: Option<String>, action: OnPage },
    Upload { server: Option<String>, image: usize, selector: String, name: Option<String> },
}

#[derive(Clone, Debug)]
pub struct LogFilter {
    pub lines: usize,
    pub only_errors: bool,
    pub search: Option<String>,
}

impl LogFilter {
    /// What is shown of a server that has failed.
    pub const END: Self = Self { lines: 30, only_errors: false, search: None };
}

impl Action for PreviewAction {
    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::use_preview(running, self).boxed()
    }

    fn recover<'a>(&'a self, running: &'a Running<'_>, ticket: Ticket) -> BoxFuture<'a, Result<CallResult, Halt>> {
        async move { running.recall_task(ticket) }.boxed()
    }

    /// What it acts on, in full.
    fn summary(&self) -> String {
        match self {
            Self::Start(name) | Self::Stop(name) => name.clone(),
            Self::Upload { image, selector, .. } => format!("{selector} ← [Image #{image}]"),
            Self::Page { action: OnPage::Fill { selector, value }, .. } => format!("{selector} ← {value}"),
            Self::Page { action: OnPage::Dialog { accept, .. }, .. } => {
                if *accept { "accept" } else { "dismiss" }.into()
            }
            Self::Page { action: OnPage::Resize { viewport: Some(Viewport { width, height }), .. }, .. } => {
                format!("{width}×{height}")
            }
            Self::Page {
                action:
                    OnPage::Inspect { selector: text, .. }
                    | OnPage::Click { selector: text, .. }
                    | OnPage::Evaluate { expression: text }
                    | OnPage::ResponseBody { request: text },
                ..
            } => text.clone(),
            Self::Logs { server, .. } | Self::Page { server, .. } => server.clone().unwrap_or_default(),
            Self::List => String::new(),
        }
    }
}

/// Declares a tool that takes `serverId` besides its own arguments.
macro_rules! on_a_server {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $kind:ty,)* } |$server:ident| $action:expr) => {
        $(#[$doc])*
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$about])* $field: $kind,)*
            /// Default: the one that was started last.
            #[serde(rename = "serverId")]
            server: Option<String>,
        }

        impl Arguments for $name {
            fn into_action(self) -> Result<impl Action, String> {
                let Self { $($field,)* server: $server } = self;
                Ok($action)
            }
        }
    };
}

fn page(server: Option<String>, action: OnPage) -> PreviewAction {
    PreviewAction::Page { server, action }
}

fn checked(selector: String) -> Result<String, String> {
    check_length("selector", &selector, 1..=2_048).map(|()| selector)
}

fn line_count(lines: Option<usize>) -> usize {
    lines.unwrap_or(50).clamp(1, MAX_LINES)
}

/// Starts a dev server of the workspace's `.mework/launch.json` on that machine, or takes the one that is running, and
/// waits until it answers. The other preview tools then use its page in a real browser, where `localhost` is that
/// machine. Use this, not a shell, to run a server that you want to look at.
///
/// The file is: {"configurations": [{"name": "web", "runtimeExecutable": "npm", "runtimeArgs": ["run", "dev"], "port":
/// 5173}]}. An entry may also have `cwd`, `env`, `url`, and `autoPort` to move off a busy port.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// The entry's name.
    name: String,
}

impl Arguments for Start {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(PreviewAction::Start(self.name))
    }
}

/// Ends a dev server and every process that it started.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// As preview_start gave it.
    #[serde(rename = "serverId")]
    server: String,
}

impl Arguments for Stop {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(PreviewAction::Stop(self.server))
    }
}

/// Lists this conversation's running dev servers.
#[derive(Deserialize, JsonSchema)]
pub struct List {}

impl Arguments for List {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(PreviewAction::List)
    }
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum LogLevel {
    All,
    Error,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ConsoleLevel {
    All,
    Warn,
    Error,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Requests {
    All,
    Failed,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Preset {
    Mobile,
    Tablet,
    Desktop,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Scheme {
    Light,
    Dark,
}

on_a_server! {
    /// Returns the end of what a dev server has printed. Look here for build errors.
    Logs {
        /// Up to 200. Default: 50.
        lines: Option<usize>,
        /// `error` keeps the lines that speak of an error or a failure.
        level: Option<LogLevel>,
        /// Keeps the lines that hold this text.
        search: Option<String>,
    }
    |server| PreviewAction::Logs {
        server,
        filter: LogFilter { lines: line_count(lines), only_errors: level == Some(LogLevel::Error), search },
    }
}

on_a_server! {
    /// Returns the page's URL and an outline of its roles and text. It is the best way to check what a page says.
    Snapshot {}
    |server| page(server, OnPage::Snapshot)
}

on_a_server! {
    /// Returns an element's text, box and computed styles. It is more exact than a screenshot.
    Inspect {
        /// CSS. The first match counts.
        selector: String,
        /// Up to 64 CSS properties. Default: the common ones.
        styles: Option<Vec<String>>,
    }
    |server| match styles.unwrap_or_default() {
        styles if styles.len() > MAX_STYLES => return Err(format!("styles has at most {MAX_STYLES} items")),
        styles => page(server, OnPage::Inspect { selector: checked(selector)?, styles }),
    }
}

on_a_server! {
    /// Sets the page's viewport or colour scheme. Under 768 pixels it is a phone's, with touch.
    Resize {
        /// 375×812, 768×1024 or 1280×800, which is how it starts.
        preset: Option<Preset>,
        /// In CSS pixels, with `height`.
        width: Option<u32>,
        height: Option<u32>,
        #[serde(rename = "colorScheme")]
        scheme: Option<Scheme>,
    }
    |server| {
        let viewport = match (preset, width, height) {
            (Some(Preset::Mobile), ..) => Some(Viewport::PHONE),
            (Some(Preset::Tablet), ..) => Some(Viewport::TABLET),
            (Some(Preset::Desktop), ..) => Some(Viewport::DESKTOP),
            (None, Some(width @ 1..=MAX_SIDE), Some(height @ 1..=MAX_SIDE)) => Some(Viewport { width, height }),
            (None, None, None) if scheme.is_some() => None,
            _ => return Err(format!("give a preset, a colorScheme, or a width and a height from 1 to {MAX_SIDE}")),
        };
        page(server, OnPage::Resize { viewport, is_dark: scheme.map(|scheme| scheme == Scheme::Dark) })
    }
}

on_a_server! {
    /// Returns the end of the page's console, with its uncaught errors.
    Console {
        /// Up to 200. Default: 50.
        lines: Option<usize>,
        /// `warn` has the errors too.
        level: Option<ConsoleLevel>,
    }
    |server| {
        let least = match level {
            None | Some(ConsoleLevel::All) => Severity::Any,
            Some(ConsoleLevel::Warn) => Severity::Warning,
            Some(ConsoleLevel::Error) => Severity::Error,
        };
        page(server, OnPage::Console { lines: line_count(lines), least })
    }
}

on_a_server! {
    /// Lists the page's last 500 requests, or returns the body of one's response.
    Network {
        filter: Option<Requests>,
        /// One from the list.
        #[serde(rename = "requestId")]
        request: Option<String>,
    }
    |server| match request {
        Some(request) => page(server, OnPage::ResponseBody { request }),
        None => page(server, OnPage::Requests { only_failed: filter == Some(Requests::Failed) }),
    }
}

on_a_server! {
    /// Returns a picture of the page's viewport, at most 800 pixels wide. Use it to judge the layout.
    Screenshot {
        /// From 0.1 to 1. Default: 1.
        scale: Option<f64>,
    }
    |server| page(server, OnPage::Screenshot { scale: scale.unwrap_or(1.0).clamp(0.1, 1.0) })
}

on_a_server! {
    /// Clicks an element with the mouse.
    Click {
        /// CSS. The first match counts.
        selector: String,
        #[serde(rename = "doubleClick")]
        is_double: Option<bool>,
    }
    |server| page(server, OnPage::Click { selector: checked(selector)?, is_double: is_double.unwrap_or(false) })
}

on_a_server! {
    /// Replaces the text of a field, or picks an option of a list.
    Fill {
        /// CSS. The first match counts.
        selector: String,
        value: String,
    }
    |server| {
        check_length("value", &value, 0..=32_768)?;
        page(server, OnPage::Fill { selector: checked(selector)?, value })
    }
}

on_a_server! {
    /// Evaluates JavaScript in the page, awaits it for up to 15 s, and returns its value as JSON. To go to another page,
    /// set `location.href`.
    Evaluate {
        expression: String,
    }
    |server| {
        check_length("expression", &expression, 1..=65_536)?;
        page(server, OnPage::Evaluate { expression })
    }
}

on_a_server! {
    /// Answers the page's open alert, confirm or prompt.
    Dialog {
        /// Default: true.
        accept: Option<bool>,
        /// What to type into a prompt.
        prompt_text: Option<String>,
    }
    |server| page(server, OnPage::Dialog { accept: accept.unwrap_or(true), text: prompt_text })
}

on_a_server! {
    /// Puts an image of this conversation in a file input.
    Upload {
        /// The N of `[Image #N]`.
        image_id: usize,
        /// CSS. Default: the first file input.
        selector: Option<String>,
        /// What the page takes the file to be called.
        filename: Option<String>,
    }
    |server| {
        let selector = checked(selector.unwrap_or("input[type=file]".into()))?;
        PreviewAction::Upload { server, image: image_id, selector, name: filename }
    }
}
