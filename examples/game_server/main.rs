//! A game server on a fixed step, with commands from another thread, and a replay of its matches.
//! With `--rollback`, two peers play instead, whose commands reach each other some ticks late.
//!
//! ```text
//! cargo run --release --example game_server -- --players 10000 --ticks 384 --hz 128 --record match.rec
//! cargo run --release --example game_server -- --replay match.rec --threads 1
//! cargo run --release --example game_server -- --rollback 8
//! ```

mod clients;
#[path = "../common/mod.rs"]
mod common;
mod game;
mod peer;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::Instant;

use cotick::realtime::{Pacer, Rate, Recording, Replay};
use hdrhistogram::Histogram;

use common::{Arguments, Fallible, Summary};
use game::Game;
use peer::Peer;

const USAGE: &str = "\
game_server [--players N] [--ticks K] [--hz H] [--threads P] [--record FILE] [--rollback TICKS] [--json]
       game_server --replay FILE [--threads P] [--json]";

/// A change to the rules needs a new name, so that old recordings are refused.
const RULES: &str = "game_server 1";
const MAX_PLAYERS: u32 = 10_000_000;

fn main() -> ExitCode {
    common::summarize(USAGE, start)
}

fn start(arguments: &mut Arguments) -> Fallible<Summary> {
    let threads = arguments.threads()?;
    if let Some(path) = arguments.take_raw("replay").map(PathBuf::from) {
        arguments.finish()?;
        return replay(&path, threads).map_err(|error| about(&path, error));
    }
    let players = allowed(arguments.take("players")?.unwrap_or(1000))?;
    let ticks = arguments.take("ticks")?.unwrap_or(180);
    let rate = Rate::hz(arguments.take("hz")?.unwrap_or(60.0))?;
    let record = arguments.take_raw("record").map(PathBuf::from);
    let delay: Option<NonZeroU64> = arguments.take("rollback")?;
    arguments.finish()?;

    let new_pacer = || {
        let game = game::new(players, threads);
        game.map(|game| Pacer::fixed(game, rate).backlog(players.max(1 << 16) as usize))
    };
    let mut pacer = new_pacer()?;
    if let Some(path) = record {
        pacer = pacer.checksum(game::checksum);
        // With cotick's `serde` feature, `record_to` needs no `encode`.
        pacer.record_to_with(path, RULES, players.to_le_bytes(), clients::encode)?;
    }
    let summary = match delay {
        Some(delay) => play_as_peers([&mut pacer, &mut new_pacer()?], ticks, delay.get())?,
        None => serve(&mut pacer, ticks)?,
    };
    pacer.finish_recording()?;
    Ok(summary)
}

fn serve(server: &mut Pacer<Game>, ticks: u64) -> Fallible<Summary> {
    let players = server.model().entity_count() as u32;
    let network = server.handle();
    let clients = thread::spawn(move || clients::play(&network, players));
    let mut late = Histogram::<u64>::new(3)?;
    let started = Instant::now();
    let mut warned = false;
    while late.len() < ticks
        && let Some(tick) = server.tick()?
    {
        // A real server would send the new state to its clients here.
        late.record(tick.late.as_micros() as u64)?;
        if let Some(error) = server.recording_error().filter(|_| !warned) {
            common::note(format_args!("{error}; the match goes on"));
            warned = true;
        }
    }
    let seconds = started.elapsed().as_secs_f64();
    let unplayed = server.shutdown()?;
    let accepted = clients.join().expect("the clients do not panic");

    let report = server.report();
    assert_eq!(accepted, report.inputs + unplayed.len() as u64);
    Ok(summary(server.model(), report.inputs, seconds)
        .with("late_p50_us", late.value_at_quantile(0.5))
        .with("late_p99_us", late.value_at_quantile(0.99))
        .with("late_max_us", late.max())
        .with("overruns", report.overruns)
        .with("slipped", report.slipped))
}

fn play_as_peers(games: [&mut Pacer<Game>; 2], ticks: u64, delay: u64) -> Fallible<Summary> {
    let ([ours, theirs], [we, they]) = (games, Peer::pair(delay));
    let started = Instant::now();
    let rollbacks = thread::scope(|scope| {
        let other = scope.spawn(|| they.play(theirs, ticks).map_err(|error| error.to_string()));
        let rollbacks = we.play(ours, ticks)?;
        other.join().expect("a peer does not panic")?;
        Fallible::Ok(rollbacks)
    })?;
    let seconds = started.elapsed().as_secs_f64();
    let peer_digest = game::checksum(theirs.model());
    if peer_digest != game::checksum(ours.model()) {
        return Err("the peers ended in different states".into());
    }
    let inputs = ours.report().inputs + theirs.report().inputs;
    Ok(summary(ours.model(), inputs, seconds)
        .with("peer_digest", format!("\"{peer_digest:016x}\""))
        .with("rollbacks", rollbacks)
        .with("replayed_ticks", ours.report().replayed))
}

fn replay(path: &Path, threads: usize) -> Fallible<Summary> {
    let recording = Recording::read(File::open(path)?, RULES, clients::decode)?;
    let setup = recording.setup().try_into();
    let players = u32::from_le_bytes(setup.map_err(|_| "the set-up is not a number of players")?);
    if recording.is_interrupted() {
        common::note("the match was interrupted, and replays up to the last tick written");
    }
    let inputs = recording.inputs().len() as u64;
    let mut game = game::new(allowed(players)?, threads)?;
    let started = Instant::now();
    let mut replay = Replay::new(recording).checksum(game::checksum);
    replay.run(&mut game)?;
    Ok(summary(&game, inputs, started.elapsed().as_secs_f64()))
}

fn allowed(players: u32) -> Fallible<u32> {
    if !(1..=MAX_PLAYERS).contains(&players) {
        return Err(format!("there must be 1 to {MAX_PLAYERS} players, not {players}").into());
    }
    Ok(players)
}

fn summary(game: &Game, inputs: u64, seconds: f64) -> Summary {
    let kills = game.entities().map(|(_, player)| u64::from(player.kills));
    Summary::default()
        .with("players", game.entity_count())
        .with("ticks", game.now())
        .with("digest", format!("\"{:016x}\"", game::checksum(game)))
        .with("inputs", inputs)
        .with("events", game.stats().events)
        .with("kills", kills.sum::<u64>())
        .with("seconds", format!("{seconds:.4}"))
}

fn about(path: &Path, error: impl std::fmt::Display) -> Box<dyn std::error::Error> {
    format!("{}: {error}", path.display()).into()
}
