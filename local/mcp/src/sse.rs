//! The protocol's older HTTP transport: one stream has every answer, and its first event says where to post.

use std::{collections::HashMap, future::ready, sync::Arc};

use futures_util::{StreamExt, stream::BoxStream};
use reqwest::{
    Url,
    header::{HeaderName, HeaderValue},
};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        Transport,
        streamable_http_client::{StreamableHttpClient, StreamableHttpError},
    },
};

type Headers = HashMap<HeaderName, HeaderValue>;

pub struct SseTransport<C> {
    http: C,
    headers: Headers,
    endpoint: Arc<str>,
    messages: BoxStream<'static, ServerJsonRpcMessage>,
}

impl<C: StreamableHttpClient> SseTransport<C> {
    pub async fn open(
        http: C,
        url: &Url,
        headers: Headers,
        max_message_bytes: usize,
    ) -> Result<Self, StreamableHttpError<C::Error>> {
        let unexpected = |what: &'static str| StreamableHttpError::UnexpectedServerResponse(what.into());
        let address = url.as_str().into();
        let events =
            http.get_stream_with_max_sse_event_size(address, None, None, None, headers.clone(), max_message_bytes);
        let mut events = events.await?;
        let endpoint = loop {
            let event =
                events.next().await.ok_or_else(|| unexpected("its stream ended before it named an endpoint"))??;
            if event.event.as_deref() == Some("endpoint") {
                break event.data.unwrap_or_default();
            }
        };
        // The headers and the token go with each message.
        let endpoint = url.join(endpoint.trim()).ok().filter(|endpoint| endpoint.origin() == url.origin());
        let endpoint = endpoint.ok_or_else(|| unexpected("the endpoint that it names is at another address"))?;
        let messages = events
            .take_while(|event| ready(event.is_ok()))
            .filter_map(|event| ready(event.ok().and_then(|event| serde_json::from_str(&event.data?).ok())));
        Ok(Self { http, headers, endpoint: endpoint.as_str().into(), messages: messages.boxed() })
    }
}

impl<C: StreamableHttpClient> Transport<RoleClient> for SseTransport<C> {
    type Error = StreamableHttpError<C::Error>;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let http = self.http.clone();
        let endpoint = self.endpoint.clone();
        let headers = self.headers.clone();
        async move { http.post_message(endpoint, message, None, None, headers).await.map(drop) }
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.messages.next()
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.messages = futures_util::stream::empty().boxed();
        Ok(())
    }
}
