//! Races in what orders the log: the front and its floor, the index, and the look-up by time.

use std::rc::Rc;

use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::{Acquire, Release};

use super::{Queue, explore};

/// An earlier event arrives while a consumer makes a new front. It must reach that front's floor.
#[test]
fn enqueue_with_a_new_front() {
    explore(3, &["a|xb"], |queue| {
        queue.add("a1 b5");
        let (_, batch) = queue.race(|queue| queue.add("x3"), Queue::batch);
        [batch, queue.rest()].join("|")
    });
}

/// The enqueuer looks at once, perhaps at a front whose maker has yet to scan for what it missed.
#[test]
fn a_new_front_is_not_trusted_too_soon() {
    explore(2, &["3"], |queue| {
        queue.add("a4");
        // After two searches of the log, the next makes a front.
        assert_eq!([queue.min_time(), queue.min_time()], [Some(4); 2]);
        let (time, _) = queue.race(
            |queue| {
                queue.add("x3");
                queue.min_time()
            },
            |queue| queue.min_time(),
        );
        time.unwrap().to_string()
    });
}

#[test]
fn dequeue_passes_over_no_event_that_was_there() {
    explore(3, &["a|b", "b|a"], |queue| {
        queue.add("b5");
        queue.sort();
        let returned = Rc::new(AtomicBool::new(false));
        let has_returned = returned.clone();
        let (_, first) = queue.race(
            move |queue| {
                queue.add("a1");
                returned.store(true, Release);
            },
            move |queue| {
                let (returned, first) = (has_returned.load(Acquire), queue.first());
                assert!(first == "a" || !returned);
                first
            },
        );
        [first, queue.rest()].join("|")
    });
}

/// The front shows `a` alone at its time. Only the floor tells of `b`.
#[test]
fn a_batch_has_the_ties_that_the_front_lacks() {
    explore(2, &["a|bc", "ab|c"], |queue| {
        queue.add("a5 c7");
        // After two searches of the log, the third makes a front of both.
        assert_eq!([(); 3].map(|()| queue.min_time()), [Some(5); 3]);
        let returned = Rc::new(AtomicBool::new(false));
        let has_returned = returned.clone();
        let (_, batch) = queue.race(
            move |queue| {
                queue.add("b5");
                returned.store(true, Release);
            },
            move |queue| {
                let (returned, batch) = (has_returned.load(Acquire), queue.batch());
                assert!(batch == "ab" || !returned);
                batch
            },
        );
        [batch, queue.rest()].join("|")
    });
}

/// One consumer's front is out of date by the time that it is ready.
#[test]
fn two_makers_of_a_front() {
    explore(1, &["a|b|cde", "b|a|cde"], |queue| {
        queue.add("d4 b2 c3 a1 e5");
        let (one, other) = queue.race(Queue::first, Queue::first);
        [one, other, queue.rest()].join("|")
    });
}

/// The consumer finds the first segment in the log, in the index, or in both.
#[test]
fn indexing_with_selecting() {
    explore(2, &["ab|cd"], |queue| {
        queue.add("c3 a1 b2");
        let (_, taken) = queue.race(
            |queue| queue.add("d4"),
            |queue| queue.dequeue_through(2).iter().map(|pair| pair.1).collect(),
        );
        [taken, queue.rest()].join("|")
    });
}

/// The enqueuer that fills the second segment finds the first not indexed, and does that too.
#[test]
fn a_slow_indexer_is_overtaken() {
    explore(1, &["abcdefgh"], |queue| {
        queue.add("h8 a1 f6");
        queue.race(|queue| queue.add("c3"), |queue| queue.flush("b2 g7 d4 e5"));
        queue.rest()
    });
}

/// The cancel's sweep puts a copy in the place of the block that the consumer is looking for.
#[test]
fn sweeping_with_selecting() {
    explore(1, &["a|"], |queue| {
        let keys = queue.add("a5 b1 c2 d3 e6 f7 g8 h9 i9");
        let last = keys[8];
        keys[1..8].iter().for_each(|&key| _ = queue.cancel(key));
        let (_, first) = queue.race(move |queue| queue.cancel(last), Queue::first);
        [first, queue.rest()].join("|")
    });
}

/// Each may enter the events in the look-up, or trust that the other has.
#[test]
fn two_searches_by_time() {
    explore(1, &["5|c|ab"], |queue| {
        queue.add("a1 b5 c7");
        queue.sort();
        let (next, taken) = queue.race(
            |queue| queue.next_time_after(1).unwrap(),
            |queue| String::from_iter(queue.dequeue_all_at(7)),
        );
        [next.to_string(), taken, queue.rest()].join("|")
    });
}

/// The worst schedule for a drain: a new event arrives after each of its steps.
#[test]
fn draining_ends_while_others_enqueue() {
    explore(0, &["abcde|xxxxx"], |queue| {
        queue.add("a1 b2 c3 d4 e5");
        let mut drained = String::new();
        queue.drain_through(u64::MAX, |time, event| {
            drained.push(event);
            assert!(drained.len() <= 5, "the drain follows the enqueuers");
            queue.enqueue('x', time + 1);
            queue.min_time();
        });
        [drained, queue.rest()].join("|")
    });
}
