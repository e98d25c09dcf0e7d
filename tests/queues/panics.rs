//! A panic in the user's code leaves a queue usable, and every event is still dropped once.

use std::rc::Rc;

use cotick::{PrioritizedQueue, SortedEventQueue};

use crate::tracked::{Census, Tracked, panics};

/// A queue that is only a front, and one that has a wheel.
const LENGTHS: [u32; 2] = [8, 500];

fn queue_with_a_bad_drop(len: u32) -> (SortedEventQueue<Tracked, u32>, Rc<Census>) {
    let census = Rc::new(Census::default());
    census.fail_to_drop.set(Some(5));
    let queue = (0..len)
        .map(|number| (number / 2, census.event(number)))
        .collect();
    (queue, census)
}

#[test]
fn clear_empties_the_queue_though_a_drop_panics() {
    for len in LENGTHS {
        let (mut queue, census) = queue_with_a_bad_drop(len);
        let key = queue.enqueue(census.event(len), 0);
        assert!(panics(|| queue.clear()));
        assert_eq!(
            (queue.len(), queue.min_time(), census.alive.get()),
            (0, None, 0)
        );
        queue.enqueue(census.event(1), 3);
        assert!(queue.cancel(key).is_none());
        assert_eq!(queue.dequeue(), Some((3, census.event(1))));
    }
}

#[test]
fn dropping_a_queue_or_its_iterator_drops_the_rest_after_a_panic() {
    for len in LENGTHS {
        let (queue, census) = queue_with_a_bad_drop(len);
        assert!(panics(|| drop(queue)));
        assert_eq!(census.alive.get(), 0);

        let (queue, census) = queue_with_a_bad_drop(len);
        assert!(panics(|| queue.into_iter().for_each(drop)));
        assert_eq!(census.alive.get(), 0);
    }
}

#[test]
fn a_batch_has_left_the_queue_before_it_is_dropped() {
    for len in LENGTHS {
        let (mut queue, census) = queue_with_a_bad_drop(len);
        assert!(panics(|| drop(queue.dequeue_through(2))));
        assert_eq!((queue.min_time(), queue.len()), (Some(3), len as usize - 6));
        assert_eq!(census.alive.get(), queue.len());
    }
}

#[test]
fn a_panicking_priority_function_leaves_the_queue_as_it_was() {
    let mut queue = PrioritizedQueue::new(|item: &Option<f64>| item.expect("a priority"));
    queue.add(Some(1.0)).unwrap();
    assert!(panics(|| queue.add(None)));
    assert!(queue.into_iter().eq([Some(1.0)]));
}
