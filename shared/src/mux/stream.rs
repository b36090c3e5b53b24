use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::{Semaphore, mpsc};

use super::{
    Error, MAX_MESSAGE, decode,
    driver::Link,
    encode,
    frame::{MAX_PAYLOAD, Part, StreamId},
};

/// Messages both ways. It closes when both halves are dropped; what was sent before still arrives.
pub struct Stream {
    pub sender: Sender,
    pub receiver: Receiver,
}

struct Handle {
    link: Arc<Link>,
    id: StreamId,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.link.close(self.id);
    }
}

impl Stream {
    pub(super) fn new(
        link: Arc<Link>,
        id: StreamId,
        credit: Arc<Semaphore>,
        parts: mpsc::UnboundedReceiver<Part>,
    ) -> Self {
        let handle = Arc::new(Handle { link, id });
        Self {
            sender: Sender { handle: handle.clone(), credit },
            receiver: Receiver { handle, parts, partial: BytesMut::new() },
        }
    }
}

pub struct Sender {
    handle: Arc<Handle>,
    credit: Arc<Semaphore>,
}

impl Sender {
    /// Waits for credit. A send that is abandoned half-way leaves the stream fit only for dropping.
    pub async fn send(&mut self, message: &impl Serialize) -> Result<(), Error> {
        self.send_encoded(encode(message).into()).await
    }

    pub async fn send_encoded(&mut self, mut message: Bytes) -> Result<(), Error> {
        if message.len() > MAX_MESSAGE {
            return Err(Error::TooLarge(message.len()));
        }
        let Handle { link, id } = &*self.handle;
        loop {
            let bytes = message.split_to(message.len().min(MAX_PAYLOAD));
            let part = Part { bytes, last: message.is_empty() };
            self.credit.acquire_many(part.cost() as u32).await.map_err(|_| link.why_ended())?.forget();
            link.send(*id, part).await?;
            if message.is_empty() {
                return Ok(());
            }
        }
    }
}

pub struct Receiver {
    handle: Arc<Handle>,
    parts: mpsc::UnboundedReceiver<Part>,
    partial: BytesMut,
}

impl Receiver {
    /// The next message. Safe to cancel.
    pub async fn recv<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        decode(&self.recv_encoded().await?)
    }

    pub async fn recv_encoded(&mut self) -> Result<Bytes, Error> {
        let Handle { link, id } = &*self.handle;
        loop {
            let part = self.parts.recv().await.ok_or_else(|| link.why_ended())?;
            link.consumed(*id, part.cost());
            if part.last && self.partial.is_empty() {
                return Ok(part.bytes);
            }
            if self.partial.len() + part.bytes.len() > MAX_MESSAGE {
                return Err(Error::Violation(format!("a message of over {MAX_MESSAGE} bytes")));
            }
            self.partial.extend_from_slice(&part.bytes);
            if part.last {
                return Ok(std::mem::take(&mut self.partial).freeze());
            }
        }
    }
}
