//! The handle: order, lateness, the backlog and the shutdown.

use std::thread;

use cotick::realtime::SendError;

use super::Job::*;
use super::*;

#[test]
fn inputs_go_first_in_their_tick_and_late_ones_are_counted() {
    let (mut pacer, probe) = fixed(&[(2, 0, Note(0))]);
    let handle = pacer.handle();
    handle.send_at(Note(1), 0).unwrap();
    (0..2).for_each(|_| _ = next(&mut pacer));
    handle.send_at(Note(2), 3).unwrap();
    handle.send_at(Note(3), 2).unwrap();
    handle.send_at(Note(4), 1).unwrap();
    handle.send(Note(5)).unwrap();
    assert_eq!([0, 1].map(|_| next(&mut pacer).inputs), [3, 1]);
    assert_eq!(
        probe.notes(),
        [(0, 1), (2, 5), (2, 4), (2, 3), (2, 0), (3, 2)]
    );
    assert_eq!((pacer.report().inputs, pacer.report().late_inputs), (5, 1));
}

#[test]
fn a_time_between_ticks_waits_for_the_next_and_is_not_late() {
    let (model, probe) = model::<i64>(&[]);
    let mut pacer = Pacer::fixed(model, Rate::new(100.0, 10).unwrap());
    pacer.handle().send_at(Note(1), 11).unwrap();
    frame(&mut pacer, ms(30));
    assert_eq!(
        (probe.notes(), pacer.report().late_inputs),
        (vec![(20, 1)], 0)
    );
}

#[test]
fn a_full_backlog_or_a_stopped_pacer_hands_the_input_back() {
    let mut pacer = fixed(&[]).0.backlog(2);
    let handle = pacer.handle();
    handle.send(Note(1)).unwrap();
    handle.send_at(Note(2), 99).unwrap();
    assert_eq!(handle.send(Note(3)), Err(SendError::Full(Note(3))));
    next(&mut pacer);
    handle.send(Note(4)).unwrap();
    assert_eq!(pacer.shutdown().unwrap(), [Note(4), Note(2)]);
    assert_eq!(handle.send(Note(5)), Err(SendError::Stopped(Note(5))));

    let orphan = fixed(&[]).0.handle();
    assert_eq!(orphan.send(Note(6)), Err(SendError::Stopped(Note(6))));
}

#[test]
fn every_accepted_input_runs_or_comes_back_in_order() {
    for ticks in 0..40 {
        let (pacer, probe) = fixed(&[]);
        let mut pacer = pacer.backlog(16);
        let senders = [0, 1].map(|sender| {
            let handle = pacer.handle();
            thread::spawn(move || {
                let mut accepted = 0;
                loop {
                    match handle.send(Note(accepted * 2 + sender)) {
                        Ok(()) => accepted += 1,
                        Err(SendError::Full(_)) => thread::yield_now(),
                        Err(SendError::Stopped(_)) => return accepted,
                    }
                }
            })
        });
        while pacer.report().inputs < ticks {
            assert!(next(&mut pacer).inputs <= 16);
        }
        let left = pacer.shutdown().unwrap();
        let mut all = Vec::from_iter(probe.notes().into_iter().map(|(_, note)| Note(note)));
        all.extend(left);
        for (sender, thread) in (0..).zip(senders) {
            let sent = (0..thread.join().unwrap()).map(|count| Note(count * 2 + sender));
            let own = |job: &Job| matches!(job, Note(note) if note % 2 == sender);
            assert!(all.iter().copied().filter(own).eq(sent));
        }
    }
}

#[test]
fn a_pacer_can_be_shared_between_threads() {
    fn shareable(_: &(impl Send + Sync)) {}
    let rate = Rate::hz(8.0).unwrap();
    shareable(&Pacer::fixed(super::replay::cells(1), rate));
    let executor = WithHandler::new(Executor::new(), |(), _| {});
    shareable(&Pacer::free(executor, rate));
}

/// A client that keeps its handle would otherwise wait for its reply for ever.
#[test]
fn dropping_the_pacer_drops_the_inputs_that_wait() {
    use cotick::realtime::{Pacer, Rate, WithHandler};
    use std::sync::mpsc::{Sender, TryRecvError, channel};

    let model = WithHandler::new(cotick::Executor::new(), |_: Sender<()>, _| {});
    let pacer = Pacer::fixed(model, Rate::hz(8.0).unwrap());
    let (handle, (reply, replied)) = (pacer.handle(), channel());
    handle.send(reply).unwrap();
    drop(pacer);
    assert_eq!(replied.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn an_input_before_time_zero_runs_in_the_next_tick() {
    use cotick::{Context, Entity, Simulation, Timed};

    struct Listener(Option<i64>);

    impl Entity<Timed<i64>> for Listener {
        type Event = ();

        fn handle(&mut self, (): (), cx: &mut Context<Self, Timed<i64>>) {
            self.0 = Some(cx.now());
        }
    }

    let mut sim = Simulation::default().start_at(-10);
    let listener = sim.spawn(Listener(None));
    let mut pacer = Pacer::fixed(sim, Rate::new(100.0, 1).unwrap()).clock(ManualClock::new());
    pacer.handle().send((listener, ())).unwrap();
    next(&mut pacer);
    assert_eq!(pacer.model()[listener].0, Some(-10));
}
