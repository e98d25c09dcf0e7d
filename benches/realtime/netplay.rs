//! What recording and rollback add to a tick of the example's game, with its inputs.

use std::ops::Range;

use cotick::realtime::{ManualClock, Pacer, Rate};
use cotick_benches::{Case, Referee, Sample};

use crate::clients;
use crate::game::{self, Game};

const PLAYERS: u32 = 10_000;
const INPUTS_A_TICK: u64 = 300;
const WARM_UP: u64 = 40;
const TICKS: u64 = 800;
const ROLLED_BACK: u64 = 8;

fn warmed_up() -> Pacer<Game> {
    let game = game::new(PLAYERS, 1).expect("the game is set up");
    let rate = Rate::hz(60.0).expect("it is a rate");
    let mut pacer = Pacer::fixed(game, rate).clock(ManualClock::new());
    play(&mut pacer, 0..WARM_UP);
    pacer
}

fn play(pacer: &mut Pacer<Game>, ticks: Range<u64>) {
    let network = pacer.handle();
    for tick in ticks {
        for number in tick * INPUTS_A_TICK..(tick + 1) * INPUTS_A_TICK {
            let sent = network.send(clients::command(number, PLAYERS));
            sent.expect("there is room");
        }
        pacer.tick().expect("no handler fails");
    }
}

/// Runs each tick twice.
fn play_with_rollbacks(pacer: &mut Pacer<Game>, ticks: Range<u64>) {
    for first in ticks.step_by(ROLLED_BACK as usize) {
        let savepoint = pacer.savepoint().expect("no tick has begun");
        play(pacer, first..first + ROLLED_BACK);
        let undone = pacer.roll_back(&savepoint, |_| {});
        undone.expect("the savepoint is the latest");
        while pacer.is_replaying() {
            pacer.tick().expect("no handler fails");
        }
    }
}

fn to_a_file(mut pacer: Pacer<Game>) -> Pacer<Game> {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/match.rec");
    let started = pacer.record_to_with(path, "match", [], clients::encode);
    started.expect("the file can be written");
    pacer
}

pub fn case() -> Case {
    type Play = fn(&mut Pacer<Game>, Range<u64>);
    let referee = Referee::default();
    let timed = |prepare: fn(Pacer<Game>) -> Pacer<Game>, play: Play| {
        let referee = referee.clone();
        move || {
            let mut pacer = prepare(warmed_up());
            let sample = Sample::of(|| {
                play(&mut pacer, WARM_UP..WARM_UP + TICKS);
                TICKS
            });
            pacer.finish_recording().expect("the disk keeps up");
            referee.check(0, game::checksum(pacer.model()));
            sample
        }
    };
    Case::new("tick/10k players, 300 inputs")
        .with("plain", timed(|pacer| pacer, play))
        .with(
            "recorded in memory",
            timed(|pacer| pacer.record("match", []), play),
        )
        .with("recorded to a file", timed(to_a_file, play))
        .with(
            "rolled back once",
            timed(|pacer| pacer, play_with_rollbacks),
        )
}
