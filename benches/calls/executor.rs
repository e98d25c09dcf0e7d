//! `Executor`.

use cotick::{Executor, Outcome};
use cotick_benches::serial::{Buckets, Queue};

use crate::model::target;
use crate::{Call, Settle};

fn empty(_: u64) -> Executor<u64> {
    Executor::new().threads(1)
}

fn schedule_all(executor: &mut Executor<u64>, len: u64) -> u64 {
    (0..len).for_each(|n| executor.schedule(n, target(n, len).1).unwrap());
    len
}

fn push_all(queue: &mut Buckets<u64>, len: u64) -> u64 {
    (0..len).for_each(|n| queue.push(target(n, len).1, n));
    len
}

pub fn scheduled(len: u64) -> Executor<u64> {
    let mut executor = empty(len);
    schedule_all(&mut executor, len);
    executor
}

fn pushed(len: u64) -> Buckets<u64> {
    let mut queue = Buckets::default();
    push_all(&mut queue, len);
    queue
}

/// Squares the events a batch at a time, and sums the results.
fn squares(executor: &mut Executor<u64>) -> u64 {
    let (mut results, mut sum) = (Vec::new(), 0);
    while executor.pending() > 0 {
        let outcome = executor.step_into(&mut results, |n, _| n * n).unwrap();
        assert_ne!(outcome, Outcome::Stopped);
        sum += results.drain(..).sum::<u64>();
    }
    sum
}

fn plain_squares(queue: &mut Buckets<u64>) -> u64 {
    let (mut batch, mut results, mut sum) = (Vec::new(), Vec::new(), 0);
    while queue.pop_all(&mut batch).is_some() {
        results.extend(batch.iter().map(|n| n * n));
        sum += results.drain(..).sum::<u64>();
    }
    sum
}

impl Settle for Executor<u64> {
    fn settle(mut self) -> u64 {
        squares(&mut self)
    }
}

impl Settle for Buckets<u64> {
    fn settle(mut self) -> u64 {
        plain_squares(&mut self)
    }
}

pub fn calls() -> Vec<Call> {
    vec![
        Call::new("executor/schedule")
            .by("cotick", empty, schedule_all)
            .by("plain", |_| Buckets::default(), push_all),
        Call::new("executor/step_into")
            .by("cotick", scheduled, |executor, _| squares(executor))
            .by("plain", pushed, |queue, _| plain_squares(queue)),
    ]
}
