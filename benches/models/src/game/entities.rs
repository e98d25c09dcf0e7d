//! The game on cotick.

use cotick::realtime::Checksum;
use cotick::{Context, Entity, EntityId, Error, EventKey, Simulation, Snapshot, World, after, at};

use super::Game;
use super::rules::{
    Body, COOLDOWN, Grid, HASTE, Output, Shot, V2, dies, first_body, fly, inputs, steer,
};
use crate::suite::Setting;

#[derive(Clone)]
pub enum Thing {
    Unit {
        body: Body,
        hp: u8,
        loaded: bool,
        haste: Option<EventKey>,
    },
    Shot(Shot),
}

#[derive(Clone, Debug)]
pub enum Event {
    Rebuild,
    Tick,
    Command(V2),
    Reload,
    HasteEnds,
    Hit,
}

impl World for Grid {
    type Time = u64;
    type Record = Output;
}

type Sim = Simulation<Thing, Grid>;

// Phase 0: commands and reloads. 1: the grid, and buffs end. 2: movement. 3: hits.
impl Entity<Grid> for Thing {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, Grid>) {
        match (self, event) {
            (
                Thing::Unit {
                    body,
                    loaded,
                    haste,
                    ..
                },
                Event::Tick,
            ) => {
                if let Some(shot) = steer(body, haste.is_some(), cx.world())
                    && *loaded
                {
                    *loaded = false;
                    cx.schedule(Event::Reload, after(COOLDOWN));
                    cx.spawn(Thing::Shot(shot), Event::Tick, after(1).phase(2));
                }
            }
            (Thing::Unit { body, haste, .. }, Event::Command(vel)) => {
                body.vel = vel;
                haste.take().map(|key| cx.cancel(key));
                *haste = Some(cx.schedule_keyed(Event::HasteEnds, after(HASTE).phase(1)));
                cx.emit(Output::Ack(body.id));
            }
            (Thing::Unit { loaded, .. }, Event::Reload) => *loaded = true,
            (Thing::Unit { haste, .. }, Event::HasteEnds) => *haste = None,
            (Thing::Unit { body, hp, .. }, Event::Hit) => {
                if dies(hp) {
                    cx.emit(Output::Died(body.id))
                }
            }
            (Thing::Shot(shot), Event::Tick) => {
                if let Some(unit) = fly(shot, cx.world()) {
                    cx.send(EntityId::new(unit.into()), Event::Hit, after(0).phase(3));
                }
                if shot.ttl == 0 {
                    cx.despawn()
                } else {
                    cx.schedule(Event::Tick, after(1).phase(2))
                }
            }
            (_, event) => unreachable!("{event:?} went to the wrong kind of entity"),
        }
    }

    fn handle_serial(_: Event, sim: &mut Sim) -> Result<(), Error> {
        let (grid, things) = sim.world_and_entities();
        grid.rebuild(things.filter_map(|(_, thing)| match thing {
            Thing::Unit { body, .. } => Some(*body),
            Thing::Shot(_) => None,
        }));
        Ok(())
    }
}

impl Game for Sim {
    type Saved = Snapshot<Thing, Grid>;

    fn tick(&mut self, units: usize) -> Vec<Output> {
        for (id, vel) in inputs(self.now(), units) {
            self.send(EntityId::new(id.into()), Event::Command(vel), after(0))
                .unwrap();
        }
        self.run_for(1).unwrap();
        self.drain_records().collect()
    }

    fn save(&self) -> Self::Saved {
        self.snapshot()
    }

    fn go_back(&mut self, saved: &Self::Saved) {
        self.restore(saved);
    }

    fn digest(&self) -> u64 {
        Checksum::of(self.entities().map(|(_, thing)| match thing {
            Thing::Unit { body, hp, .. } => (body.pos.map(f32::to_bits), *hp),
            Thing::Shot(shot) => (shot.pos.map(f32::to_bits), shot.ttl),
        }))
    }
}

pub fn new(units: usize, setting: Setting) -> Sim {
    let mut sim = setting.simulation(Grid::new(units));
    for id in 0..units {
        let body = first_body(id, sim.world());
        sim.spawn(Thing::Unit {
            body,
            hp: 100,
            loaded: false,
            haste: None,
        });
    }
    for id in 0..units as u64 {
        sim.send(EntityId::new(id), Event::Reload, id % COOLDOWN)
            .unwrap();
    }
    let everyone = sim.group((0..units as u64).map(EntityId::new));
    sim.multicast_periodic(everyone, Event::Tick, at(0).phase(2), 1)
        .unwrap();
    sim.send_periodic(EntityId::SERIAL, Event::Rebuild, at(0).phase(1), 1)
        .unwrap();
    sim
}
