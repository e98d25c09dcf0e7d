//! Races in the log, between adding and taking events. loom also checks each access to an event's cell.

use std::rc::Rc;

use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::{Acquire, Release};

use super::{Queue, explore};

#[test]
fn enqueue_with_dequeue() {
    explore(1, &["a||b", "a|b|", "|a|b", "||ab"], |queue| {
        let (_, taken) = queue.race(
            |queue| queue.add("a5 b5"),
            |queue| [queue.first(), queue.first()].join("|"),
        );
        [taken, queue.rest()].join("|")
    });
}

/// Each may have to make the chunk and the nodes above it, and the last slot of a segment is theirs.
#[test]
fn two_enqueuers() {
    explore(2, &["abcxy", "abcyx"], |queue| {
        queue.add("a5 b5 c5");
        queue.race(|queue| queue.add("x5"), |queue| queue.add("y5"));
        queue.rest()
    });
}

/// The consumer makes a front beyond the slot of an enqueuer that is slow, which must then take another.
#[test]
fn a_slow_enqueuer_is_put_back() {
    explore(1, &["x|a"], |queue| {
        let (_, batch) = queue.race(
            |queue| queue.add("a5"),
            |queue| {
                queue.add("x1");
                queue.batch()
            },
        );
        [batch, queue.rest()].join("|")
    });
}

#[test]
fn a_slow_flush_keeps_its_order() {
    explore(1, &["x|abc"], |queue| {
        let (_, first) = queue.race(
            |queue| queue.flush("a5 b5 c5"),
            |queue| {
                queue.add("x1");
                queue.first()
            },
        );
        [first, queue.rest()].join("|")
    });
}

/// The consumer selects a front, and samples the slots that the flush has reserved but not written.
#[test]
fn a_selection_voids_all_of_a_flush_or_none() {
    explore(2, &["1|xab"], |queue| {
        (queue.add("p9 q9 r9 s9").into_iter()).for_each(|key| _ = queue.cancel(key));
        let (_, time) = queue.race(
            |queue| queue.flush("a5 b5"),
            |queue| {
                queue.add("x1");
                queue.min_time()
            },
        );
        format!("{}|{}", time.unwrap(), queue.rest())
    });
}

#[test]
fn flush_with_dequeue_all() {
    explore(2, &["a|bcde", "ab|cde", "abcd|e", "abcde|"], |queue| {
        queue.add("a5");
        let (_, batch) = queue.race(|queue| queue.flush("b5 c5 d5 e5"), Queue::batch);
        [batch, queue.rest()].join("|")
    });
}

#[test]
fn two_consumers() {
    explore(1, &["a|b|c", "c|ab|"], |queue| {
        queue.add("a5 b5 c6");
        queue.sort();
        let (one, batch) = queue.race(Queue::first, Queue::batch);
        [one, batch, queue.rest()].join("|")
    });
}

#[test]
fn cancel_with_dequeue() {
    explore(3, &["a|b|", "|a|b"], |queue| {
        let a = queue.add("a5 b5")[0];
        let (cancelled, first) = queue.race(move |queue| queue.cancelled(a), Queue::first);
        [cancelled, first, queue.rest()].join("|")
    });
}

#[test]
fn two_consumers_take_only_what_is_due() {
    explore(2, &["a||b", "|a|b"], |queue| {
        queue.add("a5 b9");
        let due = |queue: &Queue| String::from_iter(queue.dequeue_due(7).map(|(_, event)| event));
        let (one, other) = queue.race(due, due);
        [one, other, queue.rest()].join("|")
    });
}

/// The two cancels empty the last two chunks beneath a node of the directory.
#[test]
fn chunks_and_nodes_are_retired() {
    explore(1, &["d|h|i"], |queue| {
        let keys = queue.add("a1 b1 c1 d2 e1 f1 g1 h2 i3");
        assert_eq!(queue.batch(), "abcefg");
        let (d, h) = (keys[3], keys[7]);
        let (d, h) = queue.race(
            move |queue| queue.cancelled(d),
            move |queue| queue.cancelled(h),
        );
        assert!(keys[..8].iter().all(|&key| queue.cancel(key).is_none()));
        [d, h, queue.rest()].join("|")
    });
}

/// `min_time` answers from two counters if it can, and no event may hide between their changes.
#[test]
fn the_shortcut_in_min_time_hides_no_event() {
    explore(3, &["a"], |queue| {
        queue.add("a5");
        let (_, seen) = queue.race(
            |queue| queue.cancel(queue.enqueue('b', 6)),
            |queue| (queue.min_time(), queue.looks_empty()),
        );
        assert_eq!(seen, (Some(5), false));
        queue.rest()
    });
}

/// As above, but the event that comes and goes is counted in by one thread and out by another.
#[test]
fn the_shortcut_in_min_time_with_two_other_threads() {
    explore(1, &["a"], |queue| {
        queue.add("a5");
        let observer = queue.spawn(|queue| queue.min_time());
        let key = queue.enqueue('b', 6);
        queue.spawn(move |queue| queue.cancel(key)).join().unwrap();
        assert_eq!(observer.join().unwrap(), Some(5));
        queue.rest()
    });
}

/// One thread notes that the queue is empty while the other enqueues.
#[test]
fn the_shortcut_in_min_time_sees_an_enqueue_that_has_returned() {
    explore(3, &["None|b", "Some(6)|b"], |queue| {
        queue.cancel(queue.enqueue('a', 5));
        let returned = Rc::new(AtomicBool::new(false));
        let has_returned = returned.clone();
        let (_, seen) = queue.race(
            move |queue| {
                queue.enqueue('b', 6);
                returned.store(true, Release);
            },
            move |queue| {
                let (returned, time) = (has_returned.load(Acquire), queue.min_time());
                assert!(time.is_some() || !returned);
                time
            },
        );
        assert!(!queue.looks_empty());
        let outcome = format!("{seen:?}|{}", queue.rest());
        assert!(queue.is_empty() && queue.looks_empty());
        outcome
    });
}

/// The queue is never empty, though the one event that it starts with goes.
#[test]
fn a_queue_that_was_never_empty_is_not_called_so() {
    explore(2, &["5", "6"], |queue| {
        let a = queue.add("a5")[0];
        let (_, time) = queue.race(
            move |queue| (queue.add("b6"), queue.cancel(a)),
            |queue| queue.min_time(),
        );
        time.unwrap().to_string()
    });
}

#[test]
fn viewing_with_enqueue_and_dequeue() {
    explore(3, &["a|a|b", "ab|a|b", "b|a|b"], |queue| {
        queue.add("a5");
        let (taken, seen) = queue.race(
            |queue| {
                queue.add("b5");
                queue.first()
            },
            |queue| queue.with_parts(|_, events| events.map(|(_, _, event)| event).collect()),
        );
        let mut queue = Rc::into_inner(queue.queue).unwrap();
        let left = queue.iter().map(|(_, event)| event).collect();
        [seen, taken, left].join("|")
    });
}
