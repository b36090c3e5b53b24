//! JSON-RPC with a server, over its stdio.

use std::{
    collections::HashMap,
    sync::{
        Mutex,
        atomic::{AtomicI32, Ordering::Relaxed},
    },
};

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response, ResponseError};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream},
    sync::{Notify, mpsc, oneshot},
};

const MAX_MESSAGE_BYTES: usize = 32 * 1024 * 1024;
const MAX_HEADER_BYTES: u64 = 1024;
const MAX_UNSENT: usize = 256;

pub type Answer = Result<Value, ResponseError>;

pub struct Rpc {
    unsent: mpsc::Sender<Message>,
    is_clogged: Notify,
    pending: Mutex<HashMap<RequestId, oneshot::Sender<Answer>>>,
    next_id: AtomicI32,
}

impl Rpc {
    /// The receiver is for [`Self::run`].
    pub fn new() -> (Self, mpsc::Receiver<Message>) {
        let (unsent, receiver) = mpsc::channel(MAX_UNSENT);
        (Self { unsent, is_clogged: Notify::new(), pending: Mutex::default(), next_id: AtomicI32::new(1) }, receiver)
    }

    /// It never waits, so a server that hangs holds up nobody.
    pub fn notify(&self, method: &str, params: Value) {
        self.send(Notification { method: method.into(), params }.into());
    }

    /// It waits for ever if the server has ended. If it is dropped, the server is told.
    pub async fn request(&self, method: &str, params: Value) -> Answer {
        struct Cancel<'a>(&'a Rpc, i32);
        impl Drop for Cancel<'_> {
            fn drop(&mut self) {
                if self.0.pending.lock().unwrap().remove(&self.1.into()).is_some() {
                    self.0.notify("$/cancelRequest", json!({"id": self.1}));
                }
            }
        }

        let id = self.next_id.fetch_add(1, Relaxed);
        let (answered, answer) = oneshot::channel();
        self.pending.lock().unwrap().insert(id.into(), answered);
        let _cancel = Cancel(self, id);
        self.send(Request { id: id.into(), method: method.into(), params }.into());
        answer.await.expect("only the answer takes the sender")
    }

    fn send(&self, message: Message) {
        if self.unsent.try_send(message).is_err() {
            self.is_clogged.notify_one();
        }
    }

    /// Returns why it can't go on, or `None` at the end of the stream. `handle` takes what the server sends unasked, and
    /// gives `None` for a method that it doesn't know.
    pub async fn run(
        &self,
        stream: DuplexStream,
        mut unsent: mpsc::Receiver<Message>,
        handle: impl Fn(&str, Value) -> Option<Value>,
    ) -> Option<String> {
        let (reader, mut writer) = tokio::io::split(stream);
        let writing = async {
            while let Some(message) = unsent.recv().await {
                let mut bytes = Vec::new();
                message.write(&mut bytes).expect("memory takes any message");
                let _ = writer.write_all(&bytes).await;
            }
        };
        let reading = async {
            let mut reader = BufReader::new(reader);
            loop {
                match read_message(&mut reader).await {
                    Ok(Some(body)) => self.take(&body, &handle),
                    ended => return ended.err(),
                }
            }
        };
        tokio::select! {
            why = reading => why,
            () = writing => None,
            () = self.is_clogged.notified() => Some("it has stopped reading".into()),
        }
    }

    fn take(&self, body: &[u8], handle: impl Fn(&str, Value) -> Option<Value>) {
        match serde_json::from_slice(body) {
            Ok(Message::Response(Response { id, response_result })) => {
                if let Some(answered) = self.pending.lock().unwrap().remove(&id) {
                    let _ = answered.send(response_result);
                }
            }
            Ok(Message::Notification(Notification { method, params })) => drop(handle(&method, params)),
            Ok(Message::Request(Request { id, method, params })) => self.send(
                match handle(&method, params) {
                    Some(result) => Response::new_ok(id, result),
                    None => Response::new_err(id, ErrorCode::MethodNotFound as i32, method),
                }
                .into(),
            ),
            // If it was an answer, its request runs out of time, and says so.
            Err(_) => {}
        }
    }
}

/// The crate's own reader blocks, and allocates whatever a header says.
async fn read_message(reader: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<Vec<u8>>, String> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if (&mut *reader).take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).await.unwrap_or(0) == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line);
        match (line.trim().split_once(':'), length) {
            (Some((name, value)), _) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok()
            }
            (Some((name, _)), _) if name.eq_ignore_ascii_case("Content-Type") => {}
            (None, Some(length)) if length > MAX_MESSAGE_BYTES => {
                return Err(format!("it sent a message of over {} MiB", MAX_MESSAGE_BYTES >> 20));
            }
            (None, Some(length)) if line.trim().is_empty() => {
                let mut body = vec![0; length];
                return Ok(reader.read_exact(&mut body).await.ok().map(|_| body));
            }
            (None, None) if line.trim().is_empty() => {}
            _ => return Err(format!("it printed {:?}, which is not the protocol", line.trim())),
        }
    }
}
