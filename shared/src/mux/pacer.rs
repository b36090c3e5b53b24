//! Chooses how much credit a receiver hands out.
//!
//! Too little leaves a fast link idle; too much queues in front of keystrokes on a slow one. While bulk data arrives
//! one ping is kept in flight. The bytes that arrive during it give the link's rate, and the window is what that rate
//! delivers in one unloaded round trip plus the queue that we tolerate.

use std::{collections::HashSet, time::Duration};

use tokio::time::Instant;

use super::frame::{MAX_PAYLOAD, StreamId};

/// Every stream starts with this much credit, so a tool call of ordinary size never waits for more.
pub const INITIAL_WINDOW: usize = 128 * 1024;
pub const MAX_WINDOW: usize = 16 * 1024 * 1024;
/// Room for two full parts and their surcharge. With only one in flight, the rate could never be seen to grow.
const MIN_WINDOW: usize = 2 * MAX_PAYLOAD + 1024;
const BULK_PART: usize = 4 * 1024;
const SHORTEST_QUEUE: Duration = Duration::from_millis(10);
/// The link may be another by then, as when a laptop has moved out of range.
const FORGET_AFTER: Duration = Duration::from_secs(1);

pub struct Pacer {
    window: usize,
    /// From the measurement before, and when that ended.
    earlier_estimate: (usize, Instant),
    fastest: Duration,
    pings: u32,
    sample: Option<Sample>,
}

struct Sample {
    number: u32,
    sent: Instant,
    bytes: usize,
    streams: HashSet<StreamId>,
}

impl Pacer {
    pub fn new() -> Self {
        Self {
            window: INITIAL_WINDOW,
            earlier_estimate: (0, Instant::now()),
            fastest: Duration::MAX,
            pings: 0,
            sample: None,
        }
    }

    pub fn window(&self) -> usize {
        self.window
    }

    /// Starts a measurement, and returns the number to ping with.
    pub fn ping(&mut self) -> u32 {
        self.pings = self.pings.wrapping_add(1);
        self.sample = Some(Sample { number: self.pings, sent: Instant::now(), bytes: 0, streams: HashSet::new() });
        self.pings
    }

    /// Counts a received part. Returns a number to ping with if a measurement should start.
    pub fn received(&mut self, stream: StreamId, bytes: usize) -> Option<u32> {
        if bytes < BULK_PART {
            return None;
        }
        if self.sample.is_none() && self.earlier_estimate.1.elapsed() > FORGET_AFTER {
            (self.window, self.earlier_estimate.0) = (INITIAL_WINDOW, 0);
        }
        let ping = self.sample.is_none().then(|| self.ping());
        let sample = self.sample.as_mut()?;
        sample.bytes = sample.bytes.saturating_add(bytes);
        sample.streams.insert(stream);
        ping
    }

    pub fn pong(&mut self, number: u32) {
        let Some(sample) = self.sample.take_if(|sample| sample.number == number) else { return };
        let round_trip = sample.sent.elapsed().max(Duration::from_micros(1));
        if sample.streams.is_empty() {
            // Nothing of ours was in its way, so a longer trip means a longer path, as when a VPN has come up.
            self.fastest = round_trip;
            return;
        }
        self.fastest = self.fastest.min(round_trip);
        let per_stream = sample.bytes / sample.streams.len();
        let tolerated_queue = self.fastest.mul_f64(0.75).max(SHORTEST_QUEUE);
        let mut window = (per_stream as f64 * (self.fastest + tolerated_queue).div_duration_f64(round_trip)) as usize;
        // The rate lags the window by a round trip, so grow ahead of it while nothing queues.
        if round_trip - self.fastest < tolerated_queue / 4 && per_stream >= self.window / 2 {
            window = window.max(self.window * 2);
        }
        // One slow ping may be a stall, such as an SSH rekey. It takes two to mean a queue.
        let (earlier, _) = std::mem::replace(&mut self.earlier_estimate, (window, Instant::now()));
        self.window = window.max(earlier).clamp(MIN_WINDOW, MAX_WINDOW);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The window after some round trips over a link of `rate` bytes a second with 50 ms of latency.
    async fn settled_window(rate: f64) -> usize {
        let latency = Duration::from_millis(50);
        let mut pacer = Pacer::new();
        let over_an_earlier_path = pacer.ping();
        pacer.pong(over_an_earlier_path);
        let first = pacer.ping();
        tokio::time::advance(latency).await;
        pacer.pong(first);
        for _ in 0..10 {
            let number = pacer.received(1, pacer.window()).unwrap();
            tokio::time::advance(latency.max(Duration::from_secs_f64(pacer.window() as f64 / rate))).await;
            pacer.pong(number);
        }
        pacer.window()
    }

    #[tokio::test(start_paused = true)]
    async fn a_fast_link_fills() {
        assert_eq!(settled_window(1e9).await, MAX_WINDOW);
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_link_queues_less_than_a_round_trip() {
        let in_one_round_trip = 62_500;
        let window = settled_window(1.25e6).await;
        assert!((in_one_round_trip..2 * in_one_round_trip).contains(&window), "{window}");
    }
}
