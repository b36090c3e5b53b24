//! Keeps from a request what its model has refused. The timeline itself keeps all of it.

use std::sync::Arc;

use mework_models::Content;
use mework_protocol::timeline::{Entry, Item};
use mework_store::record::LeftOut;

use crate::prompts;

pub fn apply(left_out: LeftOut, timeline: &mut [Arc<Entry>]) {
    for entry in timeline {
        let (id, count) = (entry.id, content(&entry.item).map_or(0, |content| content.images.len()));
        let dropped = (0..count).take_while(|at| (id, *at) < left_out.images_before).count();
        if dropped > 0
            && let Some(content) = content_mut(&mut Arc::make_mut(entry).item)
        {
            content.images.drain(..dropped);
            content.text += &prompts::images_left_out(dropped);
        }
        if id < left_out.signatures_before && entry.item.replay().is_some() {
            match &mut Arc::make_mut(entry).item {
                Item::Reasoning { replay, .. } | Item::Reply { replay, .. } => *replay = None,
                Item::ToolCall(call) => call.replay = None,
                _ => {}
            }
        }
    }
}

/// Of each image that is still sent, its entry's id and its position there. The oldest comes first.
pub fn images_sent<'a>(left_out: LeftOut, timeline: impl Iterator<Item = &'a Arc<Entry>>) -> Vec<(u32, usize)> {
    let of_entry = |entry: &Arc<Entry>| {
        let id = entry.id;
        (0..content(&entry.item).map_or(0, |content| content.images.len())).map(move |at| (id, at))
    };
    let mut images: Vec<_> = timeline.flat_map(of_entry).filter(|image| *image >= left_out.images_before).collect();
    images.sort_unstable();
    images
}

fn content(item: &Item) -> Option<&Content> {
    match item {
        Item::User(content) => Some(content),
        Item::ToolCall(call) => Some(&call.result.as_ref()?.content),
        _ => None,
    }
}

fn content_mut(item: &mut Item) -> Option<&mut Content> {
    match item {
        Item::User(content) => Some(content),
        Item::ToolCall(call) => Some(&mut call.result.as_mut()?.content),
        _ => None,
    }
}
