//! The commands about the controller, machines and providers.

use mework_shared::{
    Epoch, RequestId,
    log::LogText,
    wire::{self, Job, Platform},
};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    address::Machine,
    machines::{Check, KnownHost},
    providers::{ModelConfig, ProviderConfig, ProviderSummary, VendorSummary, WebConfig, WebSummary},
};

commands! {
    pub enum MachineCommand;

    /// Answers whether it will exit.
    "shutdown" => Shutdown { only_if_idle: bool } -> bool;
    /// Answers with a URL that works once. It shows the project that `workspaces` make, or else the conversation.
    "open_page" => OpenPage {
        workspaces: Vec<String>,
        #[ts(optional)]
        conversation: Option<String>,
    } -> String;
    "hosts" => Hosts {} -> Vec<KnownHost>;
    /// Sends the state of each link, and again whenever one changes, for as long as the socket is open.
    "watch_links" => WatchLinks {} -> ();
    "connect" => Connect { host: Machine } -> Connected;
    "disconnect" => Disconnect { host: Machine, uninstall: bool } -> String;
    /// Answers when the user disconnects the host.
    "await_disconnect" => AwaitDisconnect { host: Machine } -> ();
    /// Answers with the log of that machine's agent: all of it, or what follows an earlier answer's `end`.
    "logs" => Logs { host: Machine, after: Option<u64> } -> LogText;
    "doctor" => Doctor { host: Option<Machine> } -> Vec<Check>;
    "tool" => Tool { workspace: String, name: String, arguments: String } -> crate::timeline::CallResult;
    /// Connects, and answers with a [`MachineTicket`] for starting one job.
    "ticket" => Ticket { host: Machine } -> MachineTicket;
    /// `ticket` and `attach` on one socket. After the update `ticket`, the client sends the encoded `attach` as a
    /// binary message. Only that starts the job, so a client that has lost the controller knows what to ask for.
    "start" => Start {
        host: Machine,
        #[ts(type = "unknown")]
        job: Job,
        releases: bool,
    } -> ();
    /// After the update `attached`, binary messages carry the job's events and input, as on the link. It fails as
    /// `unreachable` when the link drops; attach again to go on.
    "attach" => Attach {
        host: Machine,
        #[ts(type = "unknown")]
        attach: wire::Attach,
        #[ts(type = "unknown")]
        start: Option<(Epoch, Job)>,
        /// Release the job when the client leaves, if it has been sent the job's end by then.
        #[serde(default)]
        releases: bool,
    } -> ();
    "jobs" => Jobs { host: Option<Machine> } -> crate::machines::JobList;
    "signal" => Signal { host: Machine, job: RequestId, signal: wire::Signal } -> ();
    "release" => Release { host: Machine, job: RequestId } -> ();
    "providers" => Providers {} -> Vec<ProviderSummary>;
    "vendors" => Vendors {} -> Vec<VendorSummary>;
    /// Answers with what is in effect for a model, listed or not. Without a name, for the default one.
    "model" => DescribeModel { model: Option<String> } -> mework_models::Model;
    /// Holds a short conversation with a model, which its provider charges for.
    "test_model" => TestModel { model: String } -> Vec<Check>;
    "set_provider" => SetProvider {
        name: String,
        settings: Box<ProviderConfig>,
        /// Refuse a name that is in use, whose key would otherwise go to the new address.
        #[serde(default)]
        is_new: bool,
    } -> ();
    "remove_provider" => RemoveProvider { name: String } -> ();
    "set_default_model" => SetDefaultModel { model: String } -> String;
    /// Answers with the ids that the provider itself lists.
    "offered_models" => OfferedModels { provider: String } -> Vec<String>;
    /// Without `settings`, it takes the model off the list.
    "set_model" => SetModel { provider: String, model: String, settings: Option<ModelConfig> } -> ();
    /// Answers with what config.toml says under `[web]`.
    "web_settings" => WebSettings {} -> WebSummary;
    "set_web_settings" => SetWebSettings { settings: Box<WebConfig> } -> ();
    /// Keeps a key in memory, for pages, until the controller exits.
    "hold_key" => HoldKey { name: String, key: String } -> ();
    "store_key" => StoreKey { name: String, key: String } -> ();
}

#[derive(Serialize, Deserialize, TS)]
pub struct Connected {
    pub machine: String,
    #[serde(flatten)]
    pub platform: Platform,
}

#[derive(Serialize, Deserialize, TS)]
pub struct MachineTicket {
    pub machine: String,
    pub ticket: mework_shared::Ticket,
}
