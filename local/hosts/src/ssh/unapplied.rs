//! Names the ssh_config keywords that are set for a host, and that Mework doesn't act on.
//!
//! A keyword is set if `ssh -G` prints it differently than with no configuration. Those that are applied are listed and
//! the rest are not, so a keyword of a later OpenSSH is named too.

use std::path::Path;

use wildmatch::WildMatch;

use super::{
    Target, USE_OPENSSH,
    config_text::{self, Line},
};
use crate::{Caller, Transport, error::Failure};

/// By our own client, or by `ssh -G` in working out the others. The last two make our client refuse the host.
const APPLIED: &str = "addressfamily batchmode canonicaldomains canonicalizefallbacklocal canonicalizehostname \
    canonicalizemaxdots canonicalizepermittedcnames certificatefile clearallforwardings connecttimeout forwardagent \
    globalknownhostsfile hashknownhosts host hostkeyalias hostname identitiesonly identityagent identityfile \
    ignoreunknown kbdinteractiveauthentication nohostauthenticationforlocalhost numberofpasswordprompts \
    passwordauthentication port preferredauthentications proxycommand proxyjump pubkeyauthentication setenv \
    stricthostkeychecking tag user userknownhostsfile knownhostscommand revokedhostkeys";
/// They would disturb the link's byte stream, so the system's `ssh` is told to leave them out too.
const NEVER_APPLIED: &str = "dynamicforward forkafterauthentication localcommand localforward permitlocalcommand \
    remotecommand remoteforward requesttty sessiontype stdinnull tunnel tunneldevice";
/// Debian's `ssh` sets this by itself along with `BatchMode`, so it counts only if it is written somewhere.
const DERIVED: &str = "serveraliveinterval";
/// `ssh -G` doesn't show that these were turned on: it may not print Apple's own two, and the last is on by default.
const NOT_SHOWN: [&str; 3] = ["UseKeychain", "AppleMultipath", "UpdateHostKeys"];
const SYSTEM_CONFIG: &str = if cfg!(windows) { r"C:\ProgramData\ssh\ssh_config" } else { "/etc/ssh/ssh_config" };

/// The options that keep the system's `ssh` from applying [`NEVER_APPLIED`].
pub fn overrides(target: &Target) -> Vec<String> {
    let always = ["-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no"];
    let mut options = Vec::from(always.map(String::from));
    // Before OpenSSH 8.7 these are errors, and `ssh -G` doesn't print them.
    for (keyword, value) in [("sessiontype", "default"), ("stdinnull", "no"), ("forkafterauthentication", "no")] {
        if target.knows(keyword) {
            options.push(format!("-o{keyword}={value}"));
        }
    }
    options
}

/// One for the host, and one for each jump host, that has any such keyword.
pub async fn warnings(target: &Target, transport: Transport, caller: &Caller) -> Result<Vec<String>, Failure> {
    let defaults = Target::without_config(caller).await?;
    let mut lines = config_text::lines(&config_text::config_file(caller), caller);
    if caller.ssh_config.is_none() {
        lines.extend(config_text::lines(Path::new(SYSTEM_CONFIG), caller));
    }
    let mut warnings = Vec::new();
    let mut keywords = set_and_not_applied(target, &defaults, &lines);
    if transport == Transport::Openssh {
        keywords.retain(|keyword| is_among(NEVER_APPLIED, keyword));
    }
    warnings.extend(describe(&keywords, "this host"));
    let mut jump = target.jump.as_deref().filter(|_| transport == Transport::Russh);
    while let Some(hop) = jump {
        let keywords = set_and_not_applied(hop, &defaults, &lines);
        warnings.extend(describe(&keywords, &format!("the jump host {}", hop.alias)));
        jump = hop.jump.as_deref();
    }
    Ok(warnings)
}

/// Each is spelled as in the files.
fn set_and_not_applied(target: &Target, defaults: &Target, lines: &[Line]) -> Vec<String> {
    let mut keywords = Vec::new();
    for keyword in target.differences_from(defaults).filter(|keyword| !is_among(APPLIED, keyword)) {
        // What is not applied is off already.
        if matches!(target.get(keyword), Some("no" | "false")) {
            continue;
        }
        match lines.iter().find(|line| line.is(keyword)) {
            Some(line) => keywords.push(line.keyword.clone()),
            None if is_among(DERIVED, keyword) => {}
            None => keywords.push(keyword.into()),
        }
    }
    for keyword in NOT_SHOWN {
        if is_on(keyword, &target.alias, lines) && !keywords.iter().any(|known| known.eq_ignore_ascii_case(keyword)) {
            keywords.push(keyword.into());
        }
    }
    keywords.sort_by_key(|keyword| keyword.to_lowercase());
    keywords
}

/// The first value for a host wins. Only `ssh` can judge a `Match`, so a `yes` under one is taken to count.
fn is_on(keyword: &str, alias: &str, lines: &[Line]) -> bool {
    let fits = |pattern: &str| WildMatch::new(pattern).matches(alias);
    let mut is_for_host = Some(true);
    for line in lines {
        if line.is("host") {
            let is_excluded = line.values.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(fits);
            is_for_host = Some(!is_excluded && line.values.iter().any(|pattern| fits(pattern)));
        } else if line.is("match") {
            is_for_host = None;
        } else if line.is(keyword) {
            let says_yes = line.values.first().is_some_and(|value| is_among("yes true", value));
            if is_for_host.unwrap_or(says_yes) {
                return says_yes;
            }
        }
    }
    false
}

fn describe(keywords: &[String], host: &str) -> Option<String> {
    if keywords.is_empty() {
        return None;
    }
    let mut text = format!("ssh_config sets these for {host}, and they are not applied: {}", keywords.join(", "));
    let by_openssh: Vec<&str> =
        keywords.iter().map(String::as_str).filter(|keyword| !is_among(NEVER_APPLIED, keyword)).collect();
    if !by_openssh.is_empty() {
        let which = if by_openssh.len() == keywords.len() { "them".into() } else { by_openssh.join(", ") };
        text += &format!(". If you need {which}, {USE_OPENSSH}");
    }
    // The keychain gives a key's passphrase only to Apple's own programs.
    if keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case("usekeychain")) {
        text += ". `ssh-add --apple-load-keychain` also saves typing a passphrase that is in the keychain";
    }
    Some(text)
}

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}
