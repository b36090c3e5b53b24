//! Reads and searches that follow one another, as one line.

use mework_protocol::{timeline::CallEntry, words};

use super::call;
use crate::text::{
    line::Line,
    style::{BOLD, DIM, GOOD, PLAIN},
};

#[derive(Default)]
pub struct Reads {
    /// Each verb with what it was done to, in the order of their first use.
    done: Vec<(String, Vec<String>)>,
}

impl Reads {
    pub fn add(&mut self, call: &CallEntry) {
        let verb = call::verb(call);
        match self.done.iter_mut().find(|(known, _)| known == verb) {
            Some((_, subjects)) if subjects.contains(&call.summary) => {}
            Some((_, subjects)) => subjects.push(call.summary.clone()),
            None => self.done.push((verb.into(), vec![call.summary.clone()])),
        }
    }

    /// It names as many as fit, and counts the rest.
    pub fn line(&self, width: usize) -> Option<Line> {
        let most = self.done.iter().map(|(_, subjects)| subjects.len()).max()?;
        let mut lines = (1..=most.min(width)).rev().map(|named| self.naming(named));
        Some(lines.find(|line| line.width() <= width).unwrap_or_else(|| self.naming(0).cut(width)))
    }

    fn naming(&self, count: usize) -> Line {
        let mut line = Line::of("✓ ", GOOD);
        for (at, (verb, subjects)) in self.done.iter().enumerate() {
            if at > 0 {
                line.push(" · ", DIM);
            }
            line.push(verb, BOLD);
            line.push(" ", PLAIN);
            let (named, others) = subjects.split_at(count.min(subjects.len()));
            line.push(&words::list(named), PLAIN);
            let noun = match verb.as_str() {
                "Read" => "file",
                "Listed" => "folder",
                _ => "time",
            };
            match (named.len(), others.len()) {
                (_, 0) => {}
                (0, all) => line.push(&words::count(all as u64, noun), PLAIN),
                (_, more) => line.push(&format!(" and {more} more"), DIM),
            }
        }
        line
    }
}
