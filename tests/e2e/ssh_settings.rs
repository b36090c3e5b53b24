//! The ssh_config keywords that are set for a host, and not applied.

use mework_testkit::{Laptop, assert_has, assert_lacks};
use serde_json::json;

use crate::scene::*;

const NOT_APPLIED: &str = "RemoteCommand tmux\nLocalForward 1 localhost:1\nCompression yes\nCiphers aes256-ctr";

fn warnings(laptop: &Laptop, host: &str) -> Vec<String> {
    serde_json::from_value(laptop.mework(&["connect", host, "--json"]).json()["warnings"].take()).unwrap()
}

#[test]
fn connect_and_doctor_name_each_keyword_that_is_set_for_the_host_and_not_applied() {
    let host = host();
    let laptop = laptop();
    let included = laptop.write(".ssh/more", "Match originalhost odd\nSendEnv LANG\n");
    laptop.append(".ssh/config", &format!("IgnoreUnknown UseKeychain\nInclude {}\n", included.display()));
    laptop.add_host("odd", &host, &format!("{NOT_APPLIED}\nUseKeychain yes\nUpdateHostKeys yes"));
    let turned_off = "Compression no\nRemoteCommand none\nRequestTTY no\nUpdateHostKeys no";
    laptop.add_host("plain", &host, &format!("BatchMode yes\nForwardAgent yes\nSetEnv A=b\n{turned_off}"));
    let named = "not applied: Ciphers, Compression, LocalForward, RemoteCommand, SendEnv, UpdateHostKeys, UseKeychain.";

    let connected = laptop.mework(&["connect", "odd"]).exits(0);
    assert_has!(connected.stderr, "SSH: odd", named, "If you need Ciphers, Compression, SendEnv, UpdateHostKeys,");
    assert_has!(connected.stderr, "ssh-add --apple-load-keychain");
    assert_has!(laptop.mework(&["doctor", "odd"]).ok(), named);
    assert_eq!(json!(warnings(&laptop, "plain")), json!([]));
    assert_lacks!(laptop.mework(&["doctor", "plain"]).ok(), "not applied");

    laptop.name_host("keyless", &host, "UseKeychain yes\nHostKeyAlias unknown\nStrictHostKeyChecking yes");
    laptop.mework(&["disconnect", "odd"]).ok();
    assert_has!(laptop.mework(&["connect", "keyless"]).fails(1), "not applied: UseKeychain.");
    assert_has!(laptop.mework(&["doctor", "keyless"]).fails(1), "not applied: UseKeychain.");
}

#[test]
fn the_keywords_of_a_jump_host_and_those_that_the_systems_ssh_leaves_out_are_named() {
    let host = host();
    let laptop = laptop();
    laptop.add_host("gate", &host, "Compression yes");
    laptop.add_host("behind", &host, "ProxyJump gate");
    laptop.add_host("corp", &host, &format!("{NOT_APPLIED}\nSessionType none\nStdinNull yes"));
    laptop.write(".mework/config.toml", "[hosts.corp]\ntransport = \"openssh\"\n");

    assert_has!(warnings(&laptop, "behind").concat(), "the jump host gate, and they are not applied: Compression.");
    let named = "LocalForward, RemoteCommand, SessionType, StdinNull";
    assert_eq!(
        warnings(&laptop, "corp"),
        [format!("ssh_config sets these for this host, and they are not applied: {named}")]
    );
}
