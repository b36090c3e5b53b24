//! The commands about controllers on hosts.

use serde::{Deserialize, Serialize};

use crate::{
    address::Machine,
    ids::MoveId,
    moves::{Listing, Movable, MoveCheck, Moved, Needs, SetUpTaken},
};

commands! {
    pub enum ControllerCommand;

    /// Asks first, unless config.toml trusts the host with conversations and keys already.
    "trust_host" => TrustHost { host: Machine } -> ();
    /// `to` is a host, or `local`.
    "move_conversation" => MoveConversation { conversation: String, to: Machine } -> Moved;
    "move_task" => MoveTask { id: String, to: Machine } -> Moved;
    /// Sends a notification as `[notify]` says.
    "test_notify" => TestNotify {} -> ();
    /// As `logs`, for the controller's own log.
    "controller_log" => ControllerLog { after: Option<u64> } -> mework_shared::log::LogText;
}

commands! {
    /// A laptop's controller sends these to one on a host. Each can be repeated.
    pub enum PeerCommand;

    /// For the set-up that the loan names.
    "take_set_up" => TakeSetUp { archive: Option<String> } -> SetUpTaken;
    /// It waits for as long as the listing has the digest `unless`.
    "listing" => ReadListing { unless: Option<String> } -> Listing;
    "describe_move" => DescribeMove { subject: Movable } -> Needs;
    "check_move" => CheckMove { needs: Box<Needs> } -> MoveCheck;
    /// From here until `settle_move`, nothing changes it. Answers with its parcel.
    "pack_move" => PackMove { id: MoveId, subject: Movable } -> String;
    /// `machines` are those that were checked.
    "take_move" => TakeMove { id: MoveId, parcel: String, machines: Vec<Machine> } -> ();
    /// Answers whether it was taken. If not, it never will be.
    "decide_move" => DecideMove { id: MoveId } -> bool;
    "settle_move" => SettleMove { id: MoveId, was_taken: bool } -> ();
}
