//! `PrioritizedQueue`'s floats, and the ways to name its type.

use cotick::{NanPriority, PrioritizedQueue};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Item = (f64, usize);

fn queue_of(priorities: &[f64]) -> PrioritizedQueue<Item> {
    let mut queue = PrioritizedQueue::<Item>::new(|item| item.0);
    for (index, &priority) in priorities.iter().enumerate() {
        queue.add((priority, index)).unwrap();
    }
    queue
}

#[test]
fn nan_hands_the_item_back() {
    let mut queue = queue_of(&[1.0]);
    let error = queue.add((f64::NAN, 7)).unwrap_err();
    assert_eq!(error.to_string(), "the item's priority is NaN");
    let NanPriority((_, index)) = error;
    assert_eq!((index, queue.len()), (7, 1));
}

#[test]
fn nothing_is_before_or_after_nan() {
    let mut queue = queue_of(&[f64::NEG_INFINITY, f64::INFINITY]);
    assert_eq!(queue.remove_through(f64::NAN), []);
    assert_eq!(queue.first_priority_after(f64::NAN), None);
    assert_eq!(queue.len(), 2);
}

#[test]
fn the_two_zeros_are_one_priority() {
    let mut queue = queue_of(&[0.0, -0.0, 0.0, 5e-324]);
    assert_eq!(queue.first_priority_after(-0.0), Some(5e-324));
    assert!(
        queue
            .remove_through(-0.0)
            .iter()
            .map(|item| item.1)
            .eq(0..3)
    );
}

#[test]
fn a_capturing_function_can_be_named() {
    type Boxed = Box<dyn Fn(&u8) -> f64>;
    let scale = -1.0;
    let mut queue: PrioritizedQueue<u8, Boxed> =
        PrioritizedQueue::new(Box::new(move |&item| scale * f64::from(item)));
    [1, 2]
        .into_iter()
        .try_for_each(|item| queue.add(item))
        .unwrap();
    assert_eq!(format!("{queue:?}"), "[(-2.0, 2), (-1.0, 1)]");
}

fn priority() -> impl Strategy<Value = f64> {
    use prop::num::f64::{INFINITE, NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
    prop_oneof![
        POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO | INFINITE,
        (-8..8).prop_map(f64::from),
        -1.0..1.0
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn agrees_with_a_stable_sort(priorities in prop::collection::vec(priority(), 0..300), cut in priority()) {
        let mut queue = queue_of(&priorities);
        let mut sorted: Vec<Item> = priorities.into_iter().zip(0..).collect();
        sorted.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap());
        assert!(queue.iter().eq(&sorted));

        let (through, after) = sorted.split_at(sorted.partition_point(|item| item.0 <= cut));
        let next = after.first().map(|item| item.0);
        assert_eq!(queue.first_priority_after(cut), next);
        assert_eq!(queue.remove_through(cut), through);
        assert_eq!(queue.first_priority(), next);
        assert!(queue.into_iter().eq(after.iter().copied()));
    }
}
