//! Interleavings that threads meet only by luck, played out on one.

use std::sync::Arc;

use super::ConcurrentEventQueue;
use super::run::Run;

#[test]
fn a_drain_takes_all_the_old_events_and_leaves_the_new() {
    for (gap, lead) in [(1, 0), (1, 1), (2, 1), (10, 1), (10, 25), (7, 5000)] {
        let old = Vec::from_iter((0..300).map(|nth| (nth * gap, "old")));
        let queue = ConcurrentEventQueue::<_>::from_iter(old.clone());
        let mut taken = Vec::new();
        queue.drain_through(u64::MAX, |time, event| {
            assert_eq!(event, "old");
            queue.enqueue("new", time + lead);
            taken.push((time, event));
        });
        assert_eq!((taken, queue.len()), (old, 300));
    }
}

#[test]
fn a_run_closes_only_when_spent_and_then_hands_events_back() {
    let mut run = Run::new(['a'].into_iter(), 4);
    assert_eq!(run.append('b'), Ok(1));
    assert_eq!((run.len(), run.close()), (2, false));
    assert_eq!(String::from_iter(run.drain()), "ab");
    assert!(run.close());
    assert_eq!((run.append('c'), run.len()), (Err('c'), 0));
}

#[test]
fn of_two_takers_with_one_offer_the_second_gets_what_is_left() {
    let run = Run::new("ab".chars(), 2);
    let [one, other, late] = [(); 3].map(|()| run.offers().next().unwrap());
    let (one, other) = (one.first().take(), other.take());
    assert_eq!((one.emptied, other.emptied), (false, true));
    assert_eq!(Vec::from_iter(one), [(0, 'a')]);
    assert_eq!(Vec::from_iter(other), [(1, 'b')]);
    assert_eq!(late.take().len(), 0);
}

#[test]
fn events_that_are_taken_but_not_read_are_dropped() {
    let token = Arc::new(());
    let run = Run::new(std::iter::repeat_n(token.clone(), 2), 2);
    drop(run.offers().next().unwrap().take());
    assert_eq!(Arc::strong_count(&token), 1);
}
