//! Serves the Agent Client Protocol on stdio, so that an editor drives Mework.
//!
//! It is one more client of the controller, and holds no rules. A session is a conversation, under the same id.

mod calls;
mod cards;
mod controller;
mod editor;
mod follower;
mod message;
mod options;
mod places;
mod server;
mod session;

use std::sync::Arc;

use agent_client_protocol::{
    Agent, Error, JsonRpcResponse, Stdio, on_receive_notification, on_receive_request,
    v1::{
        Responder,
        schema::{
            CancelNotification, CloseSessionRequest, InitializeRequest, ListSessionsRequest, LoadSessionRequest,
            NewSessionRequest, PromptRequest, SetSessionConfigOptionRequest, SetSessionModeRequest,
        },
    },
};
use anyhow::Result;
use mework_client::client::Client;
use mework_protocol::api::{Failure, FailureKind, Sender};

use self::{controller::Controller, editor::Connection, server::Server};

/// Without `workspaces`, each session works in the editor's folder. It returns when the editor closes stdin.
pub async fn serve(client: Client, sender: Sender, workspaces: Vec<String>) -> Result<()> {
    let server = Arc::new(Server::new(Controller::new(client, sender), workspaces));
    // A handler holds up every later message, so each request is answered by a task.
    macro_rules! answering {
        ($request:ty, $method:ident) => {{
            let server = server.clone();
            async move |request: $request, responder, _: Connection| {
                let server = server.clone();
                tokio::spawn(async move { respond(responder, server.$method(request).await) });
                Ok(())
            }
        }};
    }
    // An editor takes updates only for a session whose id it has, so they begin after the answer.
    macro_rules! opening {
        ($request:ty, $method:ident) => {{
            let server = server.clone();
            async move |request: $request, responder, connection: Connection| {
                let server = server.clone();
                tokio::spawn(async move {
                    let (response, opened) = match server.$method(request, connection).await {
                        Ok(opened) => opened,
                        Err(error) => return respond(responder, Err(error)),
                    };
                    respond(responder, Ok(response));
                    opened.begin().await;
                });
                Ok(())
            }
        }};
    }
    let for_prompts = server.clone();
    let for_cancelling = server.clone();
    let served = Agent
        .v1()
        .name("mework")
        .on_receive_request(answering!(InitializeRequest, initialize), on_receive_request!())
        .on_receive_request(opening!(NewSessionRequest, new_session), on_receive_request!())
        .on_receive_request(opening!(LoadSessionRequest, load_session), on_receive_request!())
        .on_receive_request(answering!(ListSessionsRequest, list_sessions), on_receive_request!())
        .on_receive_request(answering!(CloseSessionRequest, close_session), on_receive_request!())
        .on_receive_request(answering!(SetSessionModeRequest, set_mode), on_receive_request!())
        .on_receive_request(answering!(SetSessionConfigOptionRequest, set_option), on_receive_request!())
        .on_receive_request(
            async move |request: PromptRequest, responder, _: Connection| {
                let prompting = for_prompts.prompt(request);
                tokio::spawn(async move { respond(responder, prompting.await) });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |notification: CancelNotification, _: Connection| {
                for_cancelling.cancel(&notification.session_id);
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Stdio::new())
        .await;
    server.close_all().await;
    Ok(served?)
}

fn respond<T: JsonRpcResponse>(responder: Responder<T>, result: Result<T>) {
    let error_of = |error: anyhow::Error| {
        let is_wrong = error.downcast_ref::<Failure>().is_some_and(|failure| failure.kind == FailureKind::WrongCall);
        let mut shown = if is_wrong { Error::invalid_params() } else { Error::internal_error() };
        shown.message = format!("{error:#}");
        shown
    };
    // If the editor is gone, the server is about to end.
    let _ = responder.respond_with_result(result.map_err(error_of));
}
