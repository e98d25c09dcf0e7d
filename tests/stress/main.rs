//! `cotick stress` itself: its checks fail on broken queues, and the command does as it says.

#[path = "../../src/bin/cotick/stress/queues/mod.rs"]
mod queues;
#[path = "../../src/bin/cotick/stress/watchdog.rs"]
mod watchdog;

mod broken;
mod command;
