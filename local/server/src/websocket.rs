//! The WebSocket handshake. Axum's own socket can't send a message in several frames, which one with images needs.

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderValue, StatusCode, header::SEC_WEBSOCKET_PROTOCOL},
    response::{IntoResponse, Response},
};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use mework_protocol::api::{MAX_REQUEST_BYTES, SOCKET_READ_BYTES};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::server::create_response_with_body,
        protocol::{Role, WebSocketConfig},
    },
};

/// A browser can't give a WebSocket a header, so a page offers this and `bearer.TOKEN` as its protocols.
const PROTOCOL: &str = "mework";

pub type WebSocket = WebSocketStream<TokioIo<Upgraded>>;

/// `serve` runs in a task of its own, once the client has the response.
pub fn accept<Served>(request: Request, serve: impl FnOnce(WebSocket) -> Served + Send + 'static) -> Response
where
    Served: Future<Output = ()> + Send,
{
    let mut response = match create_response_with_body(&request, Body::empty) {
        Ok(response) => response,
        Err(error) => return (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
    };
    let offers = request.headers().get_all(SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|value| value.to_str().ok());
    if offers.flat_map(|offer| offer.split(',')).any(|protocol| protocol.trim() == PROTOCOL) {
        response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(PROTOCOL));
    }
    let upgrade = hyper::upgrade::on(request);
    tokio::spawn(async move {
        // It fails only if the client has left.
        let Ok(connection) = upgrade.await else { return };
        let settings = WebSocketConfig::default()
            .read_buffer_size(SOCKET_READ_BYTES)
            .max_message_size(Some(MAX_REQUEST_BYTES))
            .max_frame_size(Some(MAX_REQUEST_BYTES));
        serve(WebSocketStream::from_raw_socket(TokioIo::new(connection), Role::Server, Some(settings)).await).await;
    });
    response
}
