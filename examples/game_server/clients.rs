//! What stands for the network: a thread of clients, and their commands as bytes.

use std::io;
use std::thread;
use std::time::Duration;

use cotick::EntityId;
use cotick::realtime::{Checksum, Handle, SendError};

use crate::game::Event;

pub type Input = (EntityId, Event);

/// Sends two commands a second for each player, in bursts, until the game stops. Returns how many
/// were accepted.
pub fn play(game: &Handle<Input>, players: u32) -> u64 {
    let mut accepted = 0;
    loop {
        for _ in 0..players.div_ceil(100) {
            match game.send(command(accepted, players)) {
                Ok(()) => accepted += 1,
                // The next burst starts with this command again.
                Err(SendError::Full(_)) => break,
                Err(SendError::Stopped(_)) => return accepted,
            }
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// The command with this number, in an endless random series.
pub fn command(number: u64, players: u32) -> Input {
    let [player, choice] = [0, 1].map(|draw| Checksum::of([number, draw]));
    let any_player = |random: u64| EntityId::new(random % u64::from(players));
    let command = match choice.to_be_bytes() {
        [0..64, ..] => Event::Aim(any_player(choice)),
        [_, dx, dy, ..] => Event::Steer([dx as i8 / 16, dy as i8 / 16]),
    };
    (any_player(player), command)
}

pub fn encode(&(player, command): &Input, bytes: &mut Vec<u8>) -> io::Result<()> {
    let id = |id: EntityId| (id.index() as u32).to_le_bytes();
    bytes.extend(id(player));
    match command {
        Event::Steer([dx, dy]) => bytes.extend([b'S', dx as u8, dy as u8]),
        Event::Aim(target) => bytes.extend([b'A'].into_iter().chain(id(target))),
        _ => return Err(io::Error::other("only commands come from clients")),
    }
    Ok(())
}

pub fn decode(bytes: &[u8]) -> Option<Input> {
    let id = |bytes| EntityId::new(u32::from_le_bytes(bytes).into());
    let (&player, command) = bytes.split_first_chunk()?;
    let command = match *command {
        [b'S', dx, dy] => Event::Steer([dx as i8, dy as i8]),
        [b'A', a, b, c, d] => Event::Aim(id([a, b, c, d])),
        _ => return None,
    };
    Some((id(player), command))
}
