//! `web_search` and `web_fetch`. All that they bring is framed as somebody else's text.

use std::time::Instant;

use futures_util::future::join_all;
use mework_approvals::{Access, Judgement, Level};
use mework_conversation::{prompts, size::BYTES_PER_TOKEN, state::update::Update};
use mework_lookup::{
    fetch::{Fetcher, Page},
    search::{Hit, Search},
};
use mework_models::WebUse;
use mework_protocol::{
    providers::WebConfig,
    settings::{Backend, Key},
    timeline::CallResult,
    words,
};
use mework_shared::network::Destination;
use mework_store::bill::Bill;
use url::Url;

use crate::turn::call::{Halt, Running, results::MAX_RESULT_BYTES};

/// Leaves room for the frame, which a cut must not take away.
const MAX_NATIVE_BYTES: usize = MAX_RESULT_BYTES - 1_000;

fn config_of<'a>(running: &Running<'a>) -> &'a WebConfig {
    &running.turn.setup().starter.context.config.web
}

fn room(running: &Running<'_>) -> usize {
    (config_of(running).max_tokens * BYTES_PER_TOKEN) as usize
}

pub async fn search_the_web(running: &Running<'_>, query: &str) -> Result<CallResult, Halt> {
    let web = config_of(running);
    let setup = running.turn.setup();
    running.approve_as_declared(query.into()).await?;
    let Some(service) = mework_config::web::service(web, setup.settings.panel.web_search) else {
        return use_native(running, WebUse::Search(query), Key::WebSearch).await;
    };
    let searching = async {
        let base_url = service.base_url()?;
        let key = service.key(&setup.starter.context).await?;
        let key = key.as_deref();
        let chars = room(running) / web.results;
        let search = Search {
            service: service.service,
            base_url,
            key,
            domains: mework_config::web::domains(web),
            results: web.results,
            chars,
        };
        let scrubbed = |text: String| running.turn.runtime().redactor.redact(&text);
        let hits = search.run(query).await.map_err(|error| anyhow::anyhow!(scrubbed(format!("{error:#}"))))?;
        anyhow::Ok(hits.into_iter().map(shown_hit).map(scrubbed).collect::<Vec<_>>())
    };
    let failed = |error| {
        Halt::told(format!("The search with {} failed. {}", service.name, prompts::untrusted(&format!("{error:#}"))))
    };
    match running.unless_stopped(async { searching.await.map_err(failed) }).await? {
        hits if hits.is_empty() => Ok(CallResult::ok("Nothing was found.")),
        hits => Ok(within_budget(running, &hits).await),
    }
}

pub async fn fetch(running: &Running<'_>, urls: &[Url]) -> Result<CallResult, Halt> {
    let written: Vec<String> = urls.iter().map(Url::to_string).collect();
    let site_of = |url: &Url| Destination::new(url.host_str()?, url.port_or_known_default()?);
    let sites: Option<Vec<Destination>> = urls.iter().map(site_of).collect();
    let sites = sites.ok_or_else(|| Halt::told("Not run: a URL has no valid host."))?;
    let runs = |sites| Ok::<_, Halt>(running.judge(None, Access::Fetch(sites))? == Judgement::Run);
    let is_only_for_these_sites = runs(&sites)? && !runs(&[])?;
    running.approve(None, Access::Fetch(&sites), running.details(written.join("\n"))).await?;
    if running.turn.setup().settings.panel.web_fetch == Backend::Native {
        return use_native(running, WebUse::Fetch(&written), Key::WebFetch).await;
    }
    let policy = running.policy(None)?;
    let domains = mework_config::web::domains(config_of(running));
    // So that neither a redirect nor another name leads past a rule.
    let is_denied = |host: &str, port| {
        Destination::new(host, port).is_some_and(|there| policy.denial_of_fetching(&there).is_some())
    };
    let mut fetcher = Fetcher::new(domains, policy.level == Level::Full, &is_denied);
    if is_only_for_these_sites {
        fetcher = fetcher.without_leaving_a_site();
    }
    let fetching = async { Ok::<_, Halt>(join_all(urls.iter().map(|url| fetcher.fetch(url.clone()))).await) };
    let pages = running.unless_stopped(fetching).await?;
    let is_error = pages.iter().all(Result::is_err);
    let texts: Vec<String> = urls.iter().zip(pages).map(shown_page).collect();
    Ok(CallResult { is_error, ..within_budget(running, &texts).await })
}

/// A request of its own to the model's provider.
async fn use_native(running: &Running<'_>, wanted: WebUse<'_>, setting: Key) -> Result<CallResult, Halt> {
    let turn = running.turn;
    let setup = running.turn.setup();
    let began = Instant::now();
    let endpoint = setup.line.endpoint();
    let answer = turn.runtime().models.use_web(&endpoint, &setup.model, wanted);
    let failed = |error: mework_models::Error| Halt::told(format!("The provider's own tool failed: {}", error.message));
    let answer = running.unless_stopped(async { answer.await.map_err(failed) }).await?;

    let mut state = turn.conversation().state();
    let mut update = Update::of(&state);
    update.last_request = state.last_request().cloned().map(|mut last| {
        last.native_uses.insert(setting);
        Some(last)
    });
    let bill = Bill::of_request(state.record(), &setup.settings.model, Some(began.elapsed()));
    turn.commit_with_cost(&mut state, update, answer.usage, answer.fee, bill)?;
    let text = answer.text.map_err(|why| Halt::told(format!("The provider's own tool failed: {why}")))?;
    Ok(CallResult::ok(prompts::untrusted(&words::shorten(&text, MAX_NATIVE_BYTES))))
}

/// What is too long is saved whole, for the model to search.
async fn within_budget(running: &Running<'_>, texts: &[String]) -> CallResult {
    let share = fair_share(texts.iter().map(String::len).collect(), room(running));
    let start = |text: &String| match text.floor_char_boundary(share) {
        end if end < text.len() => format!("{} […]", &text[..end]),
        _ => text.clone(),
    };
    let mut shown = prompts::untrusted(&texts.iter().map(start).collect::<Vec<_>>().join("\n\n"));
    if texts.iter().any(|text| text.len() > share) {
        let whole = running.turn.runtime().redactor.redact(&prompts::untrusted(&texts.join("\n\n")));
        shown += &format!("\n[It was cut to fit. {}]", running.spill(&whole).await);
    }
    CallResult::ok(shown)
}

fn shown_hit(Hit { url, title, content }: Hit) -> String {
    format!("# {}\n{url}\n{}", words::headline(&title.unwrap_or_default(), 200), content.unwrap_or_default().trim())
}

fn shown_page((asked, page): (&Url, anyhow::Result<Page>)) -> String {
    match page {
        Ok(Page { url, text, .. }) if text.trim().is_empty() => {
            format!("# {url}\n[It has no text. It may need its scripts, which are not run.]")
        }
        Ok(Page { url, text, is_cut }) => {
            format!("# {url}\n{text}{}", if is_cut { "\n[The page goes on.]" } else { "" })
        }
        Err(error) => format!("# {asked}\nNot fetched: {error:#}"),
    }
}

/// The most that each text may have. What short ones leave goes to the long ones.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (at, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - at);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}
