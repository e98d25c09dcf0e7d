//! What the model of `SortedEventQueue` does not cover: other times, traits and long runs.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use cotick::{Nanos, SortedEventQueue};

#[test]
fn an_empty_queue_gives_nothing() {
    let mut queue = SortedEventQueue::<u8>::new();
    assert_eq!((queue.dequeue(), queue.dequeue_all()), (None, None));
    assert_eq!((queue.min_time(), queue.next_time_after(0)), (None, None));
    assert_eq!((queue.time_of(&0), queue.remove(&0)), (None, None));
    assert!(queue.dequeue_all_at(0).is_empty() && queue.dequeue_through(u64::MAX).is_empty());
    assert_eq!(queue.iter().next(), None);
}

#[test]
fn the_least_and_greatest_times_are_ordinary() {
    for copies in [1, 300] {
        let times = [i64::MAX, 0, i64::MIN, -1];
        let pairs = (0..copies).flat_map(|event| times.map(|time| (time, event)));
        let mut queue: SortedEventQueue<_, _> = pairs.collect();
        assert_eq!(queue.next_time_after(0), Some(i64::MAX));
        assert_eq!(queue.next_time_after(i64::MAX), None);
        for time in [i64::MIN, -1, 0, i64::MAX] {
            assert_eq!(queue.dequeue_all(), Some((time, (0..copies).collect())));
        }
    }
}

#[test]
fn keys_are_never_given_out_twice() {
    let mut queue = SortedEventQueue::new();
    let mut keys = HashSet::new();
    for round in 0..300 {
        let key = queue.enqueue((), 0u8);
        assert!(keys.iter().all(|&stale| queue.cancel(stale).is_none()));
        assert!(keys.insert(key));
        match round % 3 {
            0 => assert_eq!(queue.cancel(key), Some(())),
            1 => assert_eq!(queue.dequeue(), Some((0, ()))),
            _ => queue.clear(),
        }
    }
}

#[test]
fn it_collects_prints_and_iterates_in_order() {
    let at = |millis| Nanos::new(Duration::from_millis(millis)).unwrap();
    let mut queue = SortedEventQueue::from_iter([(at(2), 'b'), (at(1), 'a')]);
    queue.extend([(at(2), 'c')]);
    assert_eq!(format!("{queue:?}"), "[(1ms, 'a'), (2ms, 'b'), (2ms, 'c')]");
    let mut pairs = queue.into_iter();
    assert_eq!((pairs.next(), pairs.len()), (Some((at(1), 'a')), 2));
    assert!(pairs.eq([(at(2), 'b'), (at(2), 'c')]));
}

/// Long enough for chunks to be reused, and for sorts of thousands of events.
#[test]
fn a_long_hold_keeps_time_order_and_fifo() {
    for delay_bits in [4, 12, 30] {
        let delay = |event: u64| event.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - delay_bits);
        let mut queue: SortedEventQueue<_> =
            (0..40_000).map(|event| (delay(event), event)).collect();
        let mut last = None;
        for event in 40_000..160_000 {
            let (time, taken) = queue.dequeue().unwrap();
            assert!(last.replace((time, taken)) < Some((time, taken)));
            queue.enqueue(event, time + delay(event));
        }
        assert_eq!(queue.iter().count(), 40_000);
    }
}

/// Large enough for the free slots to be relinked as it refills, with and without cancelled events.
#[test]
fn a_large_queue_that_drains_and_refills_keeps_its_keys_and_order() {
    let scatter = |event: u64| event.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 50;
    let (mut queue, mut oracle) = (SortedEventQueue::new(), BTreeMap::new());
    let (mut events, mut stale) = (0.., Vec::new());
    for (full, left, cancels) in [(34_000, 12_000, 0), (34_000, 12_000, 500), (24_000, 0, 0)] {
        for event in events.by_ref().take(full - queue.len()) {
            let time = scatter(event);
            oracle.insert((time, event), queue.enqueue(event, time));
        }
        assert!(stale.drain(..).all(|key| queue.cancel(key).is_none()));
        while queue.len() > left {
            let (pair, key) = oracle.pop_first().unwrap();
            if left == 0 && pair.1 % 2 == 0 {
                assert_eq!(queue.cancel(key), Some(pair.1));
            } else {
                assert_eq!(queue.dequeue(), Some(pair));
            }
            stale.push(key);
        }
        for _ in 0..cancels {
            let ((_, event), key) = oracle.pop_last().unwrap();
            assert_eq!(queue.cancel(key), Some(event));
            stale.push(key);
        }
        assert_eq!(queue.len(), oracle.len());
    }
    assert_eq!(queue.dequeue(), None);
}

#[test]
fn the_borrowing_iterator_counts_only_live_events() {
    let mut queue: SortedEventQueue<_> = (0..100).map(|time| (time, ())).collect();
    let key = queue.enqueue((), 50);
    queue.cancel(key);
    let mut pairs = queue.iter();
    assert_eq!((pairs.next(), pairs.len()), (Some((0, &())), 99));
}

#[test]
fn only_an_event_that_is_due_is_dequeued() {
    let mut queue = SortedEventQueue::from_iter([(-1_i8, 'a'), (5, 'b')]);
    let taken = [-2, -1, 4, 9, 9].map(|now| queue.dequeue_due(now));
    assert_eq!(taken, [None, Some((-1, 'a')), None, Some((5, 'b')), None]);
}
