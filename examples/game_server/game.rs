//! The rules: players that move and fight. Nothing here knows of clocks or threads.
//!
//! A tick has four phases. Commands come first, then everyone moves, then those who are ready fire,
//! and last the shots land, so each is judged by where both players stand after moving.

use cotick::realtime::Checksum;
use cotick::{Context, Entity, EntityId, Error, EventKey, Group, Simulation, When, after, at};
use rand_core::Rng;

const MOVE: u8 = 1;
const FIRE: u8 = 2;
const LAND: u8 = 3;

const ARENA: i32 = 4096;
const RANGE: i32 = 2048;
const FULL_HEALTH: u8 = 100;
const DAMAGE: u8 = 40;
const COOLDOWN: u64 = 24;
const RESPAWN: u64 = 64;

pub type Game = Simulation<Player>;

#[derive(Clone, Copy)]
pub enum Event {
    /// From a client.
    Steer([i8; 2]),
    /// From a client.
    Aim(EntityId),
    Spawn,
    /// To everyone, in every tick.
    Move,
    Fire,
    Shot(EntityId, [i32; 2]),
    Kill,
}

#[derive(Clone)]
pub struct Player {
    position: [i32; 2],
    velocity: [i8; 2],
    health: u8,
    target: EntityId,
    pub kills: u32,
    pub deaths: u32,
    /// The next shot, which a death cancels.
    cooldown: Option<EventKey>,
}

impl Entity for Player {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self>) {
        match event {
            Event::Steer(velocity) => self.velocity = velocity,
            Event::Aim(target) => self.target = target,
            Event::Spawn => {
                self.health = FULL_HEALTH;
                self.position = [(); 2].map(|()| (cx.rng().next_u32() % ARENA as u32) as i32);
                let ticks = cx.rng().next_u64() % COOLDOWN;
                self.reload(ticks, cx);
            }
            Event::Move if self.health == 0 => {}
            Event::Move => {
                for (position, speed) in self.position.iter_mut().zip(self.velocity) {
                    *position = (*position + i32::from(speed)).rem_euclid(ARENA);
                }
            }
            Event::Fire => {
                if self.target != cx.id() {
                    let shot = Event::Shot(cx.id(), self.position);
                    cx.send(self.target, shot, this_tick(LAND));
                }
                self.reload(COOLDOWN, cx);
            }
            Event::Shot(shooter, from) => self.take_shot(shooter, from, cx),
            Event::Kill => self.kills += 1,
        }
    }
}

impl Player {
    fn reload(&mut self, ticks: u64, cx: &mut Context<Self>) {
        self.cooldown = Some(cx.schedule_keyed(Event::Fire, after(ticks).phase(FIRE)));
    }

    fn take_shot(&mut self, shooter: EntityId, from: [i32; 2], cx: &mut Context<Self>) {
        let [dx, dy] = [0, 1].map(|axis| self.position[axis] - from[axis]);
        if self.health == 0 || dx * dx + dy * dy > RANGE * RANGE {
            return;
        }
        self.health = self.health.saturating_sub(DAMAGE);
        if self.health == 0 {
            self.deaths += 1;
            if let Some(key) = self.cooldown.take() {
                cx.cancel(key);
            }
            cx.send(shooter, Event::Kill, this_tick(LAND));
            cx.schedule(Event::Spawn, after(RESPAWN));
        }
    }
}

fn this_tick(phase: u8) -> When {
    after(0).phase(phase)
}

/// A game before its first tick.
pub fn new(players: u32, threads: usize) -> Result<Game, Error> {
    let mut game = Game::new().threads(threads);
    for _ in 0..players {
        let [dx, dy, ..] = game.rng().next_u32().to_le_bytes();
        let target = EntityId::new(game.rng().next_u64() % u64::from(players));
        game.spawn(Player {
            position: [0; 2],
            velocity: [dx as i8 / 16, dy as i8 / 16],
            health: 0,
            target,
            kills: 0,
            deaths: 0,
            cooldown: None,
        });
    }
    game.multicast(Group::ALL, Event::Spawn, at(0))?;
    game.multicast_periodic(Group::ALL, Event::Move, at(0).phase(MOVE), 1)?;
    Ok(game)
}

pub fn checksum(game: &Game) -> u64 {
    Checksum::of(game.entities().map(|(_, player)| {
        let ([x, y], [dx, dy]) = (player.position, player.velocity);
        let score = (player.kills, player.deaths);
        (x, y, dx, dy, player.health, player.target, score)
    }))
}
