//! Snapshots of 20,000 entities of 40 bytes, each with an event pending, against copies of a `Vec`.

use std::hint::black_box;

use cotick::realtime::Checksum;
use cotick::{Context, Entity, Simulation, after};

use crate::random::mix;
use crate::suite::{Run, Setting, Suite};

const TICKS: u64 = 20;

#[derive(Clone, Hash)]
struct Unit([u64; 5]);

impl Unit {
    fn all() -> impl Iterator<Item = Self> {
        (0..20_000).map(|number| Self([number; 5]))
    }

    fn tick(&mut self) {
        self.0[0] = mix(self.0[0]);
    }
}

impl Entity for Unit {
    type Event = ();

    fn handle(&mut self, (): (), cx: &mut Context<Self>) {
        self.tick();
        cx.schedule((), after(1));
    }
}

/// A simulation that has run for long enough to have spread over its threads.
fn simulation(setting: Setting) -> Simulation<Unit> {
    let mut sim = setting.simulation(());
    for unit in Unit::all() {
        let id = sim.spawn(unit);
        sim.send(id, (), 0).unwrap();
    }
    sim.run_until(TICKS).unwrap();
    sim
}

fn on_cotick(copies: u64, restoring: bool, setting: Setting) -> Run<u64> {
    let mut sim = simulation(setting);
    let mut saved = sim.snapshot();
    sim.run_for(u64::from(restoring)).unwrap();
    let run = Run::of(|| {
        for _ in 0..copies {
            match restoring {
                true => black_box(&mut sim).restore(&saved),
                false => saved = black_box(sim.snapshot()),
            }
        }
    });
    if !restoring {
        sim = Simulation::from_snapshot(&saved);
    }
    sim.run_for(1).unwrap();
    run.giving(Checksum::of(sim.entities().map(|(_, unit)| unit)))
}

fn plain(copies: u64) -> Run<u64> {
    let mut units = Vec::from_iter(Unit::all());
    (0..TICKS).for_each(|_| units.iter_mut().for_each(Unit::tick));
    let mut saved = units.clone();
    let run = Run::of(|| (0..copies).for_each(|_| saved = black_box(units.clone())));
    saved.iter_mut().for_each(Unit::tick);
    run.giving(Checksum::of(saved))
}

pub fn cases(suite: &mut Suite) {
    let copies = suite.length(2000);
    for (name, restoring) in [("cost/snapshot", false), ("cost/restore", true)] {
        suite
            .case(name)
            .against("Vec::clone", || plain(copies))
            .run(|setting| on_cotick(copies, restoring, setting));
    }
}
