//! Patterns that make some queues quadratic, each at two sizes.
//!
//! Figures are for each event, so ten times the size in thirty times the time would show as 3x.

use cotick::{QueueKey, SortedEventQueue};
use cotick_benches::random::Random;
use cotick_benches::{Case, Sample};

type Queue = SortedEventQueue<u64>;

/// Enqueues about `n` events in all, and gives how many it took out again.
type Pattern = fn(&mut Queue, u64) -> u64;

const FAR: u64 = 1 << 40;

fn fill(queue: &mut Queue, n: u64, mut time: impl FnMut(u64) -> u64) -> Vec<QueueKey> {
    (0..n)
        .map(|event| queue.enqueue(event, time(event)))
        .collect()
}

fn scatter(queue: &mut Queue, n: u64) -> Vec<QueueKey> {
    let mut random = Random(n);
    fill(queue, n, |_| FAR + random.below(n * 16))
}

fn dequeue(queue: &mut Queue, count: u64) -> u64 {
    (0..count).map_while(|_| queue.dequeue()).count() as u64
}

fn only_fill(queue: &mut Queue, n: u64, time: impl FnMut(u64) -> u64) -> u64 {
    fill(queue, n, time);
    0
}

/// Over a backlog, again and again: dequeues one of it, then enqueues and dequeues earlier events.
fn bursts(queue: &mut Queue, n: u64, burst: u64) -> u64 {
    let mut random = Random(1);
    scatter(queue, n / 2);
    let round = |_| {
        let first = dequeue(queue, 1);
        fill(queue, burst, |_| random.below(FAR));
        first + dequeue(queue, burst)
    };
    (0..n / 2 / burst).map(round).sum()
}

fn cancel(queue: &mut Queue, n: u64, order: fn(&mut [QueueKey])) -> u64 {
    let mut keys = fill(queue, n, |event| event / 2);
    order(&mut keys);
    keys.into_iter().filter_map(|key| queue.cancel(key)).count() as u64
}

/// Enqueues half the events at once and half between look-ups at random times.
fn search(queue: &mut Queue, n: u64, look: fn(&mut Queue, u64) -> usize) -> u64 {
    let mut random = Random(1);
    scatter(queue, n / 2);
    let round = |event| {
        queue.enqueue(event, FAR + random.below(n * 8));
        look(queue, FAR + random.below(n * 8)) as u64
    };
    (0..n / 2).map(round).sum()
}

const PATTERNS: [(&str, Pattern); 16] = [
    ("ascending", |queue, n| only_fill(queue, n, |event| event)),
    ("descending", |queue, n| {
        only_fill(queue, n, |event| n - event)
    }),
    ("equal", |queue, n| only_fill(queue, n, |_| 7)),
    ("scattered", |queue, n| {
        only_fill(queue, n, |event| Random(event).draw())
    }),
    ("before-last-taken", |queue, n| {
        let round = |round| {
            fill(queue, 2, |event| FAR - round * 4 + event);
            dequeue(queue, 1)
        };
        (0..n / 2).map(round).sum()
    }),
    ("bursts-of-1", |queue, n| bursts(queue, n, 1)),
    ("bursts-of-100", |queue, n| bursts(queue, n, 100)),
    ("bursts-of-a-tenth", |queue, n| bursts(queue, n, n / 10)),
    ("cancel-forwards", |queue, n| cancel(queue, n, |_| ())),
    ("cancel-backwards", |queue, n| {
        cancel(queue, n, <[_]>::reverse)
    }),
    ("cancel-shuffled", |queue, n| {
        cancel(queue, n, |keys| Random(1).shuffle(keys))
    }),
    ("dequeue_all_at", |queue, n| {
        search(queue, n, |queue, time| queue.dequeue_all_at(time).len())
    }),
    ("dequeue_all_at-near-the-front", |queue, n| {
        fill(queue, n, |event| event * 1_000);
        let block = |start: u64| {
            let first = dequeue(queue, 1);
            let rest = (start + 1..start + n / 10).rev();
            first
                + rest
                    .map(|event| queue.dequeue_all_at(event * 1_000).len() as u64)
                    .sum::<u64>()
        };
        (0..n).step_by(n as usize / 10).map(block).sum()
    }),
    ("next_time_after", |queue, n| {
        search(queue, n, |queue, time| {
            assert!(queue.next_time_after(time).is_none_or(|next| next > time));
            0
        })
    }),
    ("next_time_after-cancelled", |queue, n| {
        let keys = fill(queue, n, |event| event);
        let cancelled = keys[1..n as usize / 2]
            .iter()
            .filter_map(|&key| queue.cancel(key))
            .count();
        (0..n).for_each(|_| assert_eq!(queue.next_time_after(0), Some(n / 2)));
        cancelled as u64
    }),
    ("next_time_after-equal", |queue, n| {
        for event in 0..n {
            queue.enqueue(event, FAR + event % 3);
            assert_eq!(queue.next_time_after(0), Some(FAR));
            assert_eq!(queue.next_time_after(FAR), (event > 0).then_some(FAR + 1));
        }
        0
    }),
];

/// Runs a pattern and then drains the queue, checking that all comes out, in order.
fn sample(pattern: Pattern, n: u64) -> Sample {
    let mut queue = Queue::new();
    Sample::of(|| {
        let (mut taken, mut now) = (pattern(&mut queue, n), 0);
        while let Some((time, _)) = queue.dequeue() {
            assert!(time >= now);
            (taken, now) = (taken + 1, time);
        }
        assert_eq!(taken, n);
        n
    })
}

pub fn cases() -> Vec<Case> {
    let case = |(name, pattern)| {
        Case::new(format!("scaling/{name}"))
            .with("50,000 events", move || sample(pattern, 50_000))
            .with("500,000 events", move || sample(pattern, 500_000))
    };
    PATTERNS.map(case).into()
}
