//! Each public operation on a small and a large queue, beside the peer that can do them all.
//!
//! A queue is filled with random times, about four events to each, and then the operation is timed,
//! with whatever sorting it causes. Figures are for each call, or for each event where a call
//! handles many.

use std::hint::black_box;
use std::iter;

use cotick_benches::random::Random;
use cotick_benches::serial::Heap;
use cotick_benches::{Case, Referee, Sample};

use crate::digest;
use crate::peers::{Concurrent, Cotick, Queue, Searchable, Tree};

/// A full queue, its keys in random order, and as many random times.
struct Filled<Q: Queue> {
    queue: Q,
    keys: Vec<Q::Key>,
    times: Vec<u64>,
}

impl<Q: Queue> Filled<Q> {
    fn new(len: u64, random: &mut Random) -> Self {
        let mut queue = Q::default();
        let mut time = || random.below(len / 4) * 1_000;
        let mut keys: Vec<_> = (0..len).map(|event| queue.enqueue(event, time())).collect();
        let times = (0..len).map(|_| time()).collect();
        random.shuffle(&mut keys);
        Self { queue, keys, times }
    }
}

/// The number of results and their digest.
pub type Outcome = (u64, u64);

/// An operation's name, and how to run it.
type Operation<Q> = (&'static str, fn(&mut Filled<Q>) -> Outcome);

pub fn outcome(results: impl IntoIterator<Item = u64>) -> Outcome {
    results.into_iter().fold((0, 0), |(count, so_far), result| {
        (count + 1, digest(so_far, result))
    })
}

fn basic<Q: Queue>() -> [Operation<Q>; 2] {
    [
        ("enqueue", |Filled { times, .. }| {
            let mut queue = Q::default();
            times.iter().for_each(|&time| _ = queue.enqueue(time, time));
            black_box(&mut queue);
            (times.len() as u64, 0)
        }),
        ("dequeue", |Filled { queue, .. }| {
            outcome(iter::from_fn(|| queue.dequeue()).map(|pair| pair.1))
        }),
    ]
}

/// Sixteen events from all over a queue of this length.
fn some_events(len: usize) -> impl Iterator<Item = u64> {
    (0..len as u64).step_by(len / 16)
}

fn searches<Q: Searchable>() -> [Operation<Q>; 11] {
    [
        ("dequeue_all", |Filled { queue, .. }| {
            outcome(iter::from_fn(|| queue.dequeue_all()).flat_map(|all| all.1))
        }),
        ("dequeue_through", |Filled { queue, times, .. }| {
            let steps = (0..=times.len() as u64 / 16).map(|step| step * 4_000);
            outcome(
                steps
                    .flat_map(|time| queue.dequeue_through(time))
                    .map(|pair| pair.1),
            )
        }),
        ("dequeue_all_at", |Filled { queue, times, .. }| {
            outcome(
                times
                    .iter()
                    .map(|&time| outcome(queue.dequeue_all_at(time)).1),
            )
        }),
        ("min_time", |Filled { queue, times, .. }| {
            outcome(times.iter().filter_map(|_| black_box(&*queue).min_time()))
        }),
        ("next_time_after", |Filled { queue, times, .. }| {
            outcome(
                times
                    .iter()
                    .map(|&time| queue.next_time_after(time).unwrap_or(0)),
            )
        }),
        ("time_of", |Filled { queue, times, .. }| {
            outcome(some_events(times.len()).filter_map(|event| queue.time_of(event)))
        }),
        ("remove", |Filled { queue, times, .. }| {
            outcome(some_events(times.len()).filter_map(|event| queue.remove(event)))
        }),
        ("cancel", |Filled { queue, keys, .. }| {
            outcome(keys.iter().filter_map(|&key| queue.cancel(key)))
        }),
        ("reschedule", |Filled { queue, keys, times }| {
            let moved =
                iter::zip(keys, times).filter_map(|(key, time)| queue.reschedule(*key, *time));
            (moved.count() as u64, queue.min_time().unwrap_or(0))
        }),
        ("iter", |Filled { queue, .. }| {
            outcome(queue.iter().map(|pair| pair.1))
        }),
        ("clear", |Filled { queue, times, .. }| {
            queue.clear();
            (times.len() as u64, queue.min_time().unwrap_or(0))
        }),
    ]
}

fn cloning<Q: Searchable + Clone>() -> Operation<Q> {
    ("clone", |Filled { queue, times, .. }| {
        let first = black_box(queue.clone()).min_time();
        (times.len() as u64, first.unwrap_or(0))
    })
}

fn contend<Q: Queue>(
    case: Case,
    len: u64,
    (_, operation): Operation<Q>,
    referee: &Referee,
) -> Case {
    let referee = referee.clone();
    case.with(Q::NAME, move || {
        let mut random = Random(len);
        let copies = (16_000 / len).max(1);
        let mut all: Vec<_> = (0..copies)
            .map(|_| Filled::<Q>::new(len, &mut random))
            .collect();
        Sample::of(|| {
            let mut total = 0;
            let digests = all.iter_mut().map(operation).map(|(count, digest)| {
                total += count;
                digest
            });
            referee.check(0, outcome(digests).1);
            total
        })
    })
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (len, size) in [(16, "16"), (100_000, "100k")] {
        let ours = basic::<Cotick>().into_iter().chain(searches());
        let trees = basic::<Tree>().into_iter().chain(searches());
        // These two lack the later operations.
        let mut heaps = basic::<Heap<u64>>().into_iter();
        let mut shared = basic::<Concurrent>().into_iter().chain(searches());
        for (ours, tree) in ours.zip(trees).chain([(cloning(), cloning())]) {
            let referee = Referee::default();
            let mut case = Case::new(format!("operations/{}/{size}", ours.0));
            case = contend(contend(case, len, ours, &referee), len, tree, &referee);
            if let Some(heap) = heaps.next() {
                case = contend(case, len, heap, &referee);
            }
            if let Some(shared) = shared.next() {
                case = contend(case, len, shared, &referee);
            }
            cases.push(case);
        }
    }
    cases
}
