use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    extract::{self, DefaultBodyLimit, State, rejection::JsonRejection},
    http::{HeaderMap, HeaderName, StatusCode, Uri, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use mework_protocol::{
    api::{Failure, FailureKind, MAX_REQUEST_BYTES, Request, Update, VERSION, VERSION_HEADER},
    endpoint::PROOF_HEADER,
};

use crate::{
    client, commands, failure,
    outgoing::{ImageForm, Outgoing},
    page::Session,
    process::Controller,
    secret::is_same_secret,
    websocket,
};

const MAX_CODE_BYTES: usize = 1024;

pub fn router(controller: Arc<Controller>) -> Router {
    Router::new()
        .route("/api/command", post(command))
        .route("/api/socket", get(socket))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .route_layer(middleware::from_fn_with_state(controller.clone(), require_token))
        .route("/api/token", post(token).layer(DefaultBodyLimit::max(MAX_CODE_BYTES)))
        .fallback(get(async |State(controller): State<Arc<Controller>>, uri: Uri| controller.page.serve(uri.path())))
        .layer(middleware::from_fn_with_state(controller.clone(), require_own_origin))
        .with_state(controller)
}

fn text_of(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Keeps out other web pages, which can reach loopback too.
async fn require_own_origin(
    State(controller): State<Arc<Controller>>,
    request: extract::Request,
    next: Next,
) -> Response {
    let port = controller.endpoint.port;
    let is_ours = |host: &str| ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{port}"));
    let is_own_origin = |origin: &str| origin.strip_prefix("http://").is_some_and(is_ours);
    let headers = request.headers();
    if !text_of(headers, header::HOST).is_some_and(is_ours)
        || !text_of(headers, header::ORIGIN).is_none_or(is_own_origin)
    {
        return (StatusCode::FORBIDDEN, "This Host or Origin is not Mework's.").into_response();
    }
    next.run(request).await
}

/// Keeps out other users.
async fn require_token(
    State(controller): State<Arc<Controller>>,
    mut request: extract::Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let in_header = text_of(headers, header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let protocols = text_of(headers, header::SEC_WEBSOCKET_PROTOCOL).unwrap_or_default();
    let in_protocols = protocols.split(',').find_map(|protocol| protocol.trim().strip_prefix("bearer."));
    let token = in_header.or(in_protocols).unwrap_or_default();
    let session = controller.sessions.find(token);
    if session.is_none() && !is_same_secret(&controller.endpoint.token, token) {
        return (StatusCode::UNAUTHORIZED, "The token is missing or wrong.").into_response();
    }
    request.extensions_mut().insert(session);
    controller.client_came.notify_one();
    let headers = [(PROOF_HEADER, controller.endpoint.proof.clone()), (VERSION_HEADER, VERSION.to_string())];
    (headers, next.run(request).await).into_response()
}

async fn token(State(controller): State<Arc<Controller>>, code: String) -> Result<String, (StatusCode, &'static str)> {
    controller
        .sessions
        .trade(&code)
        .ok_or((StatusCode::UNAUTHORIZED, "The code is wrong, used or over ten minutes old."))
}

async fn command(
    State(controller): State<Arc<Controller>>,
    Extension(session): Extension<Option<Session>>,
    request: Result<Json<Request>, JsonRejection>,
) -> (StatusCode, Outgoing) {
    let request = match request {
        Ok(Json(request)) => request,
        Err(rejection) => {
            let status = rejection.status();
            let failure = failure::not_understood(anyhow::Error::from(rejection).root_cause());
            return (status, ImageForm::References.encode(&Update::Failed(failure)));
        }
    };
    let _present = controller.clients.token();
    let images = ImageForm::wanted_by(&request, &controller.engine);
    match commands::perform(&controller, session, request, None).await {
        Ok(value) => (StatusCode::OK, images.encode(&Update::Done(value))),
        Err(failure @ Failure { kind, .. }) => {
            let status = match kind {
                FailureKind::WrongCall => StatusCode::BAD_REQUEST,
                FailureKind::Unreachable => StatusCode::BAD_GATEWAY,
                FailureKind::Failed => StatusCode::UNPROCESSABLE_ENTITY,
            };
            (status, images.encode(&Update::Failed(failure)))
        }
    }
}

async fn socket(
    State(controller): State<Arc<Controller>>,
    Extension(session): Extension<Option<Session>>,
    request: extract::Request,
) -> Response {
    let present = controller.clients.token();
    websocket::accept(request, move |socket| async move {
        client::serve(&controller, session, socket).await;
        drop(present);
    })
}
