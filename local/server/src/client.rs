//! One client's socket.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, future::BoxFuture};
use mework_hosts::Attendant;
use mework_protocol::{
    api::{PromptAnswer, Request, Update},
    machines::{Notice, Prompt},
};
use mework_store::report::reporting_damage;
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::Message;

use crate::{
    commands, failure,
    outgoing::{ImageForm, Outgoing},
    page::Session,
    process::Controller,
    websocket::WebSocket,
};

const QUEUED_MESSAGES: usize = 64;

pub struct Client {
    outgoing: mpsc::Sender<Outgoing>,
    images: ImageForm,
    can_ask: bool,
    /// Held from asking until the answer, so that prompts come one at a time.
    asking: tokio::sync::Mutex<()>,
    awaiting_answer: Mutex<Option<oneshot::Sender<Option<String>>>>,
}

/// What a command can use that a plain HTTP request doesn't have.
pub struct Socket {
    pub client: Arc<Client>,
    pub binary: mpsc::Receiver<Bytes>,
}

impl Client {
    pub async fn send(&self, update: &Update) -> Result<()> {
        self.outgoing.send(self.images.encode(update)).await.ok().context("the client has left")
    }

    /// For an update that is JSON already.
    pub async fn send_text(&self, update: String) -> Result<()> {
        self.outgoing.send(Outgoing::Plain(Message::text(update))).await.ok().context("the client has left")
    }

    pub async fn send_binary(&self, bytes: Bytes) -> Result<()> {
        self.outgoing.send(Outgoing::Plain(Message::Binary(bytes))).await.ok().context("the client has left")
    }

    fn tell_of_damage(&self, message: &str) {
        // A notice names its machine apart from its text.
        let text = message.trim_start_matches("Local: ").into();
        self.notify(Notice::Message { machine: "Local".into(), text });
    }
}

impl Attendant for Client {
    /// A client that is far behind misses notices; the link doesn't wait for it.
    fn notify(&self, notice: Notice) {
        let _ = self.outgoing.try_send(self.images.encode(&Update::Notice(notice)));
    }

    fn can_ask(&self) -> bool {
        self.can_ask && !self.outgoing.is_closed()
    }

    fn ask(&self, prompt: Prompt) -> BoxFuture<'_, Option<String>> {
        Box::pin(async {
            let _turn = self.asking.lock().await;
            let (answer, answered) = oneshot::channel();
            *self.awaiting_answer.lock().unwrap() = Some(answer);
            self.send(&Update::Prompt(prompt)).await.ok()?;
            tokio::select! {
                answer = answered => answer.ok()?,
                () = self.outgoing.closed() => None,
            }
        })
    }
}

/// The command is dropped if the client leaves. A turn that it started goes on.
pub async fn serve(controller: &Controller, session: Option<Session>, socket: WebSocket) {
    let (mut sink, mut incoming) = socket.split();
    let Some(Ok(first)) = incoming.next().await else { return };
    let request = serde_json::from_slice::<Request>(&first.into_data());
    let ((outgoing, mut queued), (received, binary)) = (mpsc::channel(QUEUED_MESSAGES), mpsc::channel(QUEUED_MESSAGES));
    let can_ask = request.as_ref().is_ok_and(|request| request.sender.can_ask);
    let images = match &request {
        Ok(request) => ImageForm::wanted_by(request, &controller.engine),
        Err(_) => ImageForm::References,
    };
    let client =
        Arc::new(Client { outgoing, images, can_ask, asking: Default::default(), awaiting_answer: Mutex::default() });

    let work = async {
        let result = match request {
            Ok(request) => {
                commands::perform(controller, session, request, Some(Socket { client: client.clone(), binary })).await
            }
            Err(error) => Err(failure::not_understood(error)),
        };
        let _ = client.send(&result.map_or_else(Update::Failed, Update::Done)).await;
        // The client hangs up. If we did, with its input unread, the reset could take our last messages with it.
        let _ = client.outgoing.send(Outgoing::Plain(Message::Close(None))).await;
        std::future::pending::<()>().await;
    };
    let write = async {
        let mut batch = Vec::new();
        while queued.recv_many(&mut batch, QUEUED_MESSAGES).await > 0 {
            for outgoing in batch.drain(..) {
                outgoing.feed_to(&mut sink).await?;
            }
            sink.flush().await?;
        }
        anyhow::Ok(())
    };
    let read = async {
        while let Some(Ok(message)) = incoming.next().await {
            match message {
                Message::Binary(bytes) => drop(received.send(bytes).await),
                Message::Text(text) => {
                    let answer = serde_json::from_str::<PromptAnswer>(&text).ok().and_then(|typed| typed.answer);
                    client.awaiting_answer.lock().unwrap().take().map(|asker| asker.send(answer));
                }
                Message::Close(_) => break,
                Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => {}
            }
        }
    };
    let told = client.clone();
    tokio::select! {
        () = reporting_damage(move |message| told.tell_of_damage(message), work) => {}
        _ = write => {}
        () = read => {}
    }
}
