//! Ticks in real time, idle cost, sleeping timers, and busy ticks.
//!
//! The `paced/` cases take seconds of real time for each sample.

#[path = "../../examples/game_server/clients.rs"]
#[expect(dead_code, reason = "nothing is recorded")]
mod clients;
#[path = "../../examples/game_server/game.rs"]
#[expect(dead_code, reason = "nothing is recorded")]
mod game;
mod paced;
mod ticks;

fn main() {
    cotick_benches::run(paced::cases().into_iter().chain(ticks::cases()));
}
