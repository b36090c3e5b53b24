//! Reads one page. Each hop's address is looked up once, checked, and then used, so a name can't change in between.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use reqwest::{
    Response,
    header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, LOCATION},
};
use url::{Host, Url};

use crate::{Domains, cause, client_for, markdown, start_of};

const MAX_URL_CHARS: usize = 2_047;
const MAX_REDIRECTS: usize = 5;
const MAX_BYTES: usize = 4 * 1024 * 1024;
const MAX_CHARS: usize = 200_000;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Page {
    /// After any redirects.
    pub url: Url,
    pub text: String,
    pub is_cut: bool,
}

#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    domains: Domains<'a>,
    /// For a URL that is asked for. A redirect never may.
    may_be_private: bool,
    may_leave_a_site: bool,
    is_public: fn(IpAddr) -> bool,
    is_denied: IsDenied<'a>,
}

/// Whether a rule denies a name or an address, at a port.
type IsDenied<'a> = &'a (dyn Fn(&str, u16) -> bool + Sync);

pub fn parse(text: &str) -> Result<Url> {
    ensure!(text.chars().count() <= MAX_URL_CHARS, "a URL has at most {MAX_URL_CHARS} characters");
    let url = Url::parse(text)?;
    ensure!(matches!(url.scheme(), "http" | "https"), "a URL starts with http:// or https://");
    ensure!(url.username().is_empty() && url.password().is_none(), "a URL can't hold a user's name or password");
    Ok(url)
}

fn is_public(address: IpAddr) -> bool {
    // These IPv6 ranges carry an IPv4 address: compatible and mapped ones, NAT64 and 6to4.
    let address = match address {
        IpAddr::V6(six) => match six.segments() {
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low] | [0x64, 0xff9b, .., high, low] | [0x2002, high, low, ..] => {
                IpAddr::V4((u32::from(high) << 16 | u32::from(low)).into())
            }
            _ => address,
        },
        four => four,
    };
    ip_rfc::global(&address) && !address.is_multicast()
}

impl<'a> Fetcher<'a> {
    pub fn new(domains: Domains<'a>, may_be_private: bool, is_denied: IsDenied<'a>) -> Self {
        Self { domains, may_be_private, may_leave_a_site: true, is_public, is_denied }
    }

    /// For pages that are allowed only because of where they are.
    pub fn without_leaving_a_site(self) -> Self {
        Self { may_leave_a_site: false, ..self }
    }

    pub async fn fetch(&self, url: Url) -> Result<Page> {
        tokio::time::timeout(PATIENCE, self.follow(url))
            .await
            .map_err(|_| anyhow!("it took over {} s", PATIENCE.as_secs()))?
    }

    async fn follow(&self, mut url: Url) -> Result<Page> {
        let site = url.host().map(|host| host.to_owned());
        for redirects in 0..=MAX_REDIRECTS {
            let stays = url.host().map(|host| host.to_owned()) == site;
            ensure!(stays || self.may_leave_a_site, "it redirects to {url}; fetch that in a call of its own");
            let response = match redirects {
                0 => self.get(&url, false).await?,
                _ => self.get(&url, true).await.with_context(|| format!("it redirects to {url}"))?,
            };
            match response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
                Some(place) => {
                    url =
                        parse(url.join(&String::from_utf8_lossy(place.as_bytes()))?.as_str()).context("it redirects")?
                }
                None => return read(url, response).await,
            }
        }
        bail!("it redirects more than {MAX_REDIRECTS} times")
    }

    async fn get(&self, url: &Url, is_redirect: bool) -> Result<Response> {
        ensure!(self.domains.admit(url), "the user's list of domains excludes it");
        let (port, mut client) = (url.port_or_known_default().unwrap_or_default(), client_for(url).no_proxy());
        ensure!(!(self.is_denied)(url.host_str().unwrap_or_default(), port), "a rule of the user's denies it");
        let addresses: Vec<SocketAddr> = match url.host().context("it has no host")? {
            Host::Ipv4(address) => vec![(address, port).into()],
            Host::Ipv6(address) => vec![(address, port).into()],
            Host::Domain(name) => {
                let found: Vec<_> = tokio::net::lookup_host((name, port))
                    .await
                    .with_context(|| format!("can't find {name}"))?
                    .collect();
                client = client.resolve_to_addrs(name, &found);
                found
            }
        };
        for address in addresses.iter().map(|address| address.ip().to_string()) {
            ensure!(!(self.is_denied)(&address, port), "it is at {address}, which a rule of the user's denies");
        }
        if let Some(private) = addresses.iter().map(SocketAddr::ip).find(|address| !(self.is_public)(*address)) {
            ensure!(!is_redirect, "{private} is a loopback or private address, which no redirect may lead to");
            ensure!(self.may_be_private, "{private} is a loopback or private address, which needs full access");
        }
        let request =
            client.build()?.get(url.clone()).header(ACCEPT, "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.1");
        request.header(ACCEPT_ENCODING, "identity").send().await.map_err(cause)
    }
}

async fn read(url: Url, response: Response) -> Result<Page> {
    ensure!(response.status().is_success(), "the server answered {}", response.status());
    let is_plain = response.headers().get(CONTENT_ENCODING).is_none_or(|encoding| encoding == "identity");
    ensure!(is_plain, "the server sends it compressed, though it was asked not to");
    let kind = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse::<Mime>().ok());
    let kind = kind.unwrap_or(mime::TEXT_PLAIN);
    let is_text = kind.type_() == mime::TEXT
        || ["json", "xml", "javascript", "yaml", "toml"].iter().any(|end| kind.essence_str().ends_with(end));
    ensure!(is_text, "it is {}, not text", kind.essence_str());

    let (bytes, mut is_cut) = start_of(response, MAX_BYTES).await?;
    let encoding = kind.get_param(mime::CHARSET).and_then(|name| Encoding::for_label(name.as_str().as_bytes()));
    let mut text = encoding.unwrap_or(UTF_8).decode(&bytes).0.into_owned();
    if kind.subtype().as_str().ends_with("html") {
        let (converted, lost_tags) = markdown::of(text).await?;
        (text, is_cut) = (converted, is_cut || lost_tags);
    }
    if let Some((end, _)) = text.char_indices().nth(MAX_CHARS) {
        text.truncate(end);
        is_cut = true;
    }
    Ok(Page { url, text, is_cut })
}

#[cfg(test)]
mod tests {
    use axum::{Router, extract::Path, response::Redirect, routing::get};

    use super::*;

    #[test]
    fn private_addresses_are_known_in_every_spelling() {
        let private = [
            "127.0.0.1",
            "10.1.2.3",
            "100.64.0.1",
            "169.254.1.1",
            "0.0.0.0",
            "::1",
            "fe80::1",
            "fd00::1",
            "::ffff:10.0.0.1",
            "64:ff9b::7f00:1",
            "2002:c0a8:101::",
        ];
        assert_eq!(private.map(|text| is_public(text.parse().unwrap())), [false; 11]);
        assert!(["1.1.1.1", "2606:4700::1", "64:ff9b::101:101"].iter().all(|text| is_public(text.parse().unwrap())));
    }

    #[tokio::test]
    async fn a_name_does_not_lead_to_a_denied_address() {
        let is_denied = |host: &str, _| host.parse::<IpAddr>().is_ok();
        let fetcher = Fetcher::new(Domains { allowed: &[], blocked: &[] }, true, &is_denied);
        let refusal = fetcher.fetch(parse("http://localhost:0/").unwrap()).await.unwrap_err();
        assert!(refusal.to_string().starts_with("it is at "), "{refusal}");
    }

    #[tokio::test]
    async fn five_redirects_are_followed_and_each_is_checked_again() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let router = Router::new()
            .route("/hop/0", get(async || "arrived"))
            .route("/hop/{left}", get(async |Path(left): Path<u32>| Redirect::to(&format!("{}", left - 1))))
            .route(
                "/to/{host}",
                get(async move |Path(host): Path<String>| Redirect::to(&format!("http://{host}:{port}/hop/0"))),
            );
        tokio::spawn(axum::serve(listener, router).into_future());

        // Here this server's address stands for a public one.
        let blocked = ["localhost".to_owned()];
        let is_public = |address| address == IpAddr::from([127, 0, 0, 1]);
        let domains = Domains { allowed: &[], blocked: &blocked };
        let fetcher = Fetcher {
            domains,
            may_be_private: true,
            may_leave_a_site: true,
            is_public,
            is_denied: &|host, _| host == "127.0.0.3",
        };
        for (path, expected) in [
            ("hop/5", "arrived"),
            ("hop/6", "more than 5 times"),
            ("to/127.0.0.2", "no redirect may lead to"),
            ("to/127.0.0.3", "a rule of the user's denies"),
            ("to/localhost", "list of domains excludes it"),
            ("to/me:secret@127.0.0.1", "name or password"),
        ] {
            let page = fetcher.fetch(parse(&format!("http://127.0.0.1:{port}/{path}")).unwrap()).await;
            let said = page.map_or_else(|error| format!("{error:#}"), |page| page.text);
            assert!(said.contains(expected), "{path}: {said}");
        }
    }
}
