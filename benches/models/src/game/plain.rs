//! The game on vectors and rayon.

use cotick::realtime::Checksum;
use rayon::prelude::*;

use super::Game;
use super::rules::{
    Body, COOLDOWN, Grid, HASTE, Output, Shot, dies, first_body, fly, inputs, steer,
};

#[derive(Clone, Copy)]
struct Unit {
    body: Body,
    hp: u8,
    loaded_at: u64,
    hasted_until: u64,
}

#[derive(Clone, Default)]
pub struct State {
    now: u64,
    units: Vec<Unit>,
    shots: Vec<Shot>,
}

pub struct Plain {
    state: State,
    grid: Grid,
}

impl Plain {
    pub fn new(units: usize) -> Self {
        let grid = Grid::new(units);
        let unit = |id| Unit {
            body: first_body(id, &grid),
            hp: 100,
            loaded_at: id as u64 % COOLDOWN,
            hasted_until: 0,
        };
        Self {
            state: State {
                now: 0,
                units: (0..units).map(unit).collect(),
                shots: vec![],
            },
            grid,
        }
    }
}

impl Game for Plain {
    type Saved = State;

    fn tick(&mut self, _: usize) -> Vec<Output> {
        let (State { now, units, shots }, mut out) = (&mut self.state, vec![]);
        for (id, vel) in inputs(*now, units.len()) {
            (units[id as usize].body.vel, units[id as usize].hasted_until) = (vel, *now + HASTE);
            out.push(Output::Ack(id));
        }
        self.grid.rebuild(units.iter().map(|unit| unit.body));
        let hits: Vec<u32> = shots
            .par_iter_mut()
            .filter_map(|shot| fly(shot, &self.grid))
            .collect();
        shots.retain(|shot| shot.ttl > 0);
        shots.par_extend(units.par_iter_mut().filter_map(|unit| {
            let shot = steer(&mut unit.body, *now < unit.hasted_until, &self.grid)?;
            (*now >= unit.loaded_at).then(|| {
                unit.loaded_at = *now + COOLDOWN;
                shot
            })
        }));
        out.extend(
            hits.into_iter()
                .filter(|&id| dies(&mut units[id as usize].hp))
                .map(Output::Died),
        );
        *now += 1;
        out
    }

    fn save(&self) -> State {
        self.state.clone()
    }

    fn go_back(&mut self, saved: &State) {
        self.state = saved.clone();
    }

    fn digest(&self) -> u64 {
        let State { units, shots, .. } = &self.state;
        let units = units
            .iter()
            .map(|unit| (unit.body.pos.map(f32::to_bits), unit.hp));
        Checksum::of(
            units.chain(
                shots
                    .iter()
                    .map(|shot| (shot.pos.map(f32::to_bits), shot.ttl)),
            ),
        )
    }
}
