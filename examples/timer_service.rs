//! A timer service on tokio: threads and tasks schedule and cancel timers, and several consumers fire them.
//!
//! ```text
//! cargo run --release --example timer_service -- --timers 100000 --consumers 3
//! ```
//!
//! It fails if any timer fires early, twice or not at all. Lateness includes tokio's 1 ms timer.

mod common;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::{Duration, Instant};

use cotick::{ConcurrentEventQueue, ConcurrentKey, Nanos, Waiter};

use common::{Arguments, Fallible, Summary};

const USAGE: &str = "timer_service [--timers N] [--consumers N] [--json]";

/// Two threads and two tasks schedule timers.
const CLIENTS: u32 = 4;
/// How many a client schedules before it pauses.
const BURST: usize = 100;
const PAUSE: Duration = Duration::from_millis(1);

/// Timers with `Instant` deadlines, which the queue holds as time since the start.
struct Timers<E> {
    queue: ConcurrentEventQueue<E, Nanos>,
    start: Instant,
    closed: AtomicBool,
}

impl<E: Send + 'static> Timers<E> {
    fn new() -> Self {
        Self {
            queue: ConcurrentEventQueue::new(),
            start: Instant::now(),
            closed: AtomicBool::new(false),
        }
    }

    fn time(&self, instant: Instant) -> Nanos {
        let since = instant.saturating_duration_since(self.start);
        Nanos::new(since).unwrap_or(Nanos::from_nanos(u64::MAX))
    }

    fn schedule(&self, event: E, deadline: Instant) -> ConcurrentKey {
        self.queue.enqueue(event, self.time(deadline))
    }

    /// Promises that no more timers will be scheduled.
    fn close(&self) {
        self.closed.store(true, Release);
        self.queue.wake();
    }

    /// The next timer, once it is due, or `None` if the service is closed and has none left.
    async fn next(&self, waiter: &mut Waiter<'_, E, Nanos>) -> Option<E> {
        loop {
            // Read first, so that the queue then has every timer that there will be.
            let closed = self.closed.load(Acquire);
            if let Some((_, event)) = self.queue.dequeue_due(self.time(Instant::now())) {
                return Some(event);
            }
            match self.queue.min_time() {
                // Until that one is due, or an earlier one is scheduled.
                Some(next) => {
                    let due = self.start + next.as_duration();
                    _ = tokio::time::timeout_at(due.into(), waiter.wait_async(..next)).await;
                }
                None if closed => return None,
                None => _ = waiter.wait_async(..).await,
            }
        }
    }
}

struct Timer {
    id: u32,
    deadline: Instant,
}

/// Schedules timers up to 50 ms ahead, and tries to cancel every other one. Gives those that it did.
fn schedule_burst(timers: &Timers<Timer>, ids: &[u32]) -> Vec<u32> {
    let keys = Vec::from_iter(ids.iter().map(|&id| {
        let delay = Duration::from_micros(u64::from(id) * 7919 % 50_000);
        let deadline = Instant::now() + delay;
        timers.schedule(Timer { id, deadline }, deadline)
    }));
    let cancelled = keys
        .iter()
        .step_by(2)
        .filter_map(|&key| timers.queue.cancel(key));
    cancelled.map(|timer| timer.id).collect()
}

fn client_thread(timers: &Timers<Timer>, ids: &[u32]) -> Vec<u32> {
    let mut cancelled = Vec::new();
    for burst in ids.chunks(BURST) {
        cancelled.extend(schedule_burst(timers, burst));
        thread::sleep(PAUSE);
    }
    cancelled
}

async fn client_task(timers: Arc<Timers<Timer>>, ids: Vec<u32>) -> Vec<u32> {
    let mut cancelled = Vec::new();
    for burst in ids.chunks(BURST) {
        cancelled.extend(schedule_burst(&timers, burst));
        tokio::time::sleep(PAUSE).await;
    }
    cancelled
}

/// Gives each timer that it fired, and how late that was, or `None` if it was early.
async fn consumer(timers: Arc<Timers<Timer>>) -> Vec<(u32, Option<Duration>)> {
    let (mut waiter, mut fired) = (timers.queue.waiter(), Vec::new());
    while let Some(Timer { id, deadline }) = timers.next(&mut waiter).await {
        fired.push((id, Instant::now().checked_duration_since(deadline)));
        // A backlog of due timers must not keep other tasks off this thread.
        tokio::task::coop::consume_budget().await;
    }
    fired
}

async fn serve(count: u32, consumers: u16) -> Fallible<Summary> {
    let timers = Arc::new(Timers::new());
    let consumers = Vec::from_iter((0..consumers).map(|_| tokio::spawn(consumer(timers.clone()))));
    let clients = Vec::from_iter((0..CLIENTS).map(|client| {
        let ids = Vec::from_iter((client..count).step_by(CLIENTS as usize));
        let timers = timers.clone();
        match client % 2 {
            0 => tokio::task::spawn_blocking(move || client_thread(&timers, &ids)),
            _ => tokio::spawn(client_task(timers, ids)),
        }
    }));

    let (mut cancelled, mut fired) = (Vec::new(), Vec::new());
    for client in clients {
        cancelled.extend(client.await?);
    }
    timers.close();
    for consumer in consumers {
        fired.extend(consumer.await?);
    }

    let mut ids = Vec::from_iter(fired.iter().map(|&(id, _)| id).chain(cancelled));
    ids.sort_unstable();
    if !ids.into_iter().eq(0..count) {
        return Err("a timer was lost, or came out twice".into());
    }
    let lateness: Option<Vec<_>> = fired.iter().map(|&(_, late)| late).collect();
    let mut lateness = lateness.ok_or("a timer fired early")?;
    lateness.sort_unstable();
    let micros =
        |percent| (lateness.get(lateness.len() * percent / 100)).map_or(0, Duration::as_micros);
    Ok(Summary::default()
        .with("fired", fired.len())
        .with("cancelled", count as usize - fired.len())
        .with("late_p50_us", micros(50))
        .with("late_p99_us", micros(99)))
}

fn start(arguments: &mut Arguments) -> Fallible<Summary> {
    let count = arguments.take("timers")?.unwrap_or(100_000);
    let consumers = arguments.take("consumers")?.unwrap_or(3);
    if count > 10_000_000 {
        return Err("--timers must be at most 10000000".into());
    } else if consumers == 0 {
        return Err("--consumers must be at least 1".into());
    }
    arguments.finish()?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_time()
        .build()?;
    runtime.block_on(serve(count, consumers))
}

fn main() -> ExitCode {
    common::summarize(USAGE, start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(line: &str) -> Fallible<serde_json::Value> {
        let summary = start(&mut Arguments::parse(USAGE, line.split(' '))?)?;
        Ok(serde_json::from_str(&summary.render(true))?)
    }

    #[test]
    fn no_timer_is_early_or_lost() {
        let summary = run("--timers 12000 --consumers 4").unwrap();
        assert!(summary["fired"].as_u64() >= Some(6000), "{summary}");
        assert_eq!(run("--timers 0").unwrap()["fired"], 0);
    }

    #[test]
    fn bad_options_are_named() {
        for line in ["--timers 99999999", "--timers -1", "--consumers 0"] {
            let error = run(line).unwrap_err().to_string();
            assert!(
                error.starts_with(line.split(' ').next().unwrap()),
                "{error}"
            );
        }
    }
}
