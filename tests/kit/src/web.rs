//! A web server on loopback, for searches and fetches.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use serde_json::Value;
use tokio::runtime::Runtime;

#[derive(Clone)]
pub struct Visit {
    /// Such as `GET /search?q=a`.
    pub line: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub struct Page {
    pub status: u16,
    pub header: (&'static str, String),
    pub body: Vec<u8>,
}

impl Page {
    pub fn of(kind: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, header: ("content-type", kind.into()), body: body.into() }
    }

    pub fn json(body: Value) -> Self {
        Self::of("application/json", body.to_string())
    }
}

pub struct WebServer {
    pub url: String,
    visits: Arc<Mutex<Vec<Visit>>>,
    _runtime: Runtime,
}

impl WebServer {
    pub fn start(answer: impl Fn(&Visit) -> Page + Clone + Send + Sync + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, visits) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let recorded = visits.clone();
        let serve = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let visit = Visit {
                line: format!("{method} {uri}"),
                headers,
                body: serde_json::from_str(&body).unwrap_or_default(),
            };
            let Page { status, header, body } = answer(&visit);
            recorded.lock().unwrap().push(visit);
            (StatusCode::from_u16(status).unwrap(), [header], body)
        };
        runtime.spawn(
            axum::serve(
                listener,
                Router::new().fallback(move |method, uri, headers, body| {
                    let serve = serve.clone();
                    async move { serve(method, uri, headers, body).await }
                }),
            )
            .into_future(),
        );
        Self { url, visits, _runtime: runtime }
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.visits.lock().unwrap().clone()
    }
}
