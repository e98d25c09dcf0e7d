//! 100,000 particles that each do two additions in every tick: all that shows is the cost of a
//! delivery.

use std::hint::black_box;

use cotick::realtime::Checksum;
use cotick::{Context, Entity, Group, at};
use rayon::prelude::*;

use crate::suite::{Run, Setting, Suite};

#[derive(Clone)]
struct Particle {
    position: [f64; 2],
    velocity: [f64; 2],
}

impl Particle {
    fn all() -> impl Iterator<Item = Self> {
        (0..100_000).map(|i| Self {
            position: [0.0; 2],
            velocity: [f64::from(i % 7), 1.0],
        })
    }

    fn advance(&mut self) {
        self.position[0] += self.velocity[0];
        self.position[1] += self.velocity[1];
    }
}

fn digest<'a>(particles: impl Iterator<Item = &'a Particle>) -> u64 {
    Checksum::of(particles.map(|particle| particle.position.map(f64::to_bits)))
}

impl Entity for Particle {
    type Event = ();

    fn handle(&mut self, (): (), _: &mut Context<Self>) {
        self.advance();
    }
}

fn on_cotick(ticks: u64, setting: Setting) -> Run<u64> {
    let mut sim = setting.simulation(());
    sim.extend(Particle::all());
    sim.multicast_periodic(Group::ALL, (), at(0), 1).unwrap();
    let run = Run::of(|| sim.run_until(ticks).unwrap());
    run.giving(digest(sim.entities().map(|(_, particle)| particle)))
        .with_stats(sim.stats())
}

fn plain(ticks: u64, tick: fn(&mut [Particle])) -> Run<u64> {
    let mut particles = Vec::from_iter(Particle::all());
    // From inside the pool, a parallel loop starts much sooner.
    let all_ticks = || (0..ticks).for_each(|_| tick(black_box(&mut particles)));
    let (run, ()) = rayon::join(|| Run::of(all_ticks), || ());
    run.giving(digest(particles.iter()))
}

pub fn cases(suite: &mut Suite) {
    let ticks = suite.length(2000);
    suite
        .case("ticks")
        .against("par_iter_mut", || {
            plain(ticks, |all| all.par_iter_mut().for_each(Particle::advance))
        })
        .against("iter_mut", || {
            plain(ticks, |all| all.iter_mut().for_each(Particle::advance))
        })
        .run(|setting| on_cotick(ticks, setting));
}
