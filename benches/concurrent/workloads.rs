//! Workloads with several threads. Each checks that every event came out once.

use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use cotick_benches::Sample;

use crate::peers::Shared;

pub const EVENTS: u64 = 200_000;

#[derive(Clone, Copy)]
pub enum Times {
    Sixteen,
    /// All different, in no order.
    Distinct,
    /// All different, and rising within each thread.
    Ascending,
}

impl Times {
    pub fn of(self, event: u64) -> u64 {
        // Each step can be undone, so different events get different numbers.
        let mixed = event.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        match self {
            Self::Sixteen => mixed >> 60,
            Self::Distinct => mixed,
            Self::Ascending => event,
        }
    }

    /// One of `threads` equal shares of `events` events, with their times.
    pub fn share(self, events: u64, thread: u64, threads: u64) -> impl Iterator<Item = (u64, u64)> {
        let events = (0..events / threads).map(move |nth| nth * threads + thread);
        events.map(move |event| (self.of(event), event))
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sixteen => "16-times",
            Self::Distinct => "distinct",
            Self::Ascending => "ascending",
        })
    }
}

#[derive(Clone, Copy)]
pub enum Calls {
    /// `enqueue` and `dequeue`.
    Single,
    /// Buffered enqueues, and `dequeue_all`.
    Bulk,
}

impl Calls {
    fn fill(self, queue: &impl Shared, events: impl Iterator<Item = (u64, u64)>) {
        match self {
            Self::Single => queue.fill(events),
            Self::Bulk => queue.fill_buffered(events),
        }
    }

    /// Takes some events, and gives their time, count and sum.
    fn take(self, queue: &impl Shared, batch: &mut Vec<u64>) -> Option<(u64, u64, u64)> {
        match self {
            Self::Single => queue.dequeue().map(|(time, event)| (time, 1, event)),
            Self::Bulk => {
                let time = queue.dequeue_all(batch)?;
                Some((time, batch.len() as u64, batch.iter().sum()))
            }
        }
    }
}

/// Runs `work` on threads that start together. Gives the results, and the time from the first
/// start to the last finish.
pub fn together<R: Send>(threads: u64, work: impl Fn(u64) -> R + Sync) -> (Vec<R>, Duration) {
    let barrier = Barrier::new(threads as usize);
    let timed = |thread| {
        // glibc merges freed small blocks at the next large request. Without this one, a contender would
        // pay for those of the last, which can double its time.
        black_box(Vec::<u8>::with_capacity(4096));
        barrier.wait();
        (Instant::now(), work(thread), Instant::now())
    };
    let ran: Vec<_> = thread::scope(|scope| {
        let handles: Vec<_> = (0..threads)
            .map(|n| scope.spawn(move || timed(n)))
            .collect();
        handles
            .into_iter()
            .map(|handle| handle.join().unwrap())
            .collect()
    });
    let start = ran.iter().map(|run| run.0).min().unwrap();
    let end = ran.iter().map(|run| run.2).max().unwrap();
    (ran.into_iter().map(|run| run.1).collect(), end - start)
}

pub fn per_event(elapsed: Duration, sum: u64) -> Sample {
    assert_eq!(sum, (0..EVENTS).sum::<u64>(), "events were lost or doubled");
    Sample {
        elapsed,
        operations: EVENTS,
    }
}

/// Two threads enqueue, and then one drains.
pub fn fill_then_drain<Q: Shared>(calls: Calls, times: Times) -> Sample {
    let queue = Q::default();
    let (_, filling) = together(2, |thread| {
        calls.fill(&queue, times.share(EVENTS, thread, 2))
    });
    let (mut batch, mut sum, mut last) = (Vec::new(), 0, None);
    let start = Instant::now();
    while let Some((time, _, some)) = calls.take(&queue, &mut batch) {
        assert!(last.replace(time) <= Some(time));
        sum += some;
    }
    per_event(filling + start.elapsed(), sum)
}

/// Half of the threads call `produce` with their share, while the others call `consume` until it
/// has given the count and sum of all the events.
fn at_once<S: Default + Send>(
    threads: u64,
    produce: impl Fn(&mut S, u64, u64) + Sync,
    consume: impl Fn(&mut S) -> Option<(u64, u64)> + Sync,
) -> (Vec<S>, Sample) {
    let producers = threads / 2;
    let consumed = AtomicU64::new(0);
    let (results, elapsed) = together(threads, |thread| {
        let (mut state, mut total) = (S::default(), 0);
        if thread < producers {
            produce(&mut state, thread, producers);
            return (state, total);
        }
        loop {
            let mut count = 0;
            while let Some((events, sum)) = consume(&mut state) {
                (count, total) = (count + events, total + sum);
            }
            if consumed.fetch_add(count, Relaxed) + count >= EVENTS {
                return (state, total);
            }
            thread::yield_now();
        }
    });
    let (states, sums): (_, Vec<u64>) = results.into_iter().unzip();
    (states, per_event(elapsed, sums.iter().sum()))
}

/// Producers and consumers at once.
pub fn stream<Q: Shared>(calls: Calls, times: Times, threads: u64) -> Sample {
    let queue = Q::default();
    let produce = |_: &mut _, thread, of| calls.fill(&queue, times.share(EVENTS, thread, of));
    let consume = |batch: &mut _| (calls.take(&queue, batch)).map(|(_, count, sum)| (count, sum));
    at_once(threads, produce, consume).1
}

/// The same by single calls, each timed: the time within which `share` of them end, clock included.
pub fn tail<Q: Shared>(times: Times, threads: u64, share: f64) -> Sample {
    fn timed<R>(calls: &mut Vec<Duration>, call: impl FnOnce() -> Option<R>) -> Option<R> {
        let start = Instant::now();
        call().inspect(|_| calls.push(start.elapsed()))
    }
    let queue = Q::default();
    let produce = |calls: &mut _, thread, of| {
        for (time, event) in times.share(EVENTS, thread, of) {
            timed(calls, || {
                queue.enqueue(event, time);
                Some(())
            });
        }
    };
    let consume = |calls: &mut _| timed(calls, || queue.dequeue()).map(|(_, event)| (1, event));
    let mut calls = at_once(threads, produce, consume).0.concat();
    let rank = (calls.len() as f64 * share) as usize;
    Sample {
        elapsed: *calls.select_nth_unstable(rank).1,
        operations: 1,
    }
}

/// Every thread dequeues an event and enqueues it later. The pending events turn over at least once.
pub fn hold<Q: Shared>(times: Times, pending: u64, threads: u64) -> Sample {
    let delay = |nth| 1 + times.of(nth) % (1 << 32);
    let operations = EVENTS.max(pending);
    let queue = Q::default();
    queue.fill((0..pending).map(|event| (delay(event), event)));
    let (_, elapsed) = together(threads, |thread| {
        for (_, nth) in times.share(operations, thread, threads) {
            let (time, event) = queue.dequeue().expect("most events are pending");
            queue.enqueue(event, time + delay(pending + nth));
        }
    });
    let left = std::iter::from_fn(|| queue.dequeue()).map(|(_, event)| event);
    assert_eq!(left.sum::<u64>(), (0..pending).sum::<u64>());
    Sample {
        elapsed,
        operations,
    }
}

/// The longest single call while one thread enqueues a million events and then dequeues them. Each
/// call counts with the least of its times in two passes, which leaves out the system's interruptions.
pub fn longest_call<Q: Shared>(times: Times) -> Sample {
    const BACKLOG: u64 = 1_000_000;
    let mut least = vec![Duration::MAX; 2 * BACKLOG as usize];
    for _ in 0..2 {
        let (queue, mut start) = (Q::default(), Instant::now());
        for (nth, least) in (0..).zip(&mut least) {
            if nth < BACKLOG {
                queue.enqueue(nth, times.of(nth));
            } else {
                queue.dequeue().expect("an event is pending");
            }
            let end = Instant::now();
            *least = (end - std::mem::replace(&mut start, end)).min(*least);
        }
    }
    Sample {
        elapsed: least.into_iter().max().unwrap(),
        operations: 1,
    }
}
