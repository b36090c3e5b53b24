//! The browser and its one page.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mework_hosts::Host;
use serde_json::{Value, json};
use tokio::{sync::watch, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Action, Program, Seen, Viewport,
    devtools::Connection,
    observed::{Observed, cut, describe, text},
    outline,
    process::Started,
    proxy,
};

const PATIENCE: Duration = Duration::from_secs(30);
const EVALUATION_PATIENCE: Duration = Duration::from_secs(15);
/// A page that never stops loading is used as it is.
const LOADING_PATIENCE: Duration = Duration::from_secs(15);
const MAX_BODY_CHARS: usize = 10_000;
const MAX_RESULT_CHARS: usize = 30_000;
const SCREENSHOT_WIDTH: f64 = 800.0;

/// Dropping it ends the browser.
pub struct Browser {
    connection: Connection,
    session: String,
    observed: watch::Sender<Observed>,
    /// What it was last told to open, wherever it has gone since.
    opened: Option<String>,
    _proxy: Option<AbortOnDropHandle<()>>,
}

impl Browser {
    /// Without a host, its connections leave from this machine.
    pub async fn launch(program: Program<'_>, through: Option<Host>) -> Result<Self> {
        let (port, proxy) = match through {
            Some(host) => Some(proxy::open(host).await?).unzip(),
            None => (None, None),
        };
        let (Started { path, commands, answers, log }, observed) =
            (program.start(port)?, watch::Sender::<Observed>::default());
        let notes = observed.clone();
        let connection =
            Connection::new(commands, answers, move |method, event| notes.send_modify(|seen| seen.note(method, event)));
        let mut browser = Self { connection, session: String::new(), observed, opened: None, _proxy: proxy };
        match timeout(PATIENCE, browser.make_page()).await.unwrap_or_else(|_| Err(anyhow!("it doesn't answer"))) {
            Ok(()) => Ok(browser),
            Err(why) => bail!("Local: {} did not start: {why}. The end of its log:\n{}", path.display(), log.text()),
        }
    }

    async fn make_page(&mut self) -> Result<()> {
        let connection = &self.connection;
        let target =
            connection.call(None, "Target.createTarget", json!({"url": "about:blank"})).await?["targetId"].take();
        let attached =
            connection.call(None, "Target.attachToTarget", json!({"targetId": target, "flatten": true})).await?;
        connection.call(None, "Browser.setDownloadBehavior", json!({"behavior": "deny"})).await?;
        self.session = text(&attached["sessionId"]).into();
        self.observed.send_modify(|observed| observed.frame = text(&target).into());
        for domain in ["Page", "Runtime", "Log", "Network", "Inspector"] {
            self.call(&format!("{domain}.enable"), json!({})).await?;
        }
        self.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true})).await?;
        self.resize(Viewport::DESKTOP).await
    }

    pub fn has_ended(&self) -> bool {
        self.connection.has_ended()
    }

    /// Goes to `url`, unless it was sent there last and has a page to show. `afresh` goes there in any case.
    pub async fn open(&mut self, url: &str, afresh: bool) -> Result<()> {
        if !afresh && self.opened.as_deref() == Some(url) && !self.observed.borrow().is_broken {
            return Ok(());
        }
        self.opened = None;
        let navigation = self.unless_a_dialog(self.call("Page.navigate", json!({"url": url})));
        let answer = timeout(PATIENCE, navigation)
            .await
            .map_err(|_| anyhow!("{url} did not answer in {} s", PATIENCE.as_secs()))?;
        if let Ok(answer) = answer? {
            ensure!(answer["errorText"].is_null(), "{url} can't be loaded: {}", text(&answer["errorText"]));
        }
        self.opened = Some(url.into());
        Ok(())
    }

    pub async fn act(&self, action: &Action) -> Result<Seen> {
        let said = |text| Seen { text, jpeg: None };
        let dialog = self.observed.borrow().dialog.clone();
        match (action, dialog) {
            (Action::Dialog { .. }, None) => bail!("no dialog is open"),
            (Action::Dialog { accept, text }, Some(dialog)) => {
                self.call(
                    "Page.handleJavaScriptDialog",
                    json!({"accept": accept, "promptText": text.as_deref().unwrap_or_default()}),
                )
                .await?;
                return Ok(said(format!("{} the {dialog}", if *accept { "Accepted" } else { "Dismissed" })));
            }
            (_, Some(dialog)) => bail!("a dialog is open, and must be answered first. It is the {dialog}"),
            (_, None) => {}
        }
        let patience = if matches!(action, Action::Evaluate { .. }) { EVALUATION_PATIENCE } else { PATIENCE };
        let attempt = async {
            self.until_loaded().await;
            timeout(patience, self.perform(action)).await.ok().context("late")
        };
        match self.unless_a_dialog(attempt).await {
            Ok(Ok(seen)) => seen,
            Ok(Err(dialog)) => Ok(said(format!("A dialog has opened, and must be answered next. It is the {dialog}"))),
            Err(_) => {
                // A script that never ends would block every later call.
                let _ = timeout(Duration::from_secs(2), self.call("Runtime.terminateExecution", json!({}))).await;
                bail!("the page did not answer in {} s", patience.as_secs())
            }
        }
    }

    /// A page answers nothing while a dialog is open. The inner error is that dialog.
    async fn unless_a_dialog<T>(&self, step: impl Future<Output = Result<T>>) -> Result<Result<T, String>> {
        let mut changes = self.observed.subscribe();
        let dialog = async { changes.wait_for(|observed| observed.dialog.is_some()).await.ok()?.dialog.clone() };
        tokio::select! {
            done = step => done.map(Ok),
            Some(dialog) = dialog => Ok(Err(dialog)),
        }
    }

    async fn until_loaded(&self) {
        let mut changes = self.observed.subscribe();
        let _ =
            timeout(LOADING_PATIENCE, async { changes.wait_for(|observed| !observed.is_loading).await.is_ok() }).await;
    }

    async fn perform(&self, action: &Action) -> Result<Seen> {
        let text = match action {
            Action::Snapshot => {
                let (tree, url) =
                    (self.call("Accessibility.getFullAXTree", json!({})).await?, self.evaluate("location.href").await?);
                format!(
                    "{}\n{}",
                    cut(text(&url), 500),
                    outline::of(tree["nodes"].as_array().map_or(&[], Vec::as_slice))
                )
            }
            Action::Inspect { selector, styles } => {
                cut(&format!("{:#}", self.in_page("inspect", json!([selector, styles])).await?), MAX_RESULT_CHARS)
            }
            Action::Resize { viewport, is_dark } => {
                if let Some(viewport) = viewport {
                    self.resize(*viewport).await?;
                }
                if let Some(is_dark) = is_dark {
                    let scheme =
                        json!({"name": "prefers-color-scheme", "value": if *is_dark { "dark" } else { "light" }});
                    self.call("Emulation.setEmulatedMedia", json!({"features": [scheme]})).await?;
                }
                text(&self.in_page("describeScreen", json!([])).await?).into()
            }
            Action::Console { lines, least } => self.observed.borrow().console(*lines, *least),
            Action::Requests { only_failed } => self.observed.borrow().requests(*only_failed),
            Action::ResponseBody { request } => {
                match self.call("Network.getResponseBody", json!({"requestId": request})).await? {
                    answer if answer["base64Encoded"] == true => "(The body is not text.)".into(),
                    answer => cut(text(&answer["body"]), MAX_BODY_CHARS),
                }
            }
            Action::Screenshot { scale } => return self.screenshot(*scale).await,
            Action::Click { selector, is_double } => self.click(selector, *is_double).await?,
            Action::Fill { selector, value } => {
                if self.in_page("beginFilling", json!([selector, value])).await? == true {
                    self.call("Input.insertText", json!({"text": value})).await?;
                }
                self.in_page("endFilling", json!([])).await?;
                format!("Filled {selector}.")
            }
            Action::Evaluate { expression } => {
                cut(&self.as_in_a_console(expression).await?.to_string(), MAX_RESULT_CHARS)
            }
            Action::Upload { selector, name, media_type, base64 } => {
                self.in_page("upload", json!([selector, name, media_type, base64])).await?;
                format!("Put {name} in {selector}.")
            }
            Action::Dialog { .. } => String::new(),
        };
        Ok(Seen { text, jpeg: None })
    }

    async fn resize(&self, viewport: Viewport) -> Result<()> {
        let metrics = json!({"width": viewport.width, "height": viewport.height, "deviceScaleFactor": 1, "mobile": viewport.is_a_phone()});
        self.call("Emulation.setDeviceMetricsOverride", metrics).await?;
        self.call("Emulation.setTouchEmulationEnabled", json!({"enabled": viewport.is_a_phone()})).await.map(drop)
    }

    async fn screenshot(&self, scale: f64) -> Result<Seen> {
        let view = self.call("Page.getLayoutMetrics", json!({})).await?["cssVisualViewport"].take();
        let [x, y, width, height] =
            ["pageX", "pageY", "clientWidth", "clientHeight"].map(|name| view[name].as_f64().unwrap_or(1.0));
        let scale = scale * (SCREENSHOT_WIDTH / width).min(1.0);
        let clip = json!({"x": x, "y": y, "width": width, "height": height, "scale": scale});
        let picture =
            self.call("Page.captureScreenshot", json!({"format": "jpeg", "quality": 80, "clip": clip})).await?;
        Ok(Seen { text: format!("A viewport of {width:.0}×{height:.0}"), jpeg: Some(text(&picture["data"]).into()) })
    }

    /// With the mouse, so that the page gets every event that a person would cause.
    async fn click(&self, selector: &str, is_double: bool) -> Result<String> {
        let point = self.in_page("aimAt", json!([selector])).await?;
        let mouse = |kind: &str, button: &str, count: u32| {
            let event = json!({"type": kind, "x": point["x"], "y": point["y"], "button": button, "clickCount": count});
            self.call("Input.dispatchMouseEvent", event)
        };
        mouse("mouseMoved", "none", 0).await?;
        for count in 1..=1 + u32::from(is_double) {
            mouse("mousePressed", "left", count).await?;
            mouse("mouseReleased", "left", count).await?;
        }
        // It fails if the click has led to another page.
        let _ = self.in_page("nextFrame", json!([])).await;
        Ok(format!("Clicked {selector}."))
    }

    async fn in_page(&self, function: &str, arguments: Value) -> Result<Value> {
        let functions = include_str!("elements.js").replace("export ", "");
        let result = self.evaluate(&format!("(() => {{ {functions}; return {function}(...{arguments}); }})()")).await;
        result.map_err(|error| {
            anyhow!("{}", error.to_string().lines().next().unwrap_or_default().trim_start_matches("Error: "))
        })
    }

    async fn evaluate(&self, expression: &str) -> Result<Value> {
        let request = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        Ok(self.run("Runtime.evaluate", request).await?["value"].take())
    }

    /// `await` works at the top level, and an element comes as its HTML.
    async fn as_in_a_console(&self, expression: &str) -> Result<Value> {
        const SETTLE: &str =
            "async function () { const it = await this; return it instanceof Element ? it.outerHTML : it; }";
        let request = json!({"expression": expression, "replMode": true, "awaitPromise": true, "userGesture": true});
        let mut result = self.run("Runtime.evaluate", request).await?;
        if let Some(object) = result.get("objectId") {
            let request =
                json!({"objectId": object, "functionDeclaration": SETTLE, "awaitPromise": true, "returnByValue": true});
            result = self.run("Runtime.callFunctionOn", request).await?;
        }
        Ok(result["value"].take())
    }

    /// What the page throws is an error.
    async fn run(&self, method: &str, request: Value) -> Result<Value> {
        let mut answer = self.call(method, request).await?;
        ensure!(
            answer["exceptionDetails"].is_null(),
            "{}",
            cut(&describe(&answer["exceptionDetails"]["exception"]), MAX_BODY_CHARS)
        );
        Ok(answer["result"].take())
    }

    async fn call(&self, method: &str, parameters: Value) -> Result<Value> {
        self.connection.call(Some(&self.session), method, parameters).await
    }
}
