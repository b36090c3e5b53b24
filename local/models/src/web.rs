//! A provider's own web tools. Each use is a request of its own, so that no conversation holds a block that only one
//! provider understands.

use serde_json::{Value, json};

use crate::{
    Error, ErrorKind, Model, Protocol, Usage, anthropic,
    json::{list, text},
};

const MAX_OUTPUT: u64 = 4_096;
/// Anthropic and OpenAI both charge $10 for a thousand, beside the tokens.
const USD_PER_SEARCH: f64 = 0.01;

pub enum WebUse<'a> {
    Search(&'a str),
    Fetch(&'a [String]),
}

pub struct WebAnswer {
    /// A tool that found nothing says why. The request is paid for either way.
    pub text: Result<String, String>,
    pub usage: Usage,
    /// In US dollars, beside what the tokens cost.
    pub fee: f64,
}

impl Protocol {
    pub fn can_search(self) -> bool {
        self != Self::OpenaiChat
    }

    pub fn can_fetch(self) -> bool {
        self == Self::Anthropic
    }
}

pub fn body(protocol: Protocol, model: &Model, wanted: &WebUse) -> Result<Value, Error> {
    let searching = |query| {
        format!("Search the web for the query below, and report what the results say, with their URLs.\n\n{query}")
    };
    let message = |tool: Value, prompt: String| json!({"model": model.id, "max_tokens": MAX_OUTPUT, "stream": false, "tools": [tool], "messages": [{"role": "user", "content": prompt}]});
    Ok(match (protocol, wanted) {
        (Protocol::Anthropic, WebUse::Search(query)) => {
            message(json!({"type": "web_search_20250305", "name": "web_search", "max_uses": 3}), searching(query))
        }
        (Protocol::Anthropic, WebUse::Fetch(urls)) => {
            let tool = json!({"type": "web_fetch_20250910", "name": "web_fetch", "max_uses": urls.len(), "max_content_tokens": 50_000});
            message(tool, format!("Fetch each of these, and then say only \"done\".\n\n{}", urls.join("\n")))
        }
        (Protocol::OpenaiResponses, WebUse::Search(query)) => {
            json!({"model": model.id, "stream": false, "store": false, "tools": [{"type": "web_search"}], "tool_choice": "required", "input": searching(query)})
        }
        _ => return Err(ErrorKind::Unusable.because("this provider's protocol has no such tool")),
    })
}

pub fn read(protocol: Protocol, wanted: &WebUse, answer: &Value) -> WebAnswer {
    let (counted, mut usage) = (&answer["usage"], Usage::default());
    let (mut said, mut sources, mut pages, mut faults) = (String::new(), Vec::new(), Vec::new(), Vec::new());
    let source = |found: &Value| format!("- {}: {}", text(&found["title"]), text(&found["url"]));
    if protocol == Protocol::Anthropic {
        anthropic::count(&mut usage, counted);
        for block in list(&answer["content"]) {
            let content = &block["content"];
            said += text(&block["text"]);
            sources.extend(list(content).iter().map(source));
            faults.extend(content["error_code"].as_str());
            if content["type"] == "web_fetch_result" {
                let document = &content["content"]["source"];
                let body = if document["type"] == "text" { text(&document["data"]) } else { "(It is not text.)" };
                pages.push(format!("# {}\n{body}", text(&content["url"])));
            }
        }
    } else {
        usage =
            Usage::from_totals(&counted["input_tokens"], &counted["input_tokens_details"], &counted["output_tokens"]);
        for part in list(&answer["output"])
            .iter()
            .flat_map(|item| list(&item["content"]))
            .filter(|part| part["type"] == "output_text")
        {
            said += text(&part["text"]);
            sources.extend(list(&part["annotations"]).iter().filter(|note| note["type"] == "url_citation").map(source));
        }
    }
    sources.dedup();
    let failures = faults.iter().map(|fault| format!("(One failed: {fault}.)"));
    let text = match wanted {
        WebUse::Search(_) if !sources.is_empty() => Ok(format!("{}\n\nSources:\n{}", said.trim(), sources.join("\n"))),
        WebUse::Fetch(_) if !pages.is_empty() => Ok(pages.into_iter().chain(failures).collect::<Vec<_>>().join("\n\n")),
        _ if faults.is_empty() => Err("the provider's tool found nothing".into()),
        _ => Err(format!("the provider's tool failed: {}", faults.join(", "))),
    };
    let searches = match protocol {
        Protocol::Anthropic => counted["server_tool_use"]["web_search_requests"].as_u64().unwrap_or(0),
        _ => list(&answer["output"]).iter().filter(|item| is_a_search(item)).count() as u64,
    };
    WebAnswer { text, usage, fee: searches as f64 * USD_PER_SEARCH }
}

/// Opening a page that was found is free.
fn is_a_search(item: &Value) -> bool {
    item["type"] == "web_search_call" && matches!(text(&item["action"]["type"]), "" | "search")
}
