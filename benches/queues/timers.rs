//! Timers beside tokio's `DelayQueue`: insert, cancel in random order, and expiry.
//!
//! Deadlines are whole milliseconds within a minute, which is `DelayQueue`'s own resolution. Its
//! clock is paused and then moved past them all, so nothing sleeps. Both queues have been used
//! before, so neither is timed while it first allocates.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use cotick::{Nanos, QueueKey, SortedEventQueue};
use cotick_benches::{Case, Sample};
use tokio::time::Instant;
use tokio_util::time::{DelayQueue, delay_queue};

use crate::Random;

const MINUTE: Duration = Duration::from_secs(60);

trait Timers: Default {
    type Time: Copy;
    type Key;

    fn deadline(&self, delay: Duration) -> Self::Time;
    fn insert(&mut self, event: u64, deadline: Self::Time) -> Self::Key;
    fn cancel(&mut self, key: &Self::Key) -> Option<u64>;
    fn pass_a_minute(&mut self) -> impl Future<Output = ()>;
    fn next_expired(&mut self) -> Option<u64>;
}

#[derive(Default)]
struct Ours {
    queue: SortedEventQueue<u64, Nanos>,
    now: Nanos,
}

impl Timers for Ours {
    type Time = Nanos;
    type Key = QueueKey;

    fn deadline(&self, delay: Duration) -> Nanos {
        Nanos::new(self.now.as_duration() + delay).expect("it is within centuries")
    }

    fn insert(&mut self, event: u64, deadline: Nanos) -> QueueKey {
        self.queue.enqueue(event, deadline)
    }

    fn cancel(&mut self, key: &QueueKey) -> Option<u64> {
        self.queue.cancel(*key)
    }

    async fn pass_a_minute(&mut self) {
        self.now = self.deadline(MINUTE);
    }

    fn next_expired(&mut self) -> Option<u64> {
        self.queue.min_time().filter(|&first| first <= self.now)?;
        self.queue.dequeue().map(|(_, event)| event)
    }
}

impl Timers for DelayQueue<u64> {
    type Time = Instant;
    type Key = delay_queue::Key;

    fn deadline(&self, delay: Duration) -> Instant {
        Instant::now() + delay
    }

    fn insert(&mut self, event: u64, deadline: Instant) -> Self::Key {
        self.insert_at(event, deadline)
    }

    fn cancel(&mut self, key: &Self::Key) -> Option<u64> {
        self.try_remove(key).map(|timer| timer.into_inner())
    }

    async fn pass_a_minute(&mut self) {
        tokio::time::advance(MINUTE).await;
    }

    fn next_expired(&mut self) -> Option<u64> {
        match self.poll_expired(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(timer) => timer.map(|timer| timer.into_inner()),
            Poll::Pending => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Insert,
    Cancel,
    Expire,
}

/// Inserts `len` timers, cancels them or lets them expire, and gives the time that `phase` took.
async fn cycle<T: Timers>(timers: &mut T, len: u64, phase: Phase, random: &mut Random) -> Duration {
    let deadline = |_| timers.deadline(Duration::from_millis(1 + random.below(59_000)));
    let deadlines: Vec<_> = (0..len).map(deadline).collect();
    let mut keys = Vec::with_capacity(deadlines.len());
    let insert = Sample::of(|| {
        keys.extend(
            (0..)
                .zip(deadlines)
                .map(|(event, at)| timers.insert(event, at)),
        );
        len
    });
    let mut sum = 0;
    if phase == Phase::Cancel {
        random.shuffle(&mut keys);
    } else {
        timers.pass_a_minute().await;
    }
    let remove = Sample::of(|| {
        sum = match phase {
            Phase::Cancel => keys.iter().filter_map(|key| timers.cancel(key)).sum(),
            _ => std::iter::from_fn(|| timers.next_expired()).sum(),
        };
        len
    });
    assert_eq!(sum, len * (len - 1) / 2);
    if phase == Phase::Insert {
        insert
    } else {
        remove
    }
    .elapsed
}

fn sample<T: Timers>(len: u64, phase: Phase) -> Sample {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build();
    // Without its budget, tokio would refuse to give more than 128 timers at a time.
    let cycles = tokio::task::unconstrained(async {
        let (mut timers, mut random) = (T::default(), Random(len));
        cycle(&mut timers, len, phase, &mut random).await;
        let mut sample = Sample {
            elapsed: Duration::ZERO,
            operations: 0,
        };
        while sample.operations < 100_000 {
            sample.elapsed += cycle(&mut timers, len, phase, &mut random).await;
            sample.operations += len;
        }
        sample
    });
    runtime
        .expect("a runtime without I/O starts")
        .block_on(cycles)
}

pub fn cases() -> Vec<Case> {
    let phases = [
        ("insert", Phase::Insert),
        ("cancel", Phase::Cancel),
        ("expire", Phase::Expire),
    ];
    let sizes = [(1_000, "1k"), (100_000, "100k"), (1_000_000, "1M")];
    let cases = sizes.into_iter().flat_map(|(len, size)| {
        phases.map(|(name, phase)| {
            Case::new(format!("timers/{name}/{size}"))
                .with("SortedEventQueue", move || sample::<Ours>(len, phase))
                .with("DelayQueue", move || sample::<DelayQueue<u64>>(len, phase))
        })
    });
    cases.collect()
}
