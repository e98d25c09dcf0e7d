//! Broken queues, which the checks must catch, and sound ones, which they must pass.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use parking_lot::Mutex;

use crate::queues::history::{Breach, Call, Op};
use crate::queues::subject::{Queue, RealQueue, Token};
use crate::queues::{Workload, linear};

const SOUND: u8 = 0;
const LOSES: u8 = 1;
const DOUBLES: u8 = 2;
const LAST_IN_FIRST_OUT: u8 = 3;
const PASSES_OVER: u8 = 4;
const REVERSES_FLUSHES: u8 = 5;
const REVERSES_BATCHES: u8 = 6;
const MISSES_CANCELS: u8 = 7;
const LEAKS: u8 = 8;
const MISTIMES: u8 = 9;
const PANICS: u8 = 10;

type Key = (u64, u64);

/// A map behind a lock, with one flaw. Most flaws strike only one event in 64.
#[derive(Default)]
struct Locked<const FLAW: u8>(Mutex<(BTreeMap<Key, Token>, u64)>);

impl<const FLAW: u8> Locked<FLAW> {
    fn strikes(flaw: u8, token: &Token) -> bool {
        FLAW == flaw && token.id.is_multiple_of(64)
    }

    /// Takes up to `most` events within `times`, from only the first of them if `one_time`.
    fn take(&self, times: RangeInclusive<u64>, one_time: bool, most: usize) -> Vec<(u64, Token)> {
        let map = &mut self.0.lock().0;
        let mut keys: Vec<Key> = map
            .range((*times.start(), 0)..=(*times.end(), u64::MAX))
            .map(|(&key, _)| key)
            .collect();
        let Some(&(mut first, _)) = keys.first() else {
            return Vec::new();
        };
        if Self::strikes(PASSES_OVER, &map[&keys[0]]) {
            keys.retain(|&(time, _)| time > first);
            first = keys.first().map_or(0, |&(time, _)| time);
        }
        keys.retain(|&(time, _)| !one_time || time == first);
        keys.truncate(most);
        if FLAW == REVERSES_BATCHES && one_time {
            keys.reverse();
        }
        keys.iter()
            .map(|key| (key.0, map.remove(key).unwrap()))
            .collect()
    }
}

impl<const FLAW: u8> Queue for Locked<FLAW> {
    type Key = Key;

    fn enqueue(&self, token: Token, time: u64) -> Key {
        let (map, count) = &mut *self.0.lock();
        *count += 2;
        let key = (
            time,
            if FLAW == LAST_IN_FIRST_OUT {
                !*count
            } else {
                *count
            },
        );
        if Self::strikes(PANICS, &token) {
            std::panic::resume_unwind(Box::new(()));
        } else if Self::strikes(LEAKS, &token) {
            KEPT.lock().push(token.clone());
        } else if Self::strikes(DOUBLES, &token) {
            map.insert((time, *count + 1), token.clone());
        }
        if !Self::strikes(LOSES, &token) {
            map.insert(key, token);
        }
        key
    }

    fn flush(&self, mut events: Vec<(u64, Token)>) {
        if FLAW == REVERSES_FLUSHES {
            events.reverse();
        }
        for (time, token) in events {
            self.enqueue(token, time);
        }
    }

    fn dequeue(&self) -> Option<(u64, Token)> {
        let (time, token) = self.take(0..=u64::MAX, true, 1).pop()?;
        Some((time + u64::from(Self::strikes(MISTIMES, &token)), token))
    }

    fn dequeue_all(&self) -> Option<(u64, Vec<Token>)> {
        let events = self.take(0..=u64::MAX, true, usize::MAX);
        Some((
            events.first()?.0,
            events.into_iter().map(|(_, token)| token).collect(),
        ))
    }

    fn dequeue_all_at(&self, time: u64) -> Vec<Token> {
        let events = self.take(time..=time, true, usize::MAX);
        events.into_iter().map(|(_, token)| token).collect()
    }

    fn dequeue_through(&self, time: u64) -> Vec<(u64, Token)> {
        self.take(0..=time, false, usize::MAX)
    }

    fn cancel(&self, key: Key) -> Option<Token> {
        (FLAW != MISSES_CANCELS).then(|| self.0.lock().0.remove(&key))?
    }

    fn min_time(&self) -> Option<u64> {
        self.0.lock().0.keys().next().map(|&(time, _)| time)
    }

    fn len(&self) -> usize {
        self.0.lock().0.len()
    }
}

/// Where leaked events go, so that a leak checker does not report them.
static KEPT: Mutex<Vec<Token>> = Mutex::new(Vec::new());

fn breaches<Q: Queue>(threads: u64) -> Vec<Breach> {
    let workloads = (0..10).map(|seed| Workload {
        seed,
        threads,
        calls: 200,
        rounds: 2,
    });
    let mut breaches: Vec<_> = workloads
        .filter_map(|workload| workload.check::<Q>().err())
        .map(|violation| violation.breach)
        .collect();
    breaches.dedup();
    breaches
}

#[test]
fn sound_queues_pass() {
    assert_eq!(breaches::<Locked<SOUND>>(3), []);
    for seed in 0..8 {
        assert!(Workload::random(seed, 2).check::<RealQueue>().unwrap() > 0);
    }
}

#[test]
fn each_flaw_is_caught_as_what_it_is() {
    for threads in [1, 2] {
        assert_eq!(breaches::<Locked<LOSES>>(threads), [Breach::Lost]);
        assert_eq!(breaches::<Locked<LEAKS>>(threads), [Breach::Lost]);
        assert_eq!(breaches::<Locked<DOUBLES>>(threads), [Breach::Doubled]);
        assert_eq!(breaches::<Locked<MISTIMES>>(threads), [Breach::Invented]);
        assert_eq!(
            breaches::<Locked<LAST_IN_FIRST_OUT>>(threads),
            [Breach::NotFifo]
        );
        assert_eq!(
            breaches::<Locked<REVERSES_FLUSHES>>(threads),
            [Breach::NotFifo]
        );
        assert_eq!(
            breaches::<Locked<REVERSES_BATCHES>>(threads),
            [Breach::NotFifo]
        );
        assert_eq!(
            breaches::<Locked<PASSES_OVER>>(threads),
            [Breach::PassedOver]
        );
        assert_eq!(
            breaches::<Locked<MISSES_CANCELS>>(threads),
            [Breach::PassedOver]
        );
        assert_eq!(breaches::<Locked<PANICS>>(threads), [Breach::Panicked]);
    }
}

#[test]
fn short_workloads_go_through_the_linearizability_checker() {
    let workload = Workload {
        seed: 1,
        threads: 2,
        calls: 8,
        rounds: 1,
    };
    let found = (0..20).filter_map(|seed| {
        Workload { seed, ..workload }
            .check::<Locked<LAST_IN_FIRST_OUT>>()
            .err()
    });
    assert!(
        found
            .into_iter()
            .any(|violation| violation.breach == Breach::NotLinearizable)
    );
}

#[test]
fn an_empty_dequeue_is_linearizable_only_if_the_queue_can_have_been_empty() {
    let history = |second_enqueue: u64| {
        let call = |thread, start, end, op| Call {
            thread,
            start,
            end,
            op,
        };
        [
            call(0, 0, 1, Op::Enqueue((0, 1))),
            call(1, 2, 20, Op::Dequeue(None)),
            call(0, second_enqueue, second_enqueue + 1, Op::Enqueue((0, 2))),
            call(0, 6, 7, Op::Dequeue(Some((0, 1)))),
        ]
    };
    assert!(linear::check(&history(9)).is_ok());
    assert!(linear::check(&history(3)).is_err());
}

#[test]
fn a_failing_workload_has_smaller_ones_down_to_one_call() {
    let mut workload = Workload {
        seed: 0,
        threads: 8,
        calls: 5000,
        rounds: 9,
    };
    while let Some(smaller) = workload.smaller().last() {
        workload = smaller;
    }
    assert_eq!(
        (workload.threads, workload.calls, workload.rounds),
        (1, 1, 1)
    );
}
