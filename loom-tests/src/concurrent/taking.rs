//! Races between adding and taking events. loom also checks each access to an event's cell.
//!
//! An outcome lists what each call got, and last what was left, with `|` between.

use std::rc::Rc;

use super::{Extent, Place, Queue, Timeline, explore};

#[test]
fn enqueue_with_dequeue() {
    explore(3, &["a||bc", "a|b|c"], |queue| {
        queue.open_run('a', 5);
        let (_, taken) = queue.race(
            |queue| [queue.enqueue('b', 5), queue.enqueue('c', 5)],
            |queue| [queue.dequeue(), queue.dequeue()].join("|"),
        );
        [taken, queue.rest()].join("|")
    });
}

#[test]
fn dequeue_passes_over_no_earlier_event() {
    explore(3, &["a|bc", "b|ac"], |queue| {
        queue.push_alone(5, 'b');
        let (_, first) = queue.race(
            |queue| [queue.enqueue('c', 9), queue.enqueue('a', 1)],
            Queue::dequeue,
        );
        [first, queue.rest()].join("|")
    });
}

#[test]
fn two_enqueuers_overflow_a_run() {
    explore(4, &["by|acx", "by|axc"], |queue| {
        queue.open_run('a', 5);
        let ([b, _], [_, y]) = queue.race(
            |queue| [queue.enqueue('b', 5), queue.enqueue('c', 5)],
            |queue| [queue.enqueue('x', 5), queue.enqueue('y', 5)],
        );
        [queue.cancelled(b) + &queue.cancelled(y), queue.rest()].join("|")
    });
}

#[test]
fn two_consumers() {
    let outcomes = ["a|bc|d", "c|ab|d", "d|abc|"];
    explore(2, &outcomes, |queue| {
        queue.publish(5, ['a', 'b', 'c'].into_iter());
        queue.push_alone(6, 'd');
        let (one, batch) = queue.race(Queue::dequeue, Queue::dequeue_all);
        [one, batch, queue.rest()].join("|")
    });
}

#[test]
fn cancel_with_dequeue() {
    explore(4, &["a|b|", "|a|b"], |queue| {
        let a = queue.open_run('a', 5);
        queue.enqueue('b', 5);
        let (cancelled, first) = queue.race(move |queue| queue.cancelled(a), Queue::dequeue);
        [cancelled, first, queue.rest()].join("|")
    });
}

#[test]
fn flush_with_dequeue_all() {
    let outcomes = ["a|bcdef", "abcde|f", "abcdef|"];
    explore(2, &outcomes, |queue| {
        queue.open_run('a', 5);
        let (_, batch) = queue.race(
            |queue| queue.publish(5, ['b', 'c', 'd', 'e', 'f'].into_iter()),
            Queue::dequeue_all,
        );
        [batch, queue.rest()].join("|")
    });
}

#[test]
fn append_with_close() {
    explore(3, &["ab|c"], |queue| {
        let a = queue.open_run('a', 5);
        let ([b, _], cancelled) = queue.race(
            |queue| [queue.enqueue('b', 5), queue.enqueue('c', 5)],
            move |queue| queue.cancelled(a),
        );
        [cancelled + &queue.cancelled(b), queue.rest()].join("|")
    });
}

#[test]
fn two_cancels_leave_no_spent_run() {
    explore(4, &["a|c"], |queue| {
        let a = queue.open_run('a', 5);
        let [b, c] = [queue.enqueue('b', 5), queue.enqueue('c', 5)];
        queue.cancel(b);
        let (a, c) = queue.race(
            move |queue| queue.cancelled(a),
            move |queue| queue.cancelled(c),
        );
        assert!(queue.runs.is_empty());
        [a, c].join("|")
    });
}

/// A consumer has passed an empty word when `b` lands in it, and `c` in the next.
#[test]
fn fifo_across_words() {
    explore(3, &["|bc", "b|c"], |queue| {
        // As a taker leaves it that has not yet come to close the run.
        queue.open_run('a', 5);
        let entry = queue.runs.front(&crate::skiplist::pin()).unwrap();
        drop(entry.value().offer_at(0).unwrap().take());
        let (_, first) = queue.race(
            |queue| [queue.enqueue('b', 5), queue.enqueue('c', 5)],
            Queue::dequeue,
        );
        [first, queue.rest()].join("|")
    });
}

/// A consumer has found the first run when `a` is linked before it, and `b` appended to it.
#[test]
fn fifo_across_runs() {
    explore(2, &["|ab", "a|b", "ab|"], |queue| {
        let early = queue.reserve(1);
        queue.open_run('x', 5);
        let (_, batch) = queue.race(
            move |queue| {
                queue.publish_at(Place::new(5, early), std::iter::once('a'));
                queue.enqueue('b', 5)
            },
            Queue::dequeue_all,
        );
        [batch.replace('x', ""), queue.rest()].join("|")
    });
}

#[test]
fn viewing_with_enqueue_and_dequeue() {
    explore(4, &["a|a|b", "ab|a|b", "b|a|b"], |queue| {
        queue.open_run('a', 5);
        let (taken, seen) = queue.race(
            |queue| {
                queue.enqueue('b', 5);
                queue.dequeue()
            },
            |queue| queue.hold(|events| events.iter().map(|(_, event)| *event).collect()),
        );
        let mut timeline = Rc::into_inner(queue.timeline).unwrap();
        let left = timeline.iter().map(|(_, event)| event).collect();
        [seen, taken, left].join("|")
    });
}

/// The worst schedule for a drain: a new run arrives after each of its steps.
#[test]
fn draining_ends_while_others_enqueue() {
    explore(0, &["ab|xx"], |queue| {
        queue.push_alone(5, 'a');
        queue.push_alone(6, 'b');
        let mut drained = String::new();
        queue.drain(0..=u64::MAX, Extent::AllTimes, |run, taken| {
            drained.extend(taken.map(|(_, event)| event));
            assert!(drained.len() <= 2, "the drain follows the enqueuers");
            queue.push_alone(run.time, 'x');
        });
        [drained, queue.rest()].join("|")
    });
}

/// Enqueuers at rising times must not lead a drain on, even with an event far beyond them.
/// It would remove the spent run at 9 if it went there.
#[test]
fn draining_does_not_follow_rising_times() {
    explore(0, &["abz|9|xx"], |queue| {
        let guard = &crate::skiplist::pin();
        for (time, event) in [(5, 'a'), (8, 'b'), (u64::MAX, 'z')] {
            queue.push_alone(time, event);
        }
        let mut drained = String::new();
        queue.drain(0..=u64::MAX, Extent::AllTimes, |run, taken| {
            drained.extend(taken.map(|(_, event)| event));
            if run.time == 5 {
                queue.push_alone(6, 'x');
                queue.push_alone(7, 'x');
            } else if run.time == 8 {
                queue.push_alone(9, '-');
                let (_, run) = queue.entries(9, guard).next().unwrap();
                drop(run.offer_at(0).unwrap().take());
            }
        });
        let last = queue.last_time(u64::MAX, guard).to_string();
        [drained, last, queue.rest()].join("|")
    });
}

/// Every placing of older and newer runs at a few times, the extremes among them.
#[test]
fn walks_skip_the_newer_runs_and_no_others() {
    const TIMES: [u64; 5] = [0, 1, 2, u64::MAX - 1, u64::MAX];
    for placing in 0..1 << (2 * TIMES.len()) {
        loom::model(move || {
            let timeline = Timeline::new();
            // A drain begins with the first event that it finds.
            let mut older = vec![timeline.push_alone(0, ())];
            for (nth, time) in TIMES.into_iter().enumerate() {
                if placing >> (2 * nth) & 1 == 1 {
                    older.push(timeline.push_alone(time, ()));
                }
                if placing >> (2 * nth) & 2 == 2 {
                    timeline.publish_at(Place::new(time, 99), std::iter::once(()));
                }
            }
            let seen = timeline.hold(|events| Vec::from_iter(events.iter().map(|event| event.0)));
            let mut drained = Vec::new();
            timeline.drain(0..=u64::MAX, Extent::AllTimes, |run, _| drained.push(run));
            assert_eq!((&seen, &drained), (&older, &older));
        });
    }
}

/// On a bare run, since loom lets the queue's `SeqCst` fences order more than real ones do.
#[test]
fn append_with_take() {
    explore(4, &["a", "ab"], |queue| {
        let run = Rc::new(super::run::Run::new(std::iter::once('a'), 2));
        let same = run.clone();
        let (slot, taken) = queue.race(
            move |_| same.append('b'),
            move |_| {
                run.offers()
                    .flat_map(|offer| offer.take())
                    .map(|(_, event)| event)
                    .collect()
            },
        );
        assert_eq!(slot, Ok(1));
        taken
    });
}
