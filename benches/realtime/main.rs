//! Ticks in real time, idle cost, sleeping timers, and busy ticks.
//!
//! The `paced/` cases take three seconds of real time for each sample.

#[path = "../../examples/game_server/clients.rs"]
#[expect(dead_code, reason = "nothing is recorded")]
mod clients;
#[path = "../../examples/game_server/game.rs"]
#[expect(dead_code, reason = "nothing is recorded")]
mod game;
mod paced;
mod ticks;
#[cfg(feature = "peers")]
mod timers;

fn main() {
    let cases = paced::cases().into_iter().chain(ticks::cases());
    #[cfg(feature = "peers")]
    let cases = cases.chain(timers::cases());
    cotick_benches::run(cases);
}
