//! `PrioritizedQueue` beside a `BTreeMap`, and a heap where one will do.

use std::hint::black_box;
use std::iter;

use cotick::PrioritizedQueue;
use cotick_benches::random::seed;
use cotick_benches::serial::Heap;
use cotick_benches::{Case, Referee, Sample};

use crate::operations::{Outcome, outcome};
use crate::peers::{Queue, Searchable, Tree};

/// Items are their own priorities, and small enough for a float to hold.
fn items(len: u64) -> impl Iterator<Item = u64> {
    (0..len).map(|nth| seed(nth) >> 12)
}

fn some_items(len: u64) -> impl Iterator<Item = u64> {
    items(len).take(16)
}

fn ours(len: u64) -> PrioritizedQueue<u64, impl Fn(&u64) -> f64> {
    let mut queue = PrioritizedQueue::new(|&item: &u64| item as f64);
    items(len).for_each(|item| queue.add(item).expect("an integer is not NaN"));
    queue
}

fn peer<Q: Queue>(len: u64) -> Q {
    let mut queue = Q::default();
    items(len).for_each(|item| _ = queue.enqueue(item, item));
    queue
}

fn contender<S>(
    (len, referee): (u64, Referee),
    set_up: impl Fn(u64) -> S,
    operation: impl Fn(&mut S) -> Outcome,
) -> impl FnMut() -> Sample {
    move || {
        let copies = 0..(16_000 / len).max(1);
        let mut all = Vec::from_iter(copies.map(|_| set_up(len)));
        let mut outcomes = Vec::with_capacity(all.len());
        let sample = Sample::of(|| {
            outcomes.extend(all.iter_mut().map(&operation));
            outcomes.iter().map(|outcome| outcome.0).sum()
        });
        referee.check(0, outcomes[0].1);
        sample
    }
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (len, size) in [(16, "16"), (100_000, "100k")] {
        let start = |name| Case::new(format!("operations/prioritized/{name}/{size}"));
        /// Runs an expression on each of the two full queues.
        macro_rules! both {
            ($name:literal, |$queue:ident| $ours:expr, $tree:expr) => {
                let on = (len, Referee::default());
                let first = contender(on.clone(), ours, move |$queue| $ours);
                let second = contender(on, peer::<Tree>, move |$queue| $tree);
                let case = start($name).with("PrioritizedQueue", first);
                cases.push(case.with(Tree::NAME, second));
            };
        }
        both!(
            "remove",
            |queue| outcome(some_items(len).filter(|item| queue.remove(item))),
            outcome(some_items(len).filter_map(|item| queue.remove(item)))
        );
        both!(
            "first_priority",
            |queue| outcome((0..len).map(|_| black_box(&*queue).first_priority().unwrap() as u64)),
            outcome((0..len).map(|_| black_box(&*queue).min_time().unwrap()))
        );
        both!(
            "first_priority_after",
            |queue| {
                let next = |item| queue.first_priority_after(item as f64);
                outcome(items(len).filter_map(next).map(|next| next as u64))
            },
            outcome(items(len).filter_map(|item| queue.next_time_after(item)))
        );
        both!(
            "iter",
            |queue| outcome(queue.iter().copied()),
            outcome(queue.iter().map(|pair| pair.1))
        );
        both!(
            "clear",
            |queue| {
                queue.clear();
                (len, queue.len() as u64)
            },
            {
                queue.clear();
                (len, queue.iter().count() as u64)
            }
        );

        let on = (len, Referee::default());
        let in_sixteen_steps = contender(on.clone(), drop, move |()| {
            let mut queue = ours(len);
            outcome((1..=16_u64).flat_map(|step| queue.remove_through((step << 48) as f64)))
        });
        let one_by_one = contender(on, drop, move |()| {
            let mut heap = peer::<Heap<u64>>(len);
            outcome(iter::from_fn(|| heap.dequeue()).map(|pair| pair.1))
        });
        let case = start("add+remove_through").with("PrioritizedQueue", in_sixteen_steps);
        cases.push(case.with(Heap::<u64>::NAME, one_by_one));
    }
    cases
}
