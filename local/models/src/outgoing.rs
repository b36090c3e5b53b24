//! A request as one endpoint takes it.

use bytes::Bytes;
use serde_json::Value;

use crate::{Endpoint, Protocol, Request, Route, anthropic, chat, http::BETA_HEADER, responses};

#[derive(PartialEq)]
pub struct Outgoing {
    /// With a placeholder for each image.
    pub body: Bytes,
    pub betas: Vec<String>,
}

impl Outgoing {
    /// `origin` names the model whose signatures go back.
    pub fn of(endpoint: &Endpoint, request: &Request, origin: &str) -> Self {
        let mut body = match endpoint.protocol {
            Protocol::Anthropic => anthropic::body(request, origin),
            Protocol::OpenaiChat => chat::body(request, origin),
            Protocol::OpenaiResponses => responses::body(request, origin),
        };
        let mut betas = Vec::new();
        if endpoint.protocol == Protocol::Anthropic {
            let of_user = endpoint.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(BETA_HEADER));
            betas.extend(of_user.flat_map(|(_, names)| names.split(',')).map(|name| name.trim().to_owned()));
            betas.extend(anthropic::betas(request).map(str::to_owned));
        }
        fit_to_route(endpoint, &mut body, &mut betas);
        Self { body: serde_json::to_vec(&body).expect("JSON has string keys").into(), betas }
    }
}

/// Bedrock and Vertex take Claude's id in the URL, and the protocol's version in the body.
pub fn fit_to_route(endpoint: &Endpoint, body: &mut Value, betas: &mut Vec<String>) {
    let Some(fields) = body.as_object_mut().filter(|_| endpoint.protocol == Protocol::Anthropic) else { return };
    match endpoint.route {
        Route::Bedrock => {
            fields.shift_remove("model");
            fields.shift_remove("stream");
            fields.insert("anthropic_version".into(), "bedrock-2023-05-31".into());
            if !betas.is_empty() {
                fields.insert("anthropic_beta".into(), std::mem::take(betas).into());
            }
        }
        Route::Vertex { .. } => {
            fields.shift_remove("model");
            fields.insert("anthropic_version".into(), "vertex-2023-10-16".into());
        }
        Route::Plain | Route::Ollama | Route::LmStudio => {}
    }
}
