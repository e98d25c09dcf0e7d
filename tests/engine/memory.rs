//! Allocation. Only the calling thread's is counted, so it does all the work here.

use std::sync::{Arc, Barrier, Mutex};

use allocation_counter::measure;
use cotick::{Context, Entity, EventKey, Executor, ExecutorContext, Placement, Simulation, after};
use rayon::ThreadPoolBuilder;

use crate::phold::model::{Delay, Phold};
use crate::probe::blocked_pool;

#[test]
fn phold_does_not_allocate_in_the_steady_state() {
    for (delay, threads) in [Delay::Tick, Delay::Continuous]
        .into_iter()
        .flat_map(|delay| [(delay, 1), (delay, 2)])
    {
        let phold = Phold::new(256, delay);
        let (pool, _gate) = blocked_pool(threads);
        let sim = phold.simulation(threads).unwrap();
        let mut sim = sim.pool(pool).placement(Placement::Even);
        sim.run_until(phold.time_for(100_000.0)).unwrap();
        let used = measure(|| _ = sim.run_until(phold.time_for(200_000.0)).unwrap());
        // What is left is buckets that are being used for the first time.
        assert!(used.count_total < 200, "{delay:?} on {threads}: {used:?}");
    }
}

#[test]
fn an_executor_does_not_allocate_in_the_steady_state() {
    let mut executor = Executor::new().threads(1);
    (0..1024).for_each(|n| executor.schedule(n, n % 16).unwrap());
    let mut run = |time| {
        executor
            .run_until(time, |n, cx| cx.schedule(n, after(16)))
            .unwrap()
    };
    run(2000);
    let used = measure(|| _ = run(4000));
    assert!(used.count_total < 100, "{used:?}");
}

/// Asserts that a run of one event a tick never holds as much as a byte for each.
///
/// The bound is absolute, because the peak depends on where the clock happens to end a stretch.
fn assert_stays_small<M: Entity<Event = ()>>(first: M) {
    const TICKS: u64 = 150_000;
    let run = || {
        let mut sim = Simulation::new().threads(1);
        let id = sim.spawn(first);
        sim.send(id, (), 0).unwrap();
        sim.run_until(TICKS).unwrap();
        assert_eq!(sim.stats().events, TICKS);
    };
    let peak = measure(run).bytes_max;
    assert!(peak < TICKS, "{peak} bytes");
}

#[test]
fn cancelled_events_leave_nothing_behind() {
    struct Watchdog(Option<EventKey>);
    impl Entity for Watchdog {
        type Event = ();
        fn handle(&mut self, (): (), cx: &mut Context<Self>) {
            // Each is earlier than the last, so that none of the cancelled is ever first in the queue.
            let timeout = cx.schedule_keyed((), u64::MAX - cx.now());
            self.0.replace(timeout).and_then(|key| cx.cancel(key));
            cx.schedule((), after(1));
        }
    }
    assert_stays_small(Watchdog(None));
}

#[test]
fn rescheduled_events_leave_nothing_behind() {
    struct Watchdog(Option<EventKey>);
    impl Entity for Watchdog {
        type Event = ();
        fn handle(&mut self, (): (), cx: &mut Context<Self>) {
            let due = u64::MAX - cx.now();
            self.0 = match self.0 {
                Some(timeout) => cx.reschedule(timeout, due),
                None => {
                    // With these pending, the queue is too long to drop an old entry at once.
                    (0..200).for_each(|nth| cx.schedule((), (1 << 40) + nth));
                    Some(cx.schedule_keyed((), due))
                }
            };
            cx.schedule((), after(1));
        }
    }
    assert_stays_small(Watchdog(None));
}

#[test]
fn despawned_entities_leave_nothing_behind() {
    struct Mayfly;
    impl Entity for Mayfly {
        type Event = ();
        fn handle(&mut self, (): (), cx: &mut Context<Self>) {
            cx.rng();
            cx.spawn(Mayfly, (), after(1));
            cx.despawn();
        }
    }
    assert_stays_small(Mayfly);
}

/// The bytes that an executor holds a little while after `burst`, with 100 events pending. Event 0
/// is one of those, event 1 does nothing, and event 2 runs the burst.
fn held_after(burst: fn(&mut ExecutorContext<u32>), before: fn(&mut Executor<u32>)) -> i64 {
    let mut kept = None;
    let run = || {
        let executor = kept.insert(Executor::new().threads(1));
        (0..100).for_each(|nth| executor.schedule(0, nth % 2).unwrap());
        executor.schedule(2, 5).unwrap();
        before(executor);
        let handler = |event, cx: &mut ExecutorContext<u32>| match event {
            0 => cx.schedule(0, after(2)),
            2 => burst(cx),
            _ => {}
        };
        while executor.run_until(600, handler).is_err() {}
        assert_eq!(executor.pending(), 100);
    };
    measure(run).bytes_current
}

#[test]
fn an_executor_gives_back_the_memory_of_any_burst() {
    const BURST: u64 = 100_000;
    let bursts: [fn(&mut ExecutorContext<u32>); 4] = [
        |cx| (0..BURST).for_each(|_| cx.schedule(1, after(1))),
        |cx| (0..BURST).for_each(|nth| cx.schedule(1, after(1 + nth % 300))),
        |cx| (0..BURST).for_each(|_| cx.schedule(1, after(1).phase(7))),
        // Each of these is a failure.
        |cx| (0..BURST).for_each(|_| cx.schedule(1, 0)),
    ];
    let mut held = Vec::from(bursts.map(|burst| held_after(burst, |_| ())));
    held.push(held_after(
        |_| (),
        |executor| (0..BURST).for_each(|_| executor.schedule(1, 9).unwrap()),
    ));
    let usual = held_after(|_| (), |_| ());
    assert!(
        held.iter().all(|&bytes| bytes < usual + 20_000),
        "{held:?} against {usual}"
    );
}

#[test]
fn an_executor_gives_memory_back_in_runs_that_find_no_event() {
    let mut executor = Executor::new().threads(1);
    let run = || {
        (0..100_000).for_each(|_| executor.schedule((), 0).unwrap());
        (1..200).for_each(|time| _ = executor.run_until(time, |(), _| {}).unwrap());
    };
    let used = measure(run);
    assert!(used.bytes_current < 20_000, "{used:?}");
}

#[test]
fn regular_bursts_are_a_steady_state() {
    let mut executor = Executor::new().threads(1);
    executor.schedule(true, 0).unwrap();
    let mut run = |time| {
        let handler = |is_tick, cx: &mut ExecutorContext<bool>| {
            if is_tick {
                cx.schedule(true, after(1));
                let width = if cx.now().is_multiple_of(256) {
                    10_000
                } else {
                    2
                };
                (0..width).for_each(|_| cx.schedule(false, after(1)));
            }
        };
        executor.run_until(time, handler).unwrap()
    };
    run(256 * 20);
    let used = measure(|| _ = run(256 * 30));
    // What is left is buckets that are being used for the first time. A burst takes 240,000 bytes.
    assert!(used.bytes_total < 100_000, "{used:?}");
}

#[test]
fn short_runs_leave_nothing_in_a_busy_pool() {
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap());
    let left_by_runs = |make: &dyn Fn() -> Executor<()>| {
        let run = |_| {
            let mut executor = make().placement(Placement::Even);
            (0..2).for_each(|_| executor.schedule((), 0).unwrap());
            executor.run(|(), _| {}).unwrap();
            assert_eq!(executor.stats().parallel_windows, 1);
        };
        measure(|| (0..2000).for_each(run)).bytes_current
    };
    let (all, left) = (Barrier::new(3), Mutex::new(Vec::new()));
    let given = || Executor::new().pool(pool.clone());
    pool.in_place_scope(|scope| {
        scope.spawn_broadcast(|_, thread| {
            all.wait();
            if thread.index() == 0 {
                left.lock().unwrap().push(left_by_runs(&Executor::new));
            }
            all.wait();
        });
        all.wait();
        left.lock().unwrap().push(left_by_runs(&given));
        all.wait();
    });
    let left = left.into_inner().unwrap();
    assert!(left[0] < 10_000 && left[1] < 10_000, "{left:?}");
}
