//! The time types: their order, in and out of a queue, and their limits.

use std::collections::HashSet;
use std::time::Duration;

use cotick::{FloatTime, Nanos, SortedEventQueue, Time, TimeError};

/// Checks that times which are given in ascending order compare so, and come out of a queue so.
fn assert_ascending<T: Time>(times: &[T]) {
    assert!(times.windows(2).all(|pair| pair[0] < pair[1]));
    let queue: SortedEventQueue<(), T> = times.iter().rev().map(|&time| (time, ())).collect();
    assert_eq!(
        queue.into_iter().map(|(time, ())| time).collect::<Vec<_>>(),
        times
    );
}

fn float(time: f64) -> FloatTime {
    FloatTime::new(time).unwrap()
}

#[test]
fn integers_keep_their_order_and_refuse_overflow() {
    macro_rules! check {
        ($($int:ty)*) => {$(
            let (min, max) = (<$int>::MIN, <$int>::MAX);
            assert_ascending(&[min, min + 1, max / 2, max / 2 + 1, max - 1, max]);
            assert_eq!((max - 1).try_add(1), Ok(max));
            assert_eq!(max.try_add(1), Err(TimeError::Overflow));
            assert_eq!((max - 6).try_add_periods(2, 3), Ok(max));
            assert_eq!((max - 6).try_add_periods(2, 4), Err(TimeError::Overflow));
            assert_eq!(max.try_add_periods(max, u64::MAX), Err(TimeError::Overflow));
        )*};
    }
    check!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
    assert_ascending(&[-1i32, 0, 1]);
    assert_eq!(i8::MIN.try_add(-1), Err(TimeError::Overflow));
    assert_eq!(i8::MIN.try_add_periods(1, 255), Ok(i8::MAX));
}

#[test]
fn floats_keep_their_order_with_no_epsilon() {
    let positive = [
        5e-324,
        f64::MIN_POSITIVE,
        1.0,
        1.0f64.next_up(),
        f64::MAX,
        f64::INFINITY,
    ];
    let negative = positive.iter().rev().map(|time| -time);
    let times: Vec<_> = negative.chain([0.0]).chain(positive).map(float).collect();
    assert_ascending(&times);
}

#[test]
fn the_two_zeros_are_one_time() {
    let zeros = [
        float(0.0),
        float(-0.0),
        float(-1.0).try_add(1.0).unwrap(),
        FloatTime::ZERO,
    ];
    assert_eq!(HashSet::from(zeros).len(), 1);
    let mut queue: SortedEventQueue<_, _> = zeros.into_iter().zip(0..).collect();
    assert_eq!(
        queue.dequeue_all(),
        Some((FloatTime::ZERO, vec![0, 1, 2, 3]))
    );
}

#[test]
fn floats_refuse_nan_and_overflow_but_not_infinity() {
    let infinity = float(f64::INFINITY);
    assert_eq!(FloatTime::try_from(-f64::NAN), Err(TimeError::NotANumber));
    assert_eq!(float(1.0).try_add(f64::NAN), Err(TimeError::NotANumber));
    assert_eq!(
        infinity.try_add(f64::NEG_INFINITY),
        Err(TimeError::NotANumber)
    );
    assert_eq!(float(f64::MAX).try_add(f64::MAX), Err(TimeError::Overflow));
    assert_eq!(
        float(0.0).try_add_periods(f64::MAX, 2),
        Err(TimeError::Overflow)
    );
    assert_eq!(float(1.0).try_add(f64::INFINITY), Ok(infinity));
    assert_eq!(infinity.try_add(1.0), Ok(infinity));
}

#[test]
fn float_periods_do_not_drift() {
    let summed = (0..10).try_fold(FloatTime::ZERO, |time, _| time.try_add(0.1));
    assert_ne!(summed, Ok(float(1.0)));
    assert_eq!(FloatTime::ZERO.try_add_periods(0.1, 10), Ok(float(1.0)));
}

#[test]
fn nanos_are_exact_up_to_their_limit() {
    let (one, longest) = (Duration::from_nanos(1), Duration::from_nanos(u64::MAX));
    let last = Nanos::new(longest).unwrap();
    assert_ascending(&[Nanos::ZERO, Nanos::from_nanos(1), last]);
    assert_eq!(Duration::from(last), longest);
    assert_eq!(Nanos::new(longest + one), Err(TimeError::Overflow));
    assert_eq!(last.try_add(one), Err(TimeError::Overflow));
    assert_eq!(Nanos::ZERO.try_add(Duration::MAX), Err(TimeError::Overflow));
    assert_eq!(Nanos::ZERO.try_add_periods(one, u64::MAX), Ok(last));
    assert_eq!(
        Nanos::ZERO.try_add_periods(one * 2, u64::MAX),
        Err(TimeError::Overflow)
    );
}
