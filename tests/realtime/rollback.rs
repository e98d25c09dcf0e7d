//! A run with rollbacks equals one that had the corrected inputs all along.

use cotick::realtime::{Behind, Checksum, Recording, Replay, Rollback, RollbackError};
use cotick::{ConcurrentEventQueue, EntityId, Error, Outcome};
use proptest::prelude::*;

use super::replay::{cells, checksum};
use super::streaming::Temporary;
use super::*;

const STOP: u8 = 254;
const FAIL: u8 = 255;

/// A model that only notes its inputs, with their times.
#[derive(Default)]
struct Notes {
    now: u64,
    notes: Vec<(u64, u8)>,
    queue: Arc<ConcurrentEventQueue<u8>>,
}

impl Model for Notes {
    type Time = u64;
    type Input = u8;

    fn queue(&self) -> &Arc<ConcurrentEventQueue<u8>> {
        &self.queue
    }

    fn now(&self) -> u64 {
        self.now
    }

    fn next_time(&mut self) -> Option<u64> {
        self.queue.min_time()
    }

    fn run_while(&mut self, end: u64, _: impl FnMut() -> bool) -> Result<Outcome, Error> {
        while let Some((time, note)) = self.queue.dequeue() {
            self.now = time;
            self.notes.push((time, note));
            match note {
                STOP => return Ok(Outcome::Stopped),
                FAIL => return Err(Error::handler(time, "on purpose")),
                _ => {}
            }
        }
        self.now = end;
        Ok(Outcome::Reached)
    }
}

impl Rollback for Notes {
    type Snapshot = (u64, Vec<(u64, u8)>);

    fn snapshot(&self) -> Self::Snapshot {
        (self.now, self.notes.clone())
    }

    fn restore(&mut self, snapshot: &Self::Snapshot) {
        (self.now, self.notes) = snapshot.clone();
    }
}

fn pacer() -> Pacer<Notes> {
    Pacer::fixed(Notes::default(), Rate::hz(100.0).unwrap()).clock(ManualClock::new())
}

fn play(pacer: &mut Pacer<Notes>, notes: impl IntoIterator<Item = u8>) {
    for note in notes {
        pacer.handle().send(note).unwrap();
        next(pacer);
    }
}

#[test]
fn a_replay_takes_no_time_and_leaves_waiting_inputs_to_the_next_new_tick() {
    let mut pacer = pacer().when_behind(Behind::Slip);
    let handle = pacer.handle();
    play(&mut pacer, [10]);
    let savepoint = pacer.savepoint().unwrap();
    play(&mut pacer, [11, 12, 13]);
    handle.send(14).unwrap();
    handle.pause();
    let correct = |inputs: &mut Vec<_>| {
        assert_eq!(*inputs, [(1, 11), (2, 12), (3, 13)]);
        inputs[1] = (1, 22);
    };
    pacer.roll_back(&savepoint, correct).unwrap();
    assert!(pacer.is_replaying() && next(&mut pacer).replayed);
    assert_eq!(frame(&mut pacer, ms(0)).0, [2, 3]);
    handle.resume();
    assert_eq!(frame(&mut pacer, ms(10)).0, [4]);
    assert_eq!(
        pacer.model().notes,
        [(0, 10), (1, 11), (1, 22), (3, 13), (4, 14)]
    );
    let report = pacer.report();
    assert_eq!(
        (report.ticks, report.replayed, report.inputs, report.slipped),
        (5, 3, 5, 0)
    );
}

#[test]
fn a_refused_rollback_changes_nothing() {
    let mut other = pacer();
    let (mut pacer, foreign) = (pacer(), other.savepoint().unwrap());
    let unrecorded = pacer.savepoint().unwrap();
    pacer = pacer.record("notes", []);
    play(&mut pacer, [0]);
    let early = pacer.savepoint().unwrap();
    play(&mut pacer, [1]);
    let undone = pacer.savepoint().unwrap();
    pacer.roll_back(&early, |_| {}).unwrap();
    next(&mut pacer);
    for stale in [foreign, unrecorded, undone] {
        assert_eq!(
            pacer.roll_back(&stale, Vec::clear),
            Err(RollbackError::Stale)
        );
    }
    for time in [0, 2, u64::MAX] {
        let result = pacer.roll_back(&early, |inputs| inputs[0].0 = time);
        assert_eq!(result, Err(RollbackError::OutOfRange(time)));
    }
    pacer.handle().send(FAIL).unwrap();
    pacer.tick().unwrap_err();
    assert_eq!(pacer.savepoint().unwrap_err(), RollbackError::InTick);
    assert_eq!(
        pacer.roll_back(&early, Vec::clear),
        Err(RollbackError::InTick)
    );
    next(&mut pacer);
    assert_eq!(pacer.model().notes, [(0, 0), (1, 1), (2, FAIL)]);
    assert_eq!(pacer.recording().unwrap().inputs(), pacer.model().notes);
}

#[test]
fn a_shutdown_finishes_the_replay_and_returns_what_a_stop_cut_off() {
    let mut pacer = pacer();
    let savepoint = pacer.savepoint().unwrap();
    play(&mut pacer, [0, 1, 2, 3]);
    pacer.handle().send(4).unwrap();
    let correct = |inputs: &mut Vec<_>| inputs.extend([(0, FAIL), (1, STOP)]);
    pacer.roll_back(&savepoint, correct).unwrap();
    pacer.shutdown().unwrap_err();
    assert_eq!(pacer.shutdown().unwrap(), [2, 3, 4]);
    assert_eq!(pacer.model().notes, [(0, 0), (0, FAIL), (1, 1), (1, STOP)]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_simulation_whose_inputs_came_late_ends_as_if_they_had_not(
        (free, lookahead, threads) in (any::<bool>(), 0..3_u64, 1..4_usize),
        frames in prop::collection::vec((0..12_u64, 0..9_u8, any::<prop::sample::Index>()), 0..20),
    ) {
        let build = if free { Pacer::free } else { Pacer::fixed };
        let pacer = build(cells(threads).lookahead(lookahead), Rate::hz(100.0).unwrap());
        let mut pacer = pacer.checksum(checksum).record("cells", []);
        let (mut plain, mut savepoints) = (cells(1), Vec::new());
        let mut inputs = Vec::new();
        for (cell, hops, index) in frames {
            savepoints.push(pacer.savepoint().unwrap());
            pacer.handle().send((EntityId::new(0), 2)).unwrap();
            frame(&mut pacer, ms(30));
            inputs.extend(pacer.recording().unwrap().inputs().last());

            savepoints.truncate(index.index(savepoints.len()) + 1);
            let savepoint = savepoints.last().unwrap();
            let late = (savepoint.tick(), (EntityId::new(cell), hops));
            pacer.roll_back(savepoint, |inputs| inputs.push(late)).unwrap();
            inputs.push(late);
            while pacer.is_replaying() {
                next(&mut pacer);
            }
        }
        for (time, (cell, hops)) in inputs {
            plain.send(cell, hops, time).unwrap();
        }
        plain.run_until(pacer.model().now()).unwrap();
        prop_assert_eq!(checksum(pacer.model()), checksum(&plain));
        prop_assert_eq!(pacer.model().stats().late, 0);
        let replay = Replay::new(pacer.recording().unwrap().clone());
        replay.checksum(checksum).run(&mut cells(1)).unwrap();
    }

    #[test]
    fn the_model_and_the_recordings_have_the_corrected_inputs(
        (free, step) in (any::<bool>(), 1..4_u64),
        actions in prop::collection::vec((0..5_u8, any::<prop::sample::Index>(), 0..200_u8), 0..60),
    ) {
        let checksum = |model: &Notes| Checksum::of(&model.notes);
        let build = if free { Pacer::free } else { Pacer::fixed };
        let pacer = build(Notes::default(), Rate::new(100.0, step).unwrap());
        let mut pacer = pacer.checksum(checksum).record("notes", []);
        let file = Temporary::new("rollback");
        let encode = |&note: &u8, bytes: &mut Vec<u8>| std::io::Write::write_all(bytes, &[note]);
        pacer.record_to_with(&file.0, "notes", [], encode).unwrap();

        let (mut expected, mut savepoints) = (Vec::new(), vec![pacer.savepoint().unwrap()]);
        let mut present = 0;
        for (action, index, note) in actions {
            match action {
                0 => {
                    pacer.handle().send(note).unwrap();
                    frame(&mut pacer, ms(10 + u64::from(note) % 40));
                    present = pacer.model().now;
                    expected.push(*pacer.model().notes.last().unwrap());
                }
                1 => savepoints.push(pacer.savepoint().unwrap()),
                2 if savepoints.len() > 1 => _ = savepoints.remove(index.index(savepoints.len())),
                3 if pacer.is_replaying() => _ = next(&mut pacer),
                _ => {
                    savepoints.truncate(index.index(savepoints.len()) + 1);
                    let savepoint = savepoints.last().unwrap();
                    let from = savepoint.tick() * step;
                    let late = (from..present).step_by(step as usize).cycle().nth(note.into());
                    let correct = |inputs: &mut Vec<(u64, u8)>| {
                        inputs.retain(|&(time, other)| time < from || other % 4 != note % 4);
                        inputs.extend(late.map(|time| (time, note)));
                    };
                    pacer.roll_back(savepoint, correct).unwrap();
                    correct(&mut expected);
                }
            }
        }
        prop_assert!(pacer.shutdown().unwrap().is_empty());
        pacer.finish_recording().unwrap();
        expected.sort_by_key(|&(time, _)| time);
        prop_assert_eq!((pacer.model().now, &pacer.model().notes), (present, &expected));

        let bytes = std::fs::read(&file.0).unwrap();
        let recording = Recording::read(&bytes[..], "notes", |bytes| Some(bytes[0])).unwrap();
        prop_assert_eq!(Some(&recording), pacer.recording());
        let mut again = Notes::default();
        Replay::new(recording).checksum(checksum).run(&mut again).unwrap();
        prop_assert_eq!((again.now, again.notes), (present, expected));
    }
}
