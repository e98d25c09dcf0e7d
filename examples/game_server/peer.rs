//! Rollback between two peers, each of which runs the whole game and commands half of the players.
//!
//! A peer never waits for a packet that is on its way. It guesses that the other did nothing, and
//! when the packet arrives it goes back to the last state that was certain, and replays.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver, Sender};

use cotick::realtime::{Checksum, Pacer};

use crate::clients::{self, Input};
use crate::common::Fallible;
use crate::game::Game;

/// One end of a connection. There is a packet of commands for every tick, and they arrive in order.
pub struct Peer {
    /// 0 or 1: the players with even ids, or the others.
    side: u64,
    /// The most ticks that a packet takes.
    delay: u64,
    outgoing: Sender<Vec<Input>>,
    incoming: Receiver<Vec<Input>>,
}

impl Peer {
    pub fn pair(delay: u64) -> [Self; 2] {
        let [(to_even, at_even), (to_odd, at_odd)] = [(); 2].map(|()| mpsc::channel());
        [(0, to_odd, at_even), (1, to_even, at_odd)].map(|(side, outgoing, incoming)| Self {
            side,
            delay,
            outgoing,
            incoming,
        })
    }

    /// Plays `ticks` ticks, and returns the number of rollbacks.
    pub fn play(self, game: &mut Pacer<Game>, ticks: u64) -> Fallible<u64> {
        let (controls, players) = (game.handle(), game.model().entity_count() as u32);
        let (mut certain, mut rollbacks) = (game.savepoint()?, 0);
        for now in 0..ticks {
            let ours = commands(now, players).filter(|(id, _)| id.index() % 2 == self.side);
            let ours = Vec::from_iter(ours);
            ours.iter()
                .try_for_each(|&command| controls.send(command))?;
            self.outgoing.send(ours)?;
            game.tick()?;

            let heard = match now + 1 == ticks {
                true => certain.tick()..ticks,
                false => self.arrived(certain.tick(), now),
            };
            if heard.is_empty() {
                continue;
            }
            let mut theirs = Vec::new();
            for tick in heard.clone() {
                theirs.extend(self.incoming.recv()?.into_iter().map(|input| (tick, input)));
            }
            // The peers order a tick's commands differently. That is harmless here, since one
            // player's commands all come from one peer.
            game.roll_back(&certain, |inputs| inputs.extend(theirs))?;
            rollbacks += 1;
            while game.is_replaying() {
                game.tick()?;
                if game.model().now() == heard.end {
                    certain = game.savepoint()?;
                }
            }
        }
        Ok(rollbacks)
    }

    /// Stands for the network: the ticks from `first` on whose packets have arrived by tick `now`.
    fn arrived(&self, first: u64, now: u64) -> Range<u64> {
        let latency = |tick| 1 + Checksum::of([tick, self.side]) % self.delay;
        let under_way = (first..now).find(|&tick| latency(tick) > now - tick);
        first..under_way.unwrap_or(now)
    }
}

/// What both sides command in a tick: two commands a second for each player, at 60 Hz.
pub fn commands(tick: u64, players: u32) -> impl Iterator<Item = Input> {
    let count = u64::from(players.div_ceil(30));
    (0..count).map(move |index| clients::command(tick * count + index, players))
}
