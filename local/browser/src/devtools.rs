//! The DevTools protocol over pipes: JSON messages that each end in a NUL.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, PipeReader, PipeWriter, Read, Write},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

/// A larger message is skipped.
const MAX_MESSAGE_BYTES: u64 = 32 * 1024 * 1024;
const QUEUED_COMMANDS: usize = 16;

/// `None` once the browser has ended.
type Awaited = Arc<Mutex<Option<HashMap<u64, oneshot::Sender<Value>>>>>;

pub struct Connection {
    commands: mpsc::Sender<Vec<u8>>,
    awaited: Awaited,
    last_id: AtomicU64,
}

impl Connection {
    /// `on_event` is given each event's method and parameters.
    pub fn new(mut pipe: PipeWriter, answers: PipeReader, on_event: impl Fn(&str, &Value) + Send + 'static) -> Self {
        let ((commands, mut queued), awaited) =
            (mpsc::channel::<Vec<u8>>(QUEUED_COMMANDS), Arc::new(Mutex::new(Some(HashMap::new()))));
        std::thread::spawn(
            move || while queued.blocking_recv().is_some_and(|command| pipe.write_all(&command).is_ok()) {},
        );
        let connection = Self { commands, awaited: Arc::clone(&awaited), last_id: AtomicU64::new(0) };
        std::thread::spawn(move || {
            let (mut answers, mut bytes) = (BufReader::new(answers), Vec::new());
            while let Ok(1..) = answers.by_ref().take(MAX_MESSAGE_BYTES).read_until(0, &mut bytes) {
                bytes.pop();
                let message: Value = serde_json::from_slice(&std::mem::take(&mut bytes)).unwrap_or_default();
                match message["id"].as_u64() {
                    Some(id) => drop(
                        awaited
                            .lock()
                            .unwrap()
                            .as_mut()
                            .and_then(|all| all.remove(&id))
                            .map(|caller| caller.send(message)),
                    ),
                    None => on_event(message["method"].as_str().unwrap_or_default(), &message["params"]),
                }
            }
            awaited.lock().unwrap().take();
        });
        connection
    }

    pub fn has_ended(&self) -> bool {
        self.awaited.lock().unwrap().is_none()
    }

    /// To a page's session, or else to the browser itself.
    pub async fn call(&self, session: Option<&str>, method: &str, parameters: Value) -> Result<Value> {
        let (id, (answer, answered)) = (self.last_id.fetch_add(1, Relaxed), oneshot::channel());
        if let Some(awaited) = self.awaited.lock().unwrap().as_mut() {
            awaited.retain(|_, caller| !caller.is_closed());
            awaited.insert(id, answer);
        } else {
            drop(answer);
        }
        let mut command = json!({"id": id, "method": method, "params": parameters});
        session.into_iter().for_each(|session| command["sessionId"] = session.into());
        let _ = self.commands.send(format!("{command}\0").into_bytes()).await;
        let mut message = answered.await.ok().context("the browser has exited")?;
        if let Some(why) = message["error"]["message"].as_str() {
            bail!("{why}");
        }
        Ok(message["result"].take())
    }
}
