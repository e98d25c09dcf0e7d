//! The runner gives what a plain loop would.

use std::ops::ControlFlow::{Break, Continue};
use std::panic::{catch_unwind, resume_unwind};
use std::sync::Barrier;

use cotick::study::Runner;
use rayon::prelude::*;

fn runners() -> impl Iterator<Item = Runner> {
    [0, 1, 2, 7].into_iter().map(|n| Runner::new().threads(n))
}

#[test]
fn results_come_in_order() {
    for runner in runners() {
        for numbers in [0..0, 5..6, 3..5, 0..5000, u64::MAX - 9..u64::MAX] {
            let expected = Vec::from_iter(numbers.clone());
            assert_eq!(runner.map(numbers, |number| number), expected);
        }
    }
}

#[test]
fn jobs_overlap_and_each_has_its_share_of_the_threads() {
    for (jobs, share) in [(4, 1), (2, 2)] {
        let barrier = Barrier::new(jobs);
        let shares = Runner::new().threads(4).map(0..jobs as u64, |_| {
            barrier.wait();
            rayon::current_num_threads()
        });
        assert_eq!(shares, vec![share; jobs]);
    }
}

#[test]
fn a_break_ends_an_endless_range_of_jobs_that_use_rayon() {
    for runner in runners() {
        let job = |number| (0..number).into_par_iter().count();
        let mut seen = Vec::new();
        let end = runner.try_for_each(0..u64::MAX, job, |number, count| {
            seen.push(count);
            if number == 300 {
                Break("enough")
            } else {
                Continue(())
            }
        });
        assert_eq!((end, seen), (Break("enough"), Vec::from_iter(0..=300)));
    }
}

#[test]
fn the_first_panic_in_order_reaches_the_caller_unless_it_has_stopped() {
    let job = |number: u64| {
        if number >= 40 {
            resume_unwind(Box::new(number));
        }
    };
    for runner in runners() {
        let panic = catch_unwind(|| runner.map(0..u64::MAX, job)).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&40_u64));
        let stop = |number, ()| {
            if number == 39 {
                Break(())
            } else {
                Continue(())
            }
        };
        assert!(runner.try_for_each(0..100, job, stop).is_break());
    }
}
