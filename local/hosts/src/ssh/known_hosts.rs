//! known_hosts as OpenSSH reads it: hashed names, ports, wildcards, negation, `@cert-authority` and `@revoked`.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use mework_shared::Id;
use russh::keys::{
    Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate, parse_public_key_base64,
    ssh_key::certificate::CertType,
};
use sha1::Sha1;
use wildmatch::WildMatch;

#[derive(Clone, Copy, PartialEq)]
enum Marker {
    Key,
    Authority,
    Revoked,
}

struct Line {
    marker: Marker,
    key: PublicKey,
    /// `file:line`
    place: String,
    /// It names the host without its port, which OpenSSH accepts but never counts against a key.
    portless: bool,
}

/// The lines that concern one host.
pub struct KnownHosts {
    host: String,
    /// As it is written in the file: `host`, or `[host]:port`.
    pub name: String,
    lines: Vec<Line>,
}

#[derive(Debug, PartialEq)]
pub enum Trust {
    Known,
    New,
    Changed { place: String },
    Revoked { place: String },
}

impl KnownHosts {
    pub fn load(files: &[PathBuf], host: &str, port: u16) -> Self {
        let host = host.to_lowercase();
        let name = if port == 22 { host.clone() } else { format!("[{host}]:{port}") };
        let mut known = Self { host, name, lines: Vec::new() };
        for file in files {
            known.add(file, &fs::read(file).unwrap_or_default());
        }
        known
    }

    fn add(&mut self, file: &Path, text: &[u8]) {
        for (index, line) in String::from_utf8_lossy(text).trim_start_matches('\u{feff}').lines().enumerate() {
            self.lines.extend(self.parse(line, || format!("{}:{}", file.display(), index + 1)));
        }
    }

    fn parse(&self, line: &str, place: impl Fn() -> String) -> Option<Line> {
        let mut words = line.split_whitespace();
        let (marker, patterns) = match words.next()? {
            "@cert-authority" => (Marker::Authority, words.next()?),
            "@revoked" => (Marker::Revoked, words.next()?),
            comment if comment.starts_with('#') => return None,
            patterns => (Marker::Key, patterns),
        };
        let portless = !matches(patterns, &self.name);
        if portless && !matches(patterns, &self.host) {
            return None;
        }
        Some(Line { marker, key: parse_public_key_base64(words.nth(1)?).ok()?, place: place(), portless })
    }

    fn marked(&self, marker: Marker) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.marker == marker)
    }

    pub fn has_authority(&self) -> bool {
        self.marked(Marker::Authority).next().is_some()
    }

    /// A host has keys of several types. It must be asked for one that we can check.
    pub fn has_key_of(&self, algorithm: &Algorithm) -> bool {
        let same = |known: Algorithm| known == *algorithm || (known.is_rsa() && algorithm.clone().is_rsa());
        self.marked(Marker::Key).any(|line| same(line.key.algorithm()))
    }

    pub fn judge(&self, presented: &PublicKeyOrCertificate) -> Trust {
        let (key, certificate) = (presented.public_key(), presented.certificate());
        let is_key = |line: &&Line| line.key.key_data() == key.key_data();
        let is_signer = |line: &&Line| certificate.is_some_and(|signed| signed.signature_key() == line.key.key_data());
        if let Some(line) = self.marked(Marker::Revoked).find(|line| is_key(line) || is_signer(line)) {
            return Trust::Revoked { place: line.place.clone() };
        }
        let mut with_port = self.marked(Marker::Key).filter(|line| !line.portless);
        let (certified, other) = (certificate.is_some_and(|certificate| self.trusts(certificate)), with_port.next());
        match other {
            _ if certified => Trust::Known,
            Some(first) if is_key(&first) || with_port.any(|line| is_key(&line)) => Trust::Known,
            Some(first) => Trust::Changed { place: first.place.clone() },
            None if self.marked(Marker::Key).any(|line| is_key(&line)) => Trust::Known,
            None => Trust::New,
        }
    }

    fn trusts(&self, certificate: &Certificate) -> bool {
        let authorities: Vec<_> =
            self.marked(Marker::Authority).map(|line| line.key.fingerprint(HashAlg::Sha256)).collect();
        let principals = certificate.valid_principals();
        certificate.cert_type() == CertType::Host
            && certificate.critical_options().is_empty()
            && (principals.is_empty() || principals.iter().any(|name| WildMatch::new(name).matches(&self.host)))
            && certificate.validate(&authorities).is_ok()
    }

    pub fn remember(&self, key: &PublicKey, file: &Path, hashed: bool) -> io::Result<()> {
        let name = if hashed {
            let salt = &Id::secret().into_bytes()[..20];
            format!("|1|{}|{}", BASE64_STANDARD.encode(salt), hash(salt, &self.name))
        } else {
            self.name.clone()
        };
        let key = PublicKey::from(key.key_data().clone()).to_openssh().map_err(io::Error::other)?;
        let lacks_newline = fs::read(file).is_ok_and(|text| text.last().is_some_and(|last| *last != b'\n'));
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let line = format!("{}{name} {key}\n", if lacks_newline { "\n" } else { "" });
        fs::File::options().create(true).append(true).open(file)?.write_all(line.as_bytes())
    }
}

fn matches(patterns: &str, name: &str) -> bool {
    if let Some((salt, expected)) = patterns.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) {
        return BASE64_STANDARD.decode(salt).is_ok_and(|salt| hash(&salt, name) == expected);
    }
    let fits = |pattern: &str| WildMatch::new(&pattern.to_lowercase()).matches(name);
    patterns.split(',').any(fits) && !patterns.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
}

fn hash(salt: &[u8], name: &str) -> String {
    let mac = Hmac::<Sha1>::new_from_slice(salt).expect("HMAC takes a key of any length").chain_update(name);
    BASE64_STANDARD.encode(mac.finalize().into_bytes())
}

#[cfg(test)]
mod tests {
    use russh::keys::ssh_key::public::Ed25519PublicKey;

    use super::*;

    #[test]
    fn no_fuzzed_file_vouches_for_a_key_that_it_lacks_or_hides_a_revocation() {
        let [listed, stranger, revoked] = [1, 2, 3].map(|byte| PublicKey::from(Ed25519PublicKey([byte; 32])));
        let [key, last] = [&listed, &revoked].map(|key| key.to_openssh().unwrap());
        let samples = [
            format!("# a comment\n[box]:2222,*.example,!bad.example {key} a note\r\n"),
            format!("|1|c2FsdA==|{} {key}\n@cert-authority * {key}\n", hash(b"salt", "[box]:2222")),
        ];
        mework_fuzz::fuzz(&samples, |bytes| {
            let mut known = KnownHosts::load(&[], "box", 2222);
            known.add(Path::new("known_hosts"), &[bytes, format!("\n@revoked * {last}").as_bytes()].concat());
            assert_ne!(known.judge(&stranger.clone().into()), Trust::Known);
            assert!(matches!(known.judge(&revoked.clone().into()), Trust::Revoked { .. }));
        });
    }
}
