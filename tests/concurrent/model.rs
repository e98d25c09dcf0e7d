//! Random calls on one thread, against an ordered map. Some events panic when dropped or compared.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cotick::{ConcurrentEventQueue, ConcurrentKey};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::events::{Census, Event, Fault};

type Item = (u32, Option<Fault>);

#[derive(Clone, Debug)]
enum Call {
    Enqueue(u64, Item, usize),
    Produce(Vec<(u64, Item)>, usize),
    Dequeue,
    DequeueDue(u64),
    DequeueAll,
    DequeueAllAt(u64),
    DequeueThrough(u64),
    NextTimeAfter(u64),
    Cancel(Index, usize),
    Reschedule(Index, u64),
    TimeOf(u32),
    Remove(u32),
    Clear,
}

fn call() -> impl Strategy<Value = Call> {
    let time = || prop_oneof![6 => 0..4_u64, 2 => 0..100_u64, 1 => u64::MAX - 1..];
    let fault = || prop_oneof![30 => Just(None), 1 => Just(Some(Fault::InDrop)), 1 => Just(Some(Fault::InEq))];
    let item = || (0..20_u32, fault());
    let repeats = || prop_oneof![12 => Just(1), 3 => 1..40_usize, 1 => 200..400_usize];
    prop_oneof![
        10 => (time(), item(), repeats()).prop_map(|(t, item, n)| Call::Enqueue(t, item, n)),
        2 => (prop::collection::vec((time(), item()), 0..4), repeats())
            .prop_map(|(events, n)| Call::Produce(events, n)),
        4 => Just(Call::Dequeue),
        2 => time().prop_map(Call::DequeueDue),
        1 => Just(Call::DequeueAll),
        1 => time().prop_map(Call::DequeueAllAt),
        1 => time().prop_map(Call::DequeueThrough),
        2 => time().prop_map(Call::NextTimeAfter),
        5 => (any::<Index>(), repeats()).prop_map(|(key, n)| Call::Cancel(key, n)),
        2 => (any::<Index>(), time()).prop_map(|(key, t)| Call::Reschedule(key, t)),
        1 => (0..20_u32).prop_map(Call::TimeOf),
        2 => (0..20_u32).prop_map(Call::Remove),
        1 => Just(Call::Clear),
    ]
}

/// A time, and the order of arrival.
type Place = (u64, usize);

#[derive(Default)]
struct Model {
    events: BTreeMap<Place, Item>,
    arrivals: usize,
}

impl Model {
    fn add(&mut self, time: u64, item: Item) -> Place {
        self.arrivals += 1;
        self.events.insert((time, self.arrivals), item);
        (time, self.arrivals)
    }

    fn take(&mut self, wanted: impl Fn(u64) -> bool) -> Vec<(u64, Item)> {
        let (taken, kept) = (self.events.iter()).partition(|(place, _)| wanted(place.0));
        self.events = kept;
        (taken.into_iter().map(|(place, item)| (place.0, item))).collect()
    }

    /// `Err` if the search would meet an event that panics when compared.
    fn find(&self, value: u32) -> Result<Option<Place>, ()> {
        let stops = |(_, item): &(_, &Item)| item.0 == value || item.1 == Some(Fault::InEq);
        match self.events.iter().find(stops) {
            Some((_, (_, Some(Fault::InEq)))) => Err(()),
            found => Ok(found.map(|(place, _)| *place)),
        }
    }

    fn panics_when_dropped(&self) -> bool {
        (self.events.values()).any(|item| item.1 == Some(Fault::InDrop))
    }
}

fn defused(mut event: Event) -> Item {
    (event.value.get(), event.fault.take())
}

fn pairs(events: impl IntoIterator<Item = (u64, Event)>) -> Vec<(u64, Item)> {
    (events
        .into_iter()
        .map(|(time, event)| (time, defused(event))))
    .collect()
}

fn caught<R>(call: impl FnOnce() -> R) -> Result<R, ()> {
    catch_unwind(AssertUnwindSafe(call)).map_err(drop)
}

#[derive(Default)]
struct Both {
    queue: ConcurrentEventQueue<Event>,
    model: Model,
    /// Every key so far, stale or not.
    keys: Vec<(ConcurrentKey, Place)>,
    census: Census,
}

impl Both {
    fn apply(&mut self, call: Call) {
        let Self {
            queue,
            model,
            keys,
            census,
        } = self;
        let event = |(value, fault)| census.event(value, fault);
        let least = model.events.keys().next().map(|place| place.0);
        assert_eq!(
            (queue.min_time(), queue.is_empty()),
            (least, least.is_none())
        );
        match call {
            Call::Enqueue(time, item, repeats) => {
                for item in (item.0..).take(repeats).map(|value| (value, item.1)) {
                    keys.push((queue.enqueue(event(item), time), model.add(time, item)));
                }
            }
            Call::Produce(events, repeats) => {
                let mut producer = queue.producer();
                for round in 0..repeats as u32 {
                    for &(time, (value, fault)) in &events {
                        producer.enqueue(event((value + round, fault)), time);
                        model.add(time, (value + round, fault));
                    }
                }
                assert_eq!(queue.min_time(), least);
            }
            Call::Dequeue => {
                let first = model
                    .events
                    .pop_first()
                    .map(|(place, item)| (place.0, item));
                assert_eq!(pairs(queue.dequeue()).pop(), first);
            }
            Call::DequeueDue(now) => {
                let first = model
                    .events
                    .first_entry()
                    .filter(|first| first.key().0 <= now);
                let due = first.map(|first| (first.key().0, first.remove()));
                assert_eq!(pairs(queue.dequeue_due(now)).pop(), due);
            }
            Call::DequeueAll => {
                let batch = queue.dequeue_all();
                assert_eq!(batch.as_ref().map(|batch| batch.0), least);
                let (time, events) = batch.unwrap_or_default();
                let events = events.into_iter().map(|event| (time, event));
                assert_eq!(pairs(events), model.take(|other| Some(other) == least));
            }
            Call::DequeueAllAt(time) => {
                let events = queue
                    .dequeue_all_at(time)
                    .into_iter()
                    .map(|event| (time, event));
                assert_eq!(pairs(events), model.take(|other| other == time));
            }
            Call::DequeueThrough(time) => {
                assert_eq!(
                    pairs(queue.dequeue_through(time)),
                    model.take(|other| other <= time)
                );
            }
            Call::NextTimeAfter(time) => {
                let next = model
                    .events
                    .keys()
                    .map(|place| place.0)
                    .find(|&other| other > time);
                assert_eq!(queue.next_time_after(time), next);
            }
            Call::Cancel(..) | Call::Reschedule(..) if keys.is_empty() => {}
            Call::Cancel(first, repeats) => {
                for (key, place) in keys.iter().skip(first.index(keys.len())).take(repeats) {
                    assert_eq!(queue.cancel(*key).map(defused), model.events.remove(place));
                }
            }
            Call::Reschedule(which, time) => {
                let (key, place) = *which.get(keys);
                let key = queue.reschedule(key, time);
                let place = model
                    .events
                    .remove(&place)
                    .map(|item| model.add(time, item));
                assert_eq!(key.is_some(), place.is_some());
                keys.extend(key.zip(place));
            }
            Call::TimeOf(value) => {
                let expected = model.find(value).map(|found| found.map(|place| place.0));
                assert_eq!(caught(|| queue.time_of(&event((value, None)))), expected);
            }
            Call::Remove(value) => {
                let expected = model.find(value).and_then(|found| {
                    match found.and_then(|place| model.events.remove(&place)) {
                        Some((_, Some(Fault::InDrop))) => Err(()),
                        _ => Ok(found.map(|place| place.0)),
                    }
                });
                assert_eq!(caught(|| queue.remove(&event((value, None)))), expected);
            }
            Call::Clear => {
                assert_eq!(
                    caught(|| queue.clear()).is_err(),
                    model.panics_when_dropped()
                );
                model.events.clear();
            }
        }
        assert_eq!(
            (queue.len(), census.alive()),
            (model.events.len(), model.events.len())
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn behaves_as_an_ordered_map(calls in prop::collection::vec(call(), 0..80), by_value: bool) {
        let mut both = Both::default();
        calls.into_iter().for_each(|call| both.apply(call));
        let Both { mut queue, mut model, census, .. } = both;
        let panics = model.panics_when_dropped();
        let left = model.take(|_| true);
        let seen = queue.iter().map(|(time, event)| (time, (event.value.get(), event.fault)));
        assert_eq!(Vec::from_iter(seen), left);
        if by_value {
            assert_eq!(pairs(queue), left);
        } else {
            assert_eq!(caught(|| drop(queue)).is_err(), panics);
        }
        assert_eq!(census.alive(), 0);
    }
}
