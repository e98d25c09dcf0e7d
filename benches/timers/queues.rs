//! Timers in a bare queue.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use cotick::{Nanos, QueueKey, SortedEventQueue};
use cotick_benches::random::Random;
use tokio::runtime::{Builder, Runtime};
use tokio::time::Instant;
use tokio_util::time::{DelayQueue, delay_queue};

use crate::{MINUTE, Timers};

#[derive(Default)]
pub struct Sorted {
    queue: SortedEventQueue<u64, Nanos>,
    now: Nanos,
    deadlines: Vec<Nanos>,
    keys: Vec<QueueKey>,
}

impl Sorted {
    fn after(&self, millis: u64) -> Nanos {
        Nanos::from_nanos(self.now.as_nanos() + millis * 1_000_000)
    }
}

impl Timers for Sorted {
    const NAME: &str = "SortedEventQueue";

    fn new() -> Self {
        Self::default()
    }

    fn plan(&mut self, delays: Vec<u64>) {
        self.deadlines = delays.into_iter().map(|delay| self.after(delay)).collect();
        self.keys.clear();
    }

    fn insert(&mut self) {
        let insert = |(event, &deadline)| self.queue.enqueue(event, deadline);
        self.keys.extend((0..).zip(&self.deadlines).map(insert));
    }

    fn shuffle(&mut self, random: &mut Random) {
        random.shuffle(&mut self.keys);
    }

    fn cancel(&mut self) -> u64 {
        let keys = self.keys.iter();
        keys.filter_map(|&key| self.queue.cancel(key)).sum()
    }

    fn expire(&mut self) -> u64 {
        self.now = self.after(MINUTE);
        let next = || {
            self.queue.min_time().filter(|&first| first <= self.now)?;
            self.queue.dequeue().map(|(_, event)| event)
        };
        std::iter::from_fn(next).sum()
    }
}

pub struct Tokio {
    queue: DelayQueue<u64>,
    runtime: Runtime,
    deadlines: Vec<Instant>,
    keys: Vec<delay_queue::Key>,
}

impl Timers for Tokio {
    const NAME: &str = "DelayQueue";

    fn new() -> Self {
        let mut runtime = Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build();
        let runtime = runtime.expect("a runtime without I/O starts");
        Self {
            queue: runtime.block_on(async { DelayQueue::new() }),
            runtime,
            deadlines: Vec::new(),
            keys: Vec::new(),
        }
    }

    fn plan(&mut self, delays: Vec<u64>) {
        let now = self.runtime.block_on(async { Instant::now() });
        let deadline = |delay| now + Duration::from_millis(delay);
        self.deadlines = delays.into_iter().map(deadline).collect();
        self.keys.clear();
    }

    fn insert(&mut self) {
        let _clock = self.runtime.enter();
        let insert = |(event, &deadline)| self.queue.insert_at(event, deadline);
        self.keys.extend((0..).zip(&self.deadlines).map(insert));
    }

    fn shuffle(&mut self, random: &mut Random) {
        random.shuffle(&mut self.keys);
    }

    fn cancel(&mut self) -> u64 {
        let _clock = self.runtime.enter();
        let keys = self.keys.iter();
        keys.map(|key| self.queue.remove(key).into_inner()).sum()
    }

    fn expire(&mut self) -> u64 {
        // Unconstrained, or tokio's budget would give no more than 128 timers at a time.
        self.runtime.block_on(tokio::task::unconstrained(async {
            tokio::time::advance(Duration::from_millis(MINUTE)).await;
            let (mut cx, mut sum) = (Context::from_waker(Waker::noop()), 0);
            while let Poll::Ready(Some(timer)) = self.queue.poll_expired(&mut cx) {
                sum += timer.into_inner();
            }
            sum
        }))
    }
}
