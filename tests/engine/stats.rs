//! What a run counts about itself.

use std::time::{Duration, Instant};

use cotick::{EntityId, Executor, ExecutorContext, Placement, Stats, at};

use crate::probe::*;

/// Batches, windows, and parallel windows.
fn counts(stats: &Stats) -> [u64; 3] {
    [stats.batches, stats.windows, stats.parallel_windows]
}

#[test]
fn batches_are_counted_by_width_and_printed() {
    let mut executor = Executor::new().threads(2).placement(Placement::Even);
    for (time, width) in (0..).zip([1, 2, 3, 8, 15, 16, 1]) {
        (0..width).for_each(|_| executor.schedule((), time).unwrap());
    }
    executor.run(|(), _| {}).unwrap();
    let stats = executor.stats();
    assert_eq!(
        Vec::from_iter(stats.widths()),
        [(1..=1, 2), (2..=3, 2), (8..=15, 2), (16..=31, 1)]
    );
    let text = stats.to_string();
    assert_eq!(
        Vec::from_iter(text.lines().take(3)),
        [
            "46 events (0 late, 0 undelivered) in 7 batches",
            "7 windows, 5 of them parallel, 0 rebalances",
            "  2 windows of 1 to 1 events",
        ]
    );
}

#[test]
fn a_lookahead_puts_several_batches_in_a_window() {
    for (threads, lookahead, windows) in [(1, 0, 1000), (1, 10, 103), (3, 0, 1000), (3, 10, 103)] {
        let sim = Sim::default().threads(threads).placement(Placement::Even);
        let mut sim = sim.lookahead(lookahead);
        sim.extend((0..3).map(|_| Probe::default()));
        (0..1000).for_each(|time| sim.send(B, Say(""), time).unwrap());
        sim.run().unwrap();
        let parallel = if threads == 1 { 0 } else { windows };
        assert_eq!(counts(sim.stats()), [1000, windows, parallel]);
        // The windows have 1, 2, 4, 8, 98 times 10, and 5 events.
        let widths = match lookahead {
            0 => vec![(1..=1, 1000)],
            _ => vec![(1..=1, 1), (2..=3, 1), (4..=7, 2), (8..=15, 99)],
        };
        assert_eq!(Vec::from_iter(sim.stats().widths()), widths);
    }
}

#[test]
fn one_worker_counts_each_window_once_by_its_width() {
    for lookahead in [0, 1] {
        let mut sim = Sim::default().threads(1).lookahead(lookahead);
        sim.spawn(Probe::default());
        for (time, width) in (0..).zip([1, 2, 3, 1, 8, 15, 16, 1].repeat(10)) {
            (0..width).for_each(|_| sim.send(A, Say(""), time).unwrap());
        }
        sim.run().unwrap();
        assert_eq!(
            Vec::from_iter(sim.stats().widths()),
            [(1..=1, 30), (2..=3, 20), (8..=15, 20), (16..=31, 10)]
        );
        assert_eq!(counts(sim.stats()), [80, 80, 0]);
    }
}

#[test]
fn a_serial_event_is_a_batch_only_when_it_is_alone() {
    on_any_threads(|mut sim| {
        sim.send(A, Say("a"), 1).unwrap();
        for when in [at(1), at(1).phase(1), at(2)] {
            sim.send(SERIAL, Say("serial"), when).unwrap();
        }
        sim.run().unwrap();
        assert_eq!((sim.stats().events, sim.stats().batches), (4, 3));
    });
}

/// A sleep is never short, so these bounds hold on any machine.
#[test]
fn an_idle_worker_waits_for_a_busy_one() {
    let nap = Duration::from_millis(5);
    let mut sim = Sim::default().threads(3).placement(Placement::Even);
    sim.extend((0..3).map(|_| Probe::default()));
    sim.send_periodic(B, act(move |_, _| std::thread::sleep(nap)), 0, 1)
        .unwrap();
    let start = Instant::now();
    sim.run_until(2).unwrap();
    let took = start.elapsed();
    let workers = &sim.stats().workers;
    assert_eq!(workers.len(), 3);
    assert!(workers[1].busy >= 2 * nap);
    for worker in workers {
        assert!((2 * nap..=took).contains(&(worker.busy + worker.waited)));
    }
}

#[test]
fn an_executor_times_each_of_its_workers() {
    let nap = Duration::from_millis(5);
    for threads in [1, 2] {
        let mut executor = Executor::new().threads(threads).placement(Placement::Even);
        (0..2).for_each(|_| executor.schedule((), 0).unwrap());
        executor.run(|(), _| std::thread::sleep(nap)).unwrap();
        let workers = &executor.stats().workers;
        assert_eq!(workers.len(), threads);
        assert!(workers.iter().map(|worker| worker.busy).sum::<Duration>() >= 2 * nap);
    }
}

/// The sleeps are a lower bound on the busy time, and on what a batch is seen to cost.
#[test]
fn a_trivial_phase_does_not_hide_the_work_of_an_executor() {
    let nap = Duration::from_millis(2);
    let mut executor = Executor::new().threads(2);
    for time in 0..40 {
        (0..2).for_each(|_| executor.schedule(true, time).unwrap());
        executor.schedule(false, at(time).phase(1)).unwrap();
    }
    let handler = |works, _: &mut ExecutorContext<bool>| {
        if works {
            std::thread::sleep(nap);
        }
    };
    executor.run(handler).unwrap();
    let stats = executor.stats();
    let busy: Duration = stats.workers.iter().map(|worker| worker.busy).sum();
    assert!(busy >= 80 * nap && stats.parallel_windows == 40, "{stats}");
}

/// The pauses are those of a pacer. The narrow phase comes last in one run, and first in the other.
#[test]
fn a_trivial_phase_does_not_hide_the_work_of_a_simulation() {
    let nap = Duration::from_millis(1);
    for (wide, narrow) in [(0, 1), (1, 0)] {
        let mut sim = Sim::default().threads(2);
        sim.extend((0..400).map(|_| Probe::default()));
        for id in (0..400).map(EntityId::new) {
            let work = act(move |_, cx| {
                if cx.id().index() % 200 == 100 {
                    std::thread::sleep(nap);
                }
            });
            sim.send_periodic(id, work, at(0).phase(wide), 1).unwrap();
        }
        sim.send_periodic(A, act(|_, _| {}), at(0).phase(narrow), 1)
            .unwrap();
        (1..=200).for_each(|time| _ = sim.run_until(time).unwrap());
        let stats = sim.stats();
        let busy: Duration = stats.workers.iter().map(|worker| worker.busy).sum();
        assert!(busy >= 300 * nap, "{stats}");
    }
}
