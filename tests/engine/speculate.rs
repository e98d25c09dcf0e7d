//! Handlers that run too early, and are undone.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use cotick::{Outcome, Placement, after};
use rand_core::Rng;

use crate::probe::*;

/// Runs a model in which `B` is tempted to run an event before the letter that disarms it. Returns
/// the records, whether `B` did so, and the simulation.
fn tempt(mut sim: Sim, token: &Arc<()>, waits: bool) -> (String, bool, Sim) {
    sim.extend([Probe::default(), Probe::default()]);
    let went_early = Arc::new(AtomicBool::new(false));
    let (flag, held) = (went_early.clone(), token.clone());
    let disarm = act(move |probe, _| probe.token = Some(held.clone()));
    let send = act(move |_, cx| {
        let start = Instant::now();
        while waits && !flag.load(SeqCst) && start.elapsed() < Duration::from_secs(60) {
            std::thread::yield_now();
        }
        cx.send(B, disarm.clone(), after(1));
    });
    let timeout = sim.send_keyed(B, Say("timeout"), 9).unwrap();
    let (flag, held) = (went_early.clone(), token.clone());
    let trap = act(move |probe, cx| {
        let number = cx.rng().next_u32();
        cx.emit(number.to_string());
        if probe.token.is_some() {
            return;
        }
        flag.store(true, SeqCst);
        let token = Some(held.clone());
        cx.spawn(Probe { key: None, token }, Say("child"), after(1));
        cx.send(A, Say("letter"), after(1));
        cx.schedule(Say("own"), after(1));
        cx.send(SERIAL, Say("serial"), after(1));
        cx.cancel(timeout);
        cx.despawn();
        cx.stop();
        cx.fail("too early");
        resume_unwind(Box::new("too early"));
    });
    sim.send(A, send, 1).unwrap();
    sim.send(B, trap, 5).unwrap();
    assert_eq!(sim.run(), Ok(Outcome::Empty));
    (said(&mut sim), went_early.load(SeqCst), sim)
}

#[test]
fn nothing_of_an_undone_handler_shows() {
    let token = Arc::new(());
    let (expected, went_early, _) = tempt(Sim::default().threads(1), &token, false);
    assert!(expected.ends_with(" timeout@9") && !went_early);

    let sim = Sim::default().threads(2).placement(Placement::Even);
    let (records, went_early, mut sim) = tempt(sim.speculate(), &token, true);
    assert_eq!((records, went_early), (expected, true));
    assert_eq!(
        (
            sim.stats().events,
            sim.entity_count(),
            sim.drain_failures().count()
        ),
        (4, 2, 0)
    );
    assert!(sim.stats().undone > 0 && sim.stats().to_string().contains("undone"));
    drop(sim);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn a_stop_lands_at_the_end_of_its_batch() {
    on_any_threads(|sim| {
        let mut sim = sim.speculate();
        for id in [A, B, C] {
            sim.send_periodic(id, act(|_, _| {}), 0, 1).unwrap();
        }
        sim.send(B, act(|_, cx| cx.stop()), 500).unwrap();
        assert_eq!(sim.run(), Ok(Outcome::Stopped));
        assert_eq!(
            (sim.now(), sim.stats().events, sim.pending()),
            (500, 3 * 501 + 1, 3)
        );
    });
}

#[test]
fn a_condition_is_asked_though_no_worker_ever_sends_to_another() {
    on_any_threads(|sim| {
        let mut sim = sim.speculate();
        for id in [A, B, C] {
            sim.send_periodic(id, act(|_, _| {}), 0, 1).unwrap();
        }
        assert_eq!(sim.run_while(u64::MAX, || false), Ok(Outcome::Paused));
        assert_eq!(sim.stats().events, 3 * (sim.now() + 1));
    });
}
