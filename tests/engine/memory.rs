//! Allocation. Only the calling thread's is counted, which is all of it or the first worker's share.

use allocation_counter::measure;
use cotick::{Context, Entity, EventKey, Executor, Placement, Simulation, after};

use crate::phold::model::{Delay, Phold};

#[test]
fn phold_does_not_allocate_in_the_steady_state() {
    for (delay, threads) in [Delay::Tick, Delay::Continuous]
        .into_iter()
        .flat_map(|delay| [(delay, 1), (delay, 2)])
    {
        let phold = Phold::new(256, delay);
        let mut sim = phold
            .simulation(threads)
            .unwrap()
            .placement(Placement::Even);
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

/// The most memory that a model takes in a run of one event a tick.
fn peak<M: Entity<Event = ()>>(first: M, ticks: u64) -> u64 {
    let run = || {
        let mut sim = Simulation::new().threads(1);
        let id = sim.spawn(first);
        sim.send(id, (), 0).unwrap();
        sim.run_until(ticks).unwrap();
        assert_eq!(sim.stats().events, ticks);
    };
    measure(run).bytes_max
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
    assert!(peak(Watchdog(None), 50_000) < 2 * peak(Watchdog(None), 5_000));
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
    assert!(peak(Mayfly, 50_000) < 2 * peak(Mayfly, 5_000));
}
