//! The executor's order and failures.

use std::panic::resume_unwind;

use cotick::{ErrorKind, Executor, ExecutorContext, Outcome, Placement, after, at};

fn on_any_threads<E: Send>(test: impl Fn(Executor<E>)) {
    for (threads, placement) in [
        (1, Placement::Even),
        (2, Placement::Measured),
        (3, Placement::Even),
        (8, Placement::Random(2)),
    ] {
        test(Executor::new().threads(threads).placement(placement));
    }
}

#[test]
fn follow_ups_keep_their_parents_order() {
    on_any_threads(|mut executor| {
        let count = 3000;
        executor
            .queue()
            .producer()
            .extend((0..count).map(|n| (n / 1000, n)));
        let handler = |n: u64, cx: &mut ExecutorContext<u64>| {
            cx.schedule(2 * n, 9);
            cx.schedule(2 * n + 1, 9);
        };
        assert_eq!(executor.run_until(9, handler), Ok(Outcome::Reached));
        executor.schedule(2 * count, 9).unwrap();
        executor.queue().enqueue(u64::MAX, 9);
        assert_eq!(executor.pending() as u64, 2 * count + 2);

        let mut results = Vec::new();
        executor.step_into(&mut results, |n, _| n).unwrap();
        assert!(
            results
                .into_iter()
                .eq([u64::MAX].into_iter().chain(0..=2 * count))
        );
        assert_eq!(executor.step(|_, _| unreachable!()), Ok(Outcome::Empty));
    });
}

#[test]
fn phases_rounds_and_stopping() {
    on_any_threads(|mut executor| {
        executor.schedule("phase", at(1).phase(1)).unwrap();
        executor.schedule("first", 1).unwrap();
        let mut order = Vec::new();
        let handler = |name, cx: &mut ExecutorContext<_>| {
            match name {
                "first" => cx.schedule("round", after(0)),
                "phase" => cx.stop(),
                _ => {}
            }
            (name, cx.phase())
        };
        while executor.step_into(&mut order, handler) == Ok(Outcome::Paused) {}
        assert_eq!(order, [("first", 0), ("round", 0), ("phase", 1)]);
        assert_eq!(
            executor.schedule("past", 1).unwrap_err().event,
            Some("past")
        );
    });
}

#[test]
fn failures_come_in_batch_order_and_lose_no_other_result() {
    on_any_threads(|mut executor| {
        (0..100).for_each(|n| executor.schedule(n, 5).unwrap());
        let mut results = Vec::new();
        let outcome = executor.step_into(&mut results, |n: u32, cx| {
            match n {
                40 => cx.schedule(n, 4),
                41 | 90 => resume_unwind(Box::new(n.to_string())),
                _ => {}
            }
            n
        });
        assert_eq!(
            outcome.unwrap_err().kind(),
            &ErrorKind::Past { time: 4, phase: 0 }
        );
        assert!(
            results
                .into_iter()
                .eq((0..100).filter(|n| ![41, 90].contains(n)))
        );
        let failures: Vec<_> = executor
            .drain_failures()
            .map(|failure| (failure.event, failure.error.kind().clone()))
            .collect();
        assert_eq!(failures[0].0, Some(40));
        assert_eq!(
            failures[1..],
            ["41", "90"].map(|message| (None, ErrorKind::Panic(message.into())))
        );
    });
}

#[test]
fn an_endless_chain_ends_at_the_round_limit() {
    let mut executor = Executor::new().round_limit(50);
    executor.schedule((), 3).unwrap();
    let error = executor
        .run(|(), cx| cx.schedule((), cx.now()))
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.time(), executor.stats().events),
        (&ErrorKind::RoundLimit(50), 3, 50)
    );
}
