//! Cases that random calls do not reach.

use std::collections::BTreeSet;
use std::sync::Arc;

use cotick::{ConcurrentEventQueue, FloatTime};

#[test]
fn a_key_matches_nothing_on_another_queue() {
    let [one, other] = [(); 2].map(|()| ConcurrentEventQueue::<char>::new());
    let key = one.enqueue('a', 5);
    other.enqueue('b', 5);
    assert_eq!((other.cancel(key), other.reschedule(key, 9)), (None, None));
    assert_eq!(
        (one.cancel(key), other.dequeue()),
        (Some('a'), Some((5, 'b')))
    );
}

#[test]
fn signed_and_float_times_keep_their_order() {
    let signed = ConcurrentEventQueue::from_iter([(3_i8, 'c'), (i8::MIN, 'a'), (-1, 'b')]);
    assert_eq!(signed.next_time_after(i8::MAX), None);
    assert_eq!(signed.dequeue_through(0), [(i8::MIN, 'a'), (-1, 'b')]);

    let time = |time| FloatTime::new(time).unwrap();
    let events = [(f64::INFINITY, 'd'), (0.0, 'b'), (-0.0, 'c'), (-1.5, 'a')];
    let floats = ConcurrentEventQueue::from_iter(events.map(|(at, event)| (time(at), event)));
    assert_eq!(floats.dequeue_all_at(time(-0.0)), ['b', 'c']);
    assert_eq!(
        Vec::from_iter(floats),
        [(time(-1.5), 'a'), (time(f64::INFINITY), 'd')]
    );
}

/// Sorting groups up to 64 times and counts beyond, and a large queue is prefetched.
#[test]
fn a_large_queue_keeps_its_order_with_any_number_of_times() {
    for (times, pending) in [
        (2, 5000),
        (16, 17_000),
        (64, 5000),
        (65, 5000),
        (1 << 30, 5000),
    ] {
        // Uneven gaps make the times collide in a hash table.
        let time_of = |event: u64| scattered(scattered(event) % times);
        let (queue, mut model) = (ConcurrentEventQueue::new(), BTreeSet::new());
        let add = |model: &mut BTreeSet<_>, event, time| {
            let key = queue.enqueue(event, time);
            if event % 11 == 0 {
                assert_eq!(queue.cancel(key), Some(event));
            } else {
                model.insert((time, event));
            }
        };
        (0..pending).for_each(|event| add(&mut model, event, time_of(event)));
        for event in pending..pending + 5000 {
            assert_eq!(queue.dequeue(), model.pop_first());
            add(&mut model, event, time_of(event));
        }
        while let Some((time, events)) = queue.dequeue_all() {
            assert!(
                events
                    .into_iter()
                    .all(|event| model.pop_first() == Some((time, event)))
            );
            assert!(model.first().is_none_or(|&(next, _)| next > time));
        }
        assert!(model.is_empty());
    }
}

fn scattered(nth: u64) -> u64 {
    let mixed = nth.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 32).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 16
}

#[test]
fn events_may_have_any_size() {
    fn round_trip<const SIZE: usize>() {
        let event = |nth: usize| [nth as u8; SIZE];
        let mut queue = ConcurrentEventQueue::<_>::new();
        (0..300).for_each(|nth| _ = queue.enqueue(event(nth), 1));
        queue.extend((300..600).map(|nth| (1, event(nth))));
        assert!(queue.dequeue_all() == Some((1, (0..600).map(event).collect())));
    }
    round_trip::<0>();
    round_trip::<500>();
    round_trip::<20_000>();
}

#[test]
fn events_keep_their_alignment() {
    #[repr(align(512))]
    struct Aligned(u64);
    let mut queue = ConcurrentEventQueue::new();
    (0..100).for_each(|nth| _ = queue.enqueue(Aligned(nth), nth.min(50)));
    assert!((queue.iter()).all(|(_, event)| std::ptr::from_ref(event).addr() % 512 == 0));
    let events = queue.dequeue_through(50).into_iter();
    assert!(events.map(|(_, event)| event.0).eq(0..100));
}

#[test]
fn an_event_may_use_the_queue_as_it_is_dropped() {
    struct Echo(Option<Arc<ConcurrentEventQueue<Echo>>>);
    impl Drop for Echo {
        fn drop(&mut self) {
            if let Some(queue) = &self.0 {
                queue.enqueue(Echo(None), 1);
            }
        }
    }
    let queue = Arc::new(ConcurrentEventQueue::new());
    (0..10).for_each(|_| _ = queue.enqueue(Echo(Some(queue.clone())), 1));
    queue.clear();
    assert_eq!((queue.len(), Arc::strong_count(&queue)), (10, 1));
}

#[test]
fn a_producer_flushes_even_as_its_thread_panics() {
    let queue = ConcurrentEventQueue::<char>::new();
    let ended = std::thread::scope(|scope| {
        let work = || {
            let mut producer = queue.producer();
            producer.enqueue('a', 1);
            assert_eq!(format!("{producer:?}"), "Producer { buffered: 1, .. }");
            std::panic::panic_any(7_u8);
        };
        scope.spawn(work).join()
    });
    assert_eq!(ended.unwrap_err().downcast_ref(), Some(&7_u8));
    assert_eq!(format!("{queue:?}"), "ConcurrentEventQueue { len: 1, .. }");
    assert_eq!(queue.dequeue(), Some((1, 'a')));
}

#[test]
fn the_owning_iterator_knows_how_many_are_left() {
    let mut events =
        ConcurrentEventQueue::<_>::from_iter([(2, 'b'), (1, 'a'), (2, 'c')]).into_iter();
    assert_eq!((events.next(), events.len()), (Some((1, 'a')), 2));
}
