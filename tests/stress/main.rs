//! `cotick stress` itself: its checks fail on broken queues, and the command does as it says.

#[path = "../../src/bin/cotick/stress/queues/mod.rs"]
mod queues;
#[path = "../../src/bin/cotick/stress/watchdog.rs"]
mod watchdog;

/// All that `queues` needs of the models.
#[path = "../../src/bin/cotick/stress/models"]
mod models {
    #[expect(dead_code, reason = "the models use the rest")]
    pub mod dice;
}

mod broken;
mod command;
