//! A page as Markdown.

use anyhow::{Result, ensure};
use htmd::{HtmlToMarkdown, node::Node};

/// Parsing takes time with the square of the depth, and this many give more text than is kept.
const MAX_TAGS: usize = 60_000;
/// The conversion recurses.
const MAX_DEPTH: usize = 256;
const STACK_BYTES: usize = 32 * 1024 * 1024;
const NOT_TEXT: [&str; 7] = ["script", "style", "noscript", "template", "svg", "iframe", "link"];

/// Returns whether it was cut, too.
pub async fn of(mut html: String) -> Result<(String, bool)> {
    let end = html.match_indices('<').nth(MAX_TAGS).map(|(at, _)| at);
    html.truncate(end.unwrap_or(html.len()));
    let (done, converted) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || done.send(convert(&html)))?;
    Ok((converted.await??, end.is_some()))
}

fn convert(html: &str) -> Result<String> {
    let converter = HtmlToMarkdown::builder().skip_tags(NOT_TEXT.into()).build();
    let tree = converter.html_to_tree(html)?;
    ensure!(is_within(&tree.root(), MAX_DEPTH), "its elements nest over {MAX_DEPTH} deep");
    Ok(converter.convert(&tree)?)
}

fn is_within(node: &Node, depth: usize) -> bool {
    depth > 0 && node.children().iter().all(|child| is_within(&child, depth - 1))
}
