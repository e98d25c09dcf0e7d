//! Serializing a queue that others still hold.

use std::cell::Cell;
use std::thread::scope;

use cotick::{ConcurrentEventQueue, ConcurrentKey};
use serde::Serialize;
use serde::de::DeserializeOwned;

type Queue = ConcurrentEventQueue<u32>;

fn reload<R: DeserializeOwned>(value: &impl Serialize) -> postcard::Result<R> {
    postcard::from_bytes(&postcard::to_allocvec(value)?)
}

#[test]
fn order_and_keys_survive_generations_of_saves() {
    let mut queue = Queue::new();
    let mut keys = Vec::<ConcurrentKey>::new();
    for _ in 0..3 {
        for event in (keys.len() as u32..).take(700) {
            keys.push(queue.enqueue(event, (event % 2).into()));
        }
        queue.cancel(keys[keys.len() - 9]);
        let mut loaded: Queue;
        (loaded, keys) = reload(&(&queue, keys)).unwrap();
        assert!(loaded.iter().eq(queue.iter()));
        assert_eq!(loaded.len(), queue.len());
        queue = loaded;
    }
    for (event, key) in (0..).zip(keys) {
        assert_eq!(queue.cancel(key), (event % 700 != 691).then_some(event));
    }
    assert!(queue.is_empty());
}

#[test]
fn keys_made_after_a_save_do_not_cross_over() {
    let saved = Queue::new();
    let old = saved.enqueue(1, 5);
    let loaded: Queue = reload(&saved).unwrap();
    let (here, there) = (saved.enqueue(2, 5), loaded.enqueue(3, 5));
    assert_eq!((loaded.cancel(here), saved.cancel(there)), (None, None));
    assert_eq!((loaded.cancel(old), saved.cancel(old)), (Some(1), Some(1)));
    assert_eq!(
        (saved.cancel(here), loaded.cancel(there)),
        (Some(2), Some(3))
    );
}

#[test]
fn impossible_contents_are_refused() {
    let load = |issuers: &[(u64, u64)], events: &[(u64, u64, u32)]| {
        reload::<Queue>(&(issuers, events)).ok().map(Vec::from_iter)
    };
    assert_eq!(
        load(&[(2, 9)], &[(5, 1, 7), (6, 0, 8)]),
        Some(vec![(5, 7), (6, 8)])
    );
    assert_eq!(load(&[(2, 9)], &[(6, 0, 8), (5, 1, 7)]), None);
    assert_eq!(load(&[(2, 9)], &[(5, 1, 7), (5, 1, 8)]), None);
    assert_eq!(load(&[(2, 9)], &[(5, 1, 7), (6, 1, 8)]), None);
    assert_eq!(load(&[(2, 9)], &[(5, 2, 7)]), None);
    assert_eq!(load(&[(2, 9), (1, 8)], &[]), None);
    assert_eq!(load(&[(u64::MAX, 9)], &[]), None);
}

#[test]
fn sparse_numbers_take_no_memory_and_unused_ones_match_nothing() {
    let events = Vec::from_iter((0..1000_u32).map(|nth| (5_u64, u64::from(nth) << 50, nth)));
    let mut queue = Queue::new();
    let used = allocation_counter::measure(|| {
        queue = reload(&(vec![(1_u64 << 62, 9_u64)], &events)).unwrap()
    });
    assert!(used.bytes_current < 40_000, "{} bytes", used.bytes_current);

    let own: (u64, u64, u64) = reload(&queue.enqueue(1000, 5)).unwrap();
    let cancel = |issuer: u64, number: u64| queue.cancel(reload(&(issuer, 5_u64, number)).unwrap());
    assert_eq!([cancel(9, 700 << 50), cancel(9, 1)], [Some(700), None]);
    assert_eq!([cancel(own.0, u64::MAX), cancel(own.0, 3 << 50)], [None; 2]);
    assert_eq!(cancel(own.0, own.2), Some(1000));
}

#[test]
fn a_save_that_panics_leaves_the_queue_usable() {
    struct Faulty;
    impl Serialize for Faulty {
        fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            panic!("cannot be saved")
        }
    }
    let queue = ConcurrentEventQueue::<Faulty>::from_iter([(1, Faulty)]);
    assert!(scope(|scope| scope.spawn(|| postcard::to_allocvec(&queue)).join()).is_err());
    assert!(queue.dequeue().is_some());
    assert_eq!(postcard::to_allocvec(&queue), Ok(vec![0, 0]));
}

/// The consumer overwrites each event that it takes, which no save may see.
#[test]
fn saves_race_with_a_consumer_and_each_other() {
    const EVENTS: u32 = 3000;
    let events = (0..EVENTS).map(|nth| (u64::from(nth / 3), Box::new(Cell::new(nth))));
    let queue = ConcurrentEventQueue::from_iter(events);
    scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                for _ in 0..10 {
                    let saved = Vec::from_iter(reload::<Queue>(&queue).unwrap());
                    assert!(saved.is_sorted() && saved.iter().all(|pair| pair.1 < EVENTS));
                    assert!(saved.last().is_none_or(|last| last.1 == EVENTS - 1));
                }
            });
        }
        for nth in 0..EVENTS {
            assert_eq!(queue.dequeue().unwrap().1.replace(u32::MAX), nth);
        }
    });
}
