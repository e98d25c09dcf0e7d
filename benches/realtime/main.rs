//! Ticks in real time, idle cost, sleeping timers, busy ticks, recording and rollback.
//!
//! The `paced/` cases take seconds of real time for each sample.

#[path = "../../examples/game_server/clients.rs"]
#[expect(dead_code, reason = "nothing is read back")]
mod clients;
#[path = "../../examples/game_server/game.rs"]
mod game;
mod netplay;
mod paced;
mod ticks;

fn main() {
    let cases = paced::cases().into_iter().chain(ticks::cases());
    cotick_benches::run(cases.chain([netplay::case()]));
}
