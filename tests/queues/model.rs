//! `SortedEventQueue` against a plain ordered map, over random operations.

use std::collections::BTreeMap;
use std::rc::Rc;

use cotick::{QueueKey, SortedEventQueue};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::tracked::{Census, Tracked, panics};

/// Few enough that equal events are common.
const NUMBERS: u32 = 200;

/// Times are offsets from the last time dequeued.
#[derive(Clone, Debug)]
enum Step {
    Enqueue {
        count: u64,
        offset: i64,
        spread_log2: u32,
    },
    Dequeue(usize),
    DequeueAll,
    DequeueAllAt(Index),
    DequeueThrough(i64),
    NextTimeAfter(Index, u64),
    TimeOf(u32),
    Remove(u32),
    RemoveAndPanicInDrop(u32),
    RemoveAndPanicInEq(u32),
    Cancel {
        from: Index,
        count: usize,
    },
    Reschedule {
        from: Index,
        count: usize,
        offset: i64,
    },
    Iterate,
    Clone,
    Clear,
}

fn offset() -> impl Strategy<Value = i64> {
    prop_oneof![4 => -4..20i64, 2 => -5_000..100_000i64, 1 => any::<i64>()]
}

fn step() -> impl Strategy<Value = Step> {
    let count = || prop_oneof![3 => 1..4usize, 1 => 1..400usize];
    let spread = prop::sample::select(vec![0, 3, 8, 14, 30, 63]);
    prop_oneof![
        12 => (count(), offset(), spread).prop_map(|(count, offset, spread_log2)| {
            Step::Enqueue { count: count as u64, offset, spread_log2 }
        }),
        5 => count().prop_map(Step::Dequeue),
        3 => Just(Step::DequeueAll),
        3 => any::<Index>().prop_map(Step::DequeueAllAt),
        1 => offset().prop_map(Step::DequeueThrough),
        3 => (any::<Index>(), 0..2u64).prop_map(|(near, before)| Step::NextTimeAfter(near, before)),
        1 => (0..NUMBERS).prop_map(Step::TimeOf),
        1 => (0..NUMBERS).prop_map(Step::Remove),
        1 => (0..NUMBERS).prop_map(Step::RemoveAndPanicInDrop),
        1 => (0..NUMBERS).prop_map(Step::RemoveAndPanicInEq),
        6 => (any::<Index>(), count()).prop_map(|(from, count)| Step::Cancel { from, count }),
        3 => (any::<Index>(), count(), offset()).prop_map(|(from, count, offset)| {
            Step::Reschedule { from, count, offset }
        }),
        1 => prop_oneof![3 => Just(Step::Iterate), 3 => Just(Step::Clone), 1 => Just(Step::Clear)],
    ]
}

/// An event's time, and its place among all that were enqueued.
type Rank = (u64, usize);

#[derive(Default)]
struct Both {
    queue: SortedEventQueue<Tracked>,
    model: BTreeMap<Rank, u32>,
    /// Every key ever given out, stale ones too.
    keys: Vec<(QueueKey, Rank)>,
    census: Rc<Census>,
    now: u64,
}

fn numbers(events: Vec<Tracked>) -> Vec<u32> {
    events.iter().map(|event| event.number).collect()
}

impl Both {
    fn enqueued(&mut self, key: QueueKey, number: u32, time: u64) {
        let rank = (time, self.keys.len());
        self.model.insert(rank, number);
        self.keys.push((key, rank));
    }

    /// Takes from the model what lies within these times.
    fn take(&mut self, from: u64, through: u64) -> (Vec<u64>, Vec<u32>) {
        let range = self.model.range((from, 0)..=(through, usize::MAX));
        let ranks: Vec<_> = range.map(|(&rank, _)| rank).collect();
        ranks
            .iter()
            .map(|rank| (rank.0, self.model.remove(rank).unwrap()))
            .unzip()
    }

    fn first_equal(&self, number: u32) -> Option<Rank> {
        self.model
            .iter()
            .find(|(_, other)| **other == number)
            .map(|(&rank, _)| rank)
    }

    fn remove_from_model(&mut self, number: u32) -> Option<u64> {
        let rank = self.first_equal(number)?;
        self.model.remove(&rank).map(|_| rank.0)
    }

    fn some_keys(&self, from: Index, count: usize) -> Vec<(QueueKey, Rank)> {
        let from = from.index(self.keys.len() + 1);
        self.keys[..from]
            .iter()
            .rev()
            .take(count)
            .copied()
            .collect()
    }

    fn some_time(&self, near: Index) -> u64 {
        self.some_keys(near, 1)
            .first()
            .map_or(0, |(_, rank)| rank.0)
    }

    fn apply(&mut self, step: Step) {
        match step {
            Step::Enqueue {
                count,
                offset,
                spread_log2,
            } => {
                for _ in 0..count {
                    let random = (self.keys.len() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
                    let delay = random >> 1 >> (63 - spread_log2);
                    let time = self.now.saturating_add_signed(offset).saturating_add(delay);
                    let number = (random >> 20) as u32 % NUMBERS;
                    let key = self.queue.enqueue(self.census.event(number), time);
                    self.enqueued(key, number, time);
                }
            }
            Step::Dequeue(count) => {
                for _ in 0..count {
                    let first = self
                        .model
                        .pop_first()
                        .map(|(rank, number)| (rank.0, number));
                    assert_eq!(
                        self.queue
                            .dequeue()
                            .map(|(time, event)| (time, event.number)),
                        first
                    );
                    self.now = first.map_or(self.now, |(time, _)| time);
                }
            }
            Step::DequeueAll => {
                let time = self.model.keys().next().map(|rank| rank.0);
                let all = self
                    .queue
                    .dequeue_all()
                    .map(|(time, events)| (time, numbers(events)));
                assert_eq!(all, time.map(|time| (time, self.take(time, time).1)));
            }
            Step::DequeueAllAt(near) => {
                let time = self.some_time(near);
                assert_eq!(
                    numbers(self.queue.dequeue_all_at(time)),
                    self.take(time, time).1
                );
            }
            Step::DequeueThrough(offset) => {
                let time = self.now.saturating_add_signed(offset);
                let (times, events) = self.queue.dequeue_through(time).into_iter().unzip();
                assert_eq!((times, numbers(events)), self.take(0, time));
            }
            Step::NextTimeAfter(near, before) => {
                let time = self.some_time(near).saturating_sub(before);
                let next = self.model.range((time, usize::MAX)..).next();
                assert_eq!(
                    self.queue.next_time_after(time),
                    next.map(|(rank, _)| rank.0)
                );
            }
            Step::TimeOf(number) => {
                let time = self.queue.time_of(&self.census.event(number));
                assert_eq!(time, self.first_equal(number).map(|rank| rank.0));
            }
            Step::Remove(number) => {
                let time = self.queue.remove(&self.census.event(number));
                assert_eq!(time, self.remove_from_model(number));
            }
            Step::RemoveAndPanicInDrop(number) => {
                let event = self.census.event(number);
                self.census.fail_to_drop.set(Some(number));
                let panicked = panics(|| self.queue.remove(&event));
                assert_eq!(panicked, self.remove_from_model(number).is_some());
                self.census.fail_to_drop.set(None);
            }
            Step::RemoveAndPanicInEq(number) => {
                let event = self.census.event(number);
                self.census.fail_to_compare.set(Some(number));
                let panicked = panics(|| self.queue.remove(&event));
                assert!(panicked || self.first_equal(number).is_none());
                self.census.fail_to_compare.set(None);
            }
            Step::Cancel { from, count } => {
                for (key, rank) in self.some_keys(from, count) {
                    let event = self.queue.cancel(key);
                    assert_eq!(event.map(|event| event.number), self.model.remove(&rank));
                }
            }
            Step::Reschedule {
                from,
                count,
                offset,
            } => {
                for (key, rank) in self.some_keys(from, count) {
                    let time = rank.0.saturating_add_signed(offset);
                    match (self.queue.reschedule(key, time), self.model.remove(&rank)) {
                        (Some(key), Some(number)) => self.enqueued(key, number, time),
                        (key, number) => assert_eq!((key, number), (None, None)),
                    }
                }
            }
            Step::Iterate => {
                let pairs = self.queue.iter().map(|(time, event)| (time, event.number));
                assert_eq!(pairs.len(), self.model.len());
                assert!(pairs.eq(self.model.iter().map(|(rank, &number)| (rank.0, number))));
            }
            Step::Clone => self.queue = self.queue.clone(),
            Step::Clear => {
                self.queue.clear();
                self.model.clear();
            }
        }
        assert_eq!(self.queue.len(), self.model.len());
        assert_eq!(self.queue.is_empty(), self.model.is_empty());
        assert_eq!(
            self.queue.min_time(),
            self.model.keys().next().map(|rank| rank.0)
        );
        assert_eq!(
            self.census.alive.get(),
            self.model.len(),
            "an event lives just while it is queued"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn agrees_with_an_ordered_map(steps in prop::collection::vec(step(), 0..150)) {
        let mut both = Both::default();
        steps.into_iter().for_each(|step| both.apply(step));
        both.apply(Step::Iterate);
        both.apply(Step::Dequeue(both.model.len() / 2));
        drop(both.queue);
        assert_eq!(both.census.alive.get(), 0);
    }
}
