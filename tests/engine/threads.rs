//! Pools that are busy, shared or used by handlers.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use cotick::{EntityId, Executor, ExecutorContext, Placement, Stats};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::probe::*;

#[test]
fn a_run_ends_while_every_thread_of_its_pool_is_blocked() {
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    let gate = Arc::new(Barrier::new(4));
    let held = gate.clone();
    pool.spawn_broadcast(move |_| {
        held.wait();
        held.wait();
    });
    gate.wait();
    on_any_threads(|sim| {
        let mut sim = sim.pool(pool.clone());
        sim.send(C, act(|_, cx| cx.send(A, Say("done"), 2)), 1)
            .unwrap();
        assert_eq!(run(&mut sim), "done@2");
    });
    gate.wait();
}

#[test]
fn handlers_may_use_the_pool_that_runs_them() {
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    let mut sim = Sim::default().pool(pool.clone()).placement(Placement::Even);
    for _ in 0..6 {
        let id = sim.spawn(Probe::default());
        let sum = act(|_, _| assert_eq!((0..1000u32).into_par_iter().sum::<u32>(), 499_500));
        sim.send_periodic(id, sum, 0, 1).unwrap();
    }
    pool.install(|| sim.run_until(50)).unwrap();
    assert_eq!(sim.stats().events, 300);
}

/// The barrier puts one handler on each thread. The caller then has nothing to do but wait for the other.
#[test]
fn a_handler_may_wait_for_the_thread_that_called_the_run() {
    let (done, finished) = channel();
    std::thread::spawn(move || {
        let build = |threads| {
            ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
        };
        let both = Arc::new(Barrier::new(2));
        let on_helper = |wait: Arc<dyn Fn() + Send + Sync>| {
            let (caller, both) = (std::thread::current().id(), both.clone());
            move || {
                both.wait();
                if std::thread::current().id() != caller {
                    wait();
                }
            }
        };
        build(2).install(|| {
            let handler = on_helper(Arc::new(|| _ = rayon::broadcast(|_| ())));
            let mut executor = Executor::new().placement(Placement::Even);
            (0..2).for_each(|_| executor.schedule((), 0).unwrap());
            executor.run(|(), _| handler()).unwrap();

            let mut sim = Sim::default().placement(Placement::Even);
            sim.extend((0..2).map(|_| Probe::default()));
            let event = act(move |_, _| handler());
            sim.send(A, event.clone(), 0).unwrap();
            sim.send(B, event, 0).unwrap();
            sim.run().unwrap();
        });
        let outer = Arc::new(build(1));
        outer.clone().install(|| {
            let handler = on_helper(Arc::new(move || outer.install(|| ())));
            let mut executor = Executor::new().threads(2).placement(Placement::Even);
            (0..2).for_each(|_| executor.schedule((), 0).unwrap());
            executor.run(|(), _| handler()).unwrap();
        });
        done.send(()).unwrap();
    });
    let ended = finished.recv_timeout(Duration::from_secs(60));
    ended.expect("the runs end");
}

#[test]
fn the_handlers_of_a_batch_run_at_once() {
    let barrier = Barrier::new(3);
    let mut executor = Executor::new().threads(3).placement(Placement::Even);
    (0..3).for_each(|_| executor.schedule((), 0).unwrap());
    executor.run(|(), _| _ = barrier.wait()).unwrap();
    assert_eq!(executor.stats().parallel_windows, 1);
}

#[test]
fn another_thread_schedules_during_a_run() {
    on_any_threads(|mut sim| {
        let (ask, asked) = channel();
        let done = Arc::new(Barrier::new(2));
        let (queue, answered) = (sim.queue().clone(), done.clone());
        let wait = act(move |_, _| {
            ask.send(()).unwrap();
            answered.wait();
        });
        sim.send(B, wait, 1).unwrap();
        let outsider = std::thread::spawn(move || {
            asked.recv().unwrap();
            queue.enqueue((A, Say("outside")), 5);
            done.wait();
        });
        assert_eq!(run(&mut sim), "outside@5");
        outsider.join().unwrap();
    });
}

/// Sleeping handlers make the measurements plain on any machine.
#[test]
fn skewed_work_is_moved() {
    let mut sim = Sim::default().threads(2);
    sim.extend((0..64).map(|_| Probe::default()));
    for id in (0..8).map(EntityId::new) {
        let slow = act(|_, cx| {
            std::thread::sleep(Duration::from_micros(300));
            cx.emit(format!("{:?}", std::thread::current().id()));
        });
        sim.send_periodic(id, slow, 0, 1).unwrap();
    }
    let shared = (1..2000).any(|time| {
        sim.run_until(time).unwrap();
        let threads: Vec<_> = sim.drain_records().collect();
        threads[0] != threads[7]
    });
    assert!(shared && sim.stats().rebalances > 0, "{}", sim.stats());
}

#[test]
fn an_even_placement_settles_among_gaps() {
    let mut sim = Sim::default().threads(2).placement(Placement::Even);
    sim.extend((0..1000).map(|_| Probe::default()));
    sim.send_periodic(A, Say("tick"), 0, 1).unwrap();
    sim.step().unwrap();
    (10..250)
        .chain(500..520)
        .for_each(|id| drop(sim.despawn(EntityId::new(id))));
    sim.run_until(40).unwrap();
    assert_eq!(sim.stats().rebalances, 1);
}

#[test]
fn a_run_uses_the_pool_that_it_is_called_in() {
    let mut sim = Sim::default().placement(Placement::Even);
    sim.extend((0..500).map(|_| Probe::default()));
    sim.send(A, Say("a"), 0).unwrap();
    let threads = rayon::current_num_threads() + 1;
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap();
    pool.install(|| sim.run()).unwrap();
    assert_eq!(sim.stats().workers.len(), threads);
}

#[test]
fn a_racing_outside_event_runs_in_phase_zero() {
    let mut sim = Sim::default().threads(1).lookahead(2);
    sim.spawn(Probe::default());
    sim.send_periodic(A, act(|_, _| {}), cotick::at(0).phase(3), 2)
        .unwrap();
    let (queue, time) = (sim.queue().clone(), AtomicU64::new(0));
    let (handled, mut sent) = (Arc::new(AtomicU64::new(0)), 0);
    let count = handled.clone();
    let outside = act(move |_, cx| {
        assert_eq!(cx.phase(), 0);
        count.fetch_add(1, Relaxed);
    });
    std::thread::scope(|scope| {
        let racer = scope.spawn(|| {
            for nth in 0..20_000 {
                // It waits for the time to advance, so that it cannot finish before the runs begin.
                while time.load(Relaxed) < nth / 100 {
                    std::thread::yield_now();
                }
                queue.enqueue((A, outside.clone()), time.load(Relaxed));
            }
        });
        loop {
            let finished = racer.is_finished();
            let now = sim.now();
            queue.enqueue((A, outside.clone()), now + 1);
            time.store(now, Relaxed);
            sim.run_until(now + 2).unwrap();
            sent += 1;
            if finished {
                break;
            }
        }
    });
    assert_eq!(handled.load(Relaxed), 20_000 + sent);
}

#[test]
fn an_executor_runs_on_the_pool_that_it_is_given() {
    let pool = ThreadPoolBuilder::new()
        .num_threads(2)
        .thread_name(|_| "given".into());
    let mut executor = Executor::new().placement(Placement::Even);
    (0..2).for_each(|_| executor.schedule((), 0).unwrap());
    let mut executor = executor.pool(Arc::new(pool.build().unwrap()));
    let (barrier, mut given) = (Barrier::new(2), Vec::new());
    let handler = |(), _: &mut ExecutorContext<()>| {
        barrier.wait();
        std::thread::current().name() == Some("given")
    };
    executor.step_into(&mut given, handler).unwrap();
    given.sort();
    assert_eq!(given, [false, true]);
}

#[test]
fn the_caller_counts_as_one_of_the_threads() {
    let mut executor = Executor::new().threads(3).placement(Placement::Even);
    (0..3).for_each(|_| executor.schedule((), 0).unwrap());
    let (barrier, mut pools) = (Barrier::new(3), Vec::new());
    let handler = |(), _: &mut ExecutorContext<()>| {
        barrier.wait();
        rayon::current_thread_index().map(|_| rayon::current_num_threads())
    };
    executor.step_into(&mut pools, handler).unwrap();
    pools.sort();
    assert_eq!(pools, [None, Some(2), Some(2)]);
}

#[test]
fn an_even_placement_follows_growth_but_not_each_spawn() {
    let mut sim = Sim::default().threads(2).placement(Placement::Even);
    sim.extend((0..200).map(|_| Probe::default()));
    sim.send_periodic(A, Say("tick"), 0, 1).unwrap();
    sim.step().unwrap();
    for (spawns, rebalances) in [(20, 0), (20, 1), (20, 1)] {
        sim.extend((0..spawns).map(|_| Probe::default()));
        sim.step().unwrap();
        assert_eq!(sim.stats().rebalances, rebalances);
    }
}

/// Many other tests rest on this.
#[test]
fn a_random_placement_keeps_changing() {
    let varied = |stats: &Stats| (20..190).contains(&stats.parallel_windows);
    let mut sim = Sim::default().threads(3).placement(Placement::Random(1));
    sim.extend((0..100).map(|_| Probe::default()));
    sim.send_periodic(A, Say("tick"), 0, 1).unwrap();
    (0..200).for_each(|_| _ = sim.step().unwrap());
    let stats = sim.stats();
    assert!(varied(stats) && stats.rebalances > 25, "{stats}");

    let mut executor = Executor::new().threads(3).placement(Placement::Random(1));
    (0..600).for_each(|nth| executor.schedule((), nth / 3).unwrap());
    executor.run(|(), _| {}).unwrap();
    assert!(varied(executor.stats()), "{}", executor.stats());
}

#[test]
fn the_caller_sleeps_until_a_slow_helper_has_finished() {
    let mut executor = Executor::new().threads(2).placement(Placement::Even);
    (0..2).for_each(|nth| executor.schedule(nth, 0).unwrap());
    let (barrier, mut results) = (Barrier::new(2), Vec::new());
    let handler = |nth, _: &mut ExecutorContext<u8>| {
        barrier.wait();
        if rayon::current_thread_index().is_some() {
            std::thread::sleep(Duration::from_millis(100));
        }
        nth
    };
    executor.step_into(&mut results, handler).unwrap();
    assert_eq!(results, [0, 1]);
}

#[test]
fn work_of_unknown_cost_starts_on_every_core_and_no_more() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let mut sim = Sim::default().threads(cores + 1);
    sim.extend((0..=cores).map(|_| Probe::default()));
    sim.send(A, Say("a"), 0).unwrap();
    sim.step().unwrap();
    assert_eq!(sim.stats().workers.len(), cores);
}
