//! A game server. Units flock, shoot and die, and players' commands arrive in every tick.

mod entities;
mod plain;
mod rules;

use std::hint::black_box;

use crate::suite::{Run, Suite};
use plain::Plain;
use rules::Output;

trait Game {
    type Saved;

    fn tick(&mut self, units: usize) -> Vec<Output>;
    fn save(&self) -> Self::Saved;
    fn go_back(&mut self, saved: &Self::Saved);
    fn digest(&self) -> u64;
}

#[derive(Clone, Copy)]
struct Session {
    units: usize,
    /// Ticks that are not timed, in which the air fills with shots.
    warm_up: u64,
    frames: u64,
    /// Whether each frame goes back and plays 8 ticks, saving after each, as a peer does whose
    /// guess at the inputs was wrong. Otherwise a frame is a tick.
    rollback: bool,
}

impl Session {
    fn play(self, game: &mut impl Game) -> Run<u64> {
        (0..self.warm_up).for_each(|_| drop(game.tick(self.units)));
        let confirmed = self.rollback.then(|| game.save());
        let run = Run::of(|| {
            for _ in 0..self.frames {
                let Some(confirmed) = &confirmed else {
                    game.tick(self.units);
                    continue;
                };
                game.go_back(confirmed);
                for _ in 0..8 {
                    game.tick(self.units);
                    black_box(game.save());
                }
            }
        });
        run.giving(game.digest())
    }
}

pub fn cases(suite: &mut Suite) {
    for (name, units, frames, rollback) in [
        ("game/20000-units", 20_000, 200, false),
        ("game/100000-units", 100_000, 40, false),
        ("game/rollback", 5_000, 100, true),
    ] {
        let session = Session {
            units,
            warm_up: suite.length(60),
            frames: suite.length(frames),
            rollback,
        };
        suite
            .case(name)
            .against("par_iter_mut", || session.play(&mut Plain::new(units)))
            .run(|setting| {
                let mut sim = entities::new(units, setting);
                session.play(&mut sim).with_stats(sim.stats())
            });
    }
}
