//! However the clock behaves, the state is a function of the recording.

use cotick::realtime::{Behind, Checksum, Clock, Recording, Replay, ReplayError};
use cotick::{Context, Entity, EntityId, Placement, Simulation, after};
use proptest::prelude::*;

use super::*;

const CELLS: u64 = 12;
/// The event at which a cell panics.
pub const POISON: u8 = 255;

/// Folds what it gets, and when, into its state, and passes some of that on.
#[derive(Clone, Hash)]
pub struct Cell(u64);

impl Entity for Cell {
    type Event = u8;

    fn handle(&mut self, hops: u8, cx: &mut Context<Self>) {
        if hops == POISON {
            std::panic::resume_unwind(Box::new("poisoned"));
        }
        self.0 = Checksum::of([self.0, cx.now(), hops.into()]);
        if hops > 0 {
            let when = after(2 + self.0 % 5).phase(hops % 3);
            cx.send(EntityId::new(self.0 % CELLS), hops - 1, when);
        }
    }
}

pub type Cells = Simulation<Cell>;
pub type Input = (EntityId, u8);

pub fn cells(threads: usize) -> Cells {
    let mut cells = Simulation::new()
        .threads(threads)
        .placement(Placement::Even);
    cells.extend((0..CELLS).map(Cell));
    cells
}

pub fn checksum(cells: &Cells) -> u64 {
    Checksum::of(cells.entities())
}

/// Twenty ticks, with each input at its time.
pub fn record(inputs: &[(u64, u64, u8)]) -> Recording<Input> {
    let pacer = Pacer::fixed(cells(1), Rate::hz(100.0).unwrap());
    let mut pacer = pacer.checksum(checksum).record("cells", [1, 2]);
    for &(time, cell, hops) in inputs {
        let input = (EntityId::new(cell), hops);
        pacer.handle().send_at(input, time).unwrap();
    }
    let mut elapsed = ms(200);
    while pacer
        .advance(std::mem::take(&mut elapsed), |_, _| {})
        .is_err()
    {}
    pacer.recording().unwrap().clone()
}

/// Each reading is a millisecond after the last, so budgets run out all the time.
struct Racing(ManualClock);

impl Clock for Racing {
    fn now(&self) -> Duration {
        self.0.advance(ms(1));
        self.0.now()
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn a_replay_and_a_plain_run_reach_the_live_state(
        (free, slip, checked, lookahead) in any::<(bool, bool, bool, bool)>(),
        (step, budget, threads) in (1..6_u64, 0..4_u64, 1..4_usize),
        frames in prop::collection::vec((0..CELLS, 0..9_u8, prop::option::of(0..90_u64), 0..40_u64), 0..30),
    ) {
        let live = if lookahead { cells(2).lookahead(2) } else { cells(2) };
        let build = if free { Pacer::free } else { Pacer::fixed };
        let mut pacer = build(live, Rate::new(100.0, step).unwrap())
            .clock(Racing(ManualClock::new()))
            .budget(ms(budget))
            .when_behind(if slip { Behind::Slip } else { Behind::CatchUp(ms(50)) })
            .record("cells", []);
        if checked {
            pacer = pacer.checksum(checksum);
        }
        let handle = pacer.handle();
        for &(cell, hops, time, elapsed) in &frames {
            let input = (EntityId::new(cell), hops);
            time.map_or_else(|| handle.send(input), |time| handle.send_at(input, time)).unwrap();
            frame(&mut pacer, ms(elapsed));
        }
        let left = pacer.shutdown().unwrap();
        let recording = pacer.recording().unwrap().clone();
        prop_assert_eq!(recording.inputs().len() + left.len(), frames.len());
        let live = pacer.into_model();
        prop_assert_eq!(live.stats().late, 0);

        let mut plain = cells(1);
        for &(time, (cell, hops)) in recording.inputs() {
            plain.send(cell, hops, time).unwrap();
        }
        plain.run_until(live.now()).unwrap();
        prop_assert_eq!(checksum(&plain), checksum(&live));

        let (mut again, mut replay) = (cells(threads), Replay::new(recording));
        if checked {
            replay = replay.checksum(checksum);
        }
        replay.run_until(&mut again, live.now() / 2).unwrap();
        prop_assert_eq!(again.now(), live.now() / 2);
        replay.run(&mut again).unwrap();
        prop_assert_eq!((again.now(), checksum(&again)), (live.now(), checksum(&live)));
    }
}

#[test]
fn checksums_find_the_first_tick_that_differs() {
    let recording = record(&[(1, 0, 9), (7, 3, 2)]);
    assert_eq!(recording.first_difference(&recording), None);
    let other = record(&[(1, 0, 9), (7, 3, 1)]);
    assert_eq!(recording.first_difference(&other), Some(7));

    let mut tampered = cells(2);
    tampered.send(EntityId::new(5), 0, 11).unwrap();
    let result = Replay::new(recording).checksum(checksum).run(&mut tampered);
    assert!(matches!(result, Err(ReplayError::Differs { tick: 11, .. })));
    assert_eq!(tampered.now(), 12);
}

#[test]
fn a_replay_meets_the_live_failure_and_goes_on() {
    let recording = record(&[(2, CELLS, 0), (2, 1, 5), (4, 2, 5)]);
    assert_eq!(recording.ticks(), 20);
    let (mut cells, mut replay) = (cells(2), Replay::new(recording).checksum(checksum));
    assert!(matches!(replay.run(&mut cells), Err(ReplayError::Run(error)) if error.time() == 2));
    replay.run(&mut cells).unwrap();
    assert_eq!(cells.now(), 20);
}

#[test]
fn a_check_with_nothing_to_compare_is_refused() {
    let mut pacer = Pacer::fixed(cells(1), Rate::hz(100.0).unwrap()).record("cells", []);
    let replay = |pacer: &Pacer<Cells>| {
        let (mut cells, recording) = (cells(1), pacer.recording().unwrap().clone());
        let result = Replay::new(recording).checksum(checksum).run(&mut cells);
        (result, cells.now())
    };
    assert_eq!(replay(&pacer), (Ok(()), 0));
    frame(&mut pacer, ms(20));
    assert_eq!(replay(&pacer), (Err(ReplayError::NoChecksums), 0));
}

#[test]
fn a_replay_needs_the_model_at_its_start() {
    let mut ahead = cells(1);
    ahead.run_until(3).unwrap();
    let (recorded, found) = (0, 3);
    let result = Replay::new(record(&[])).run(&mut ahead);
    assert_eq!(result, Err(ReplayError::Start { recorded, found }));

    let mut pacer = Pacer::fixed(ahead, Rate::hz(100.0).unwrap()).record("cells", []);
    assert_eq!(frame(&mut pacer, ms(20)).0, [0, 1]);
    assert_eq!(pacer.model().now(), 5);
}
