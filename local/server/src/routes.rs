use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{self, DefaultBodyLimit, State, WebSocketUpgrade},
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};

use crate::{
    PROOF_HEADER,
    api::{Failure, FailureKind, MAX_REQUEST_BYTES, Request, Update},
    client, commands,
    process::Controller,
};

pub fn router(controller: Arc<Controller>) -> Router {
    Router::new()
        .route("/api/command", post(command))
        .route("/api/socket", get(socket))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .layer(middleware::from_fn_with_state(controller.clone(), guard))
        .with_state(controller)
}

/// Host and Origin keep out web pages, which can reach loopback too. The token keeps out other users.
async fn guard(State(controller): State<Arc<Controller>>, request: extract::Request, next: Next) -> Response {
    let endpoint = &controller.endpoint;
    let headers = request.headers();
    let header = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let is_ours =
        |host: &str| ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", endpoint.port));
    let is_own_origin = |origin: &str| origin.strip_prefix("http://").is_some_and(is_ours);
    if !header(header::HOST).is_some_and(is_ours) || !header(header::ORIGIN).is_none_or(is_own_origin) {
        return (StatusCode::FORBIDDEN, "This Host or Origin is not Mework's.").into_response();
    }
    let token = header(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
    if !bool::from(subtle::ConstantTimeEq::ct_eq(token.as_bytes(), endpoint.token.as_bytes())) {
        return (StatusCode::UNAUTHORIZED, "The token is missing or wrong.").into_response();
    }
    controller.client_came.notify_one();
    ([(PROOF_HEADER, endpoint.proof.clone())], next.run(request).await).into_response()
}

async fn command(
    State(controller): State<Arc<Controller>>,
    Json(request): Json<Request>,
) -> (StatusCode, Json<Update>) {
    let _present = controller.clients.token();
    match commands::perform(&controller, request, None).await.map_err(Into::into) {
        Ok(value) => (StatusCode::OK, Json(Update::Done(value))),
        Err(failure @ Failure { kind, .. }) => {
            let status = match kind {
                FailureKind::WrongCall => StatusCode::BAD_REQUEST,
                FailureKind::Unreachable => StatusCode::BAD_GATEWAY,
                FailureKind::Failed => StatusCode::UNPROCESSABLE_ENTITY,
            };
            (status, Json(Update::Failed(failure)))
        }
    }
}

async fn socket(State(controller): State<Arc<Controller>>, upgrade: WebSocketUpgrade) -> Response {
    let present = controller.clients.token();
    let upgrade = upgrade.max_message_size(MAX_REQUEST_BYTES).max_frame_size(MAX_REQUEST_BYTES);
    upgrade.on_upgrade(async move |socket| {
        client::serve(&controller, socket).await;
        drop(present);
    })
}
