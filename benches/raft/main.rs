//! Seeds of the `raft` example on cotick's harness, on a hand-written heap loop, and on turmoil.
//!
//! All compile the same protocol and the same invariants, and run the same scripts of faults. Only
//! cotick draws its faults while it is timed. An operation is one seed.

#[path = "../../examples/raft/bug.rs"]
#[allow(dead_code)]
mod bug;
#[path = "../../examples/raft/message.rs"]
mod message;
mod on_cotick;
mod on_heap;
#[cfg(feature = "turmoil")]
mod on_turmoil;
mod peer;

use std::cell::LazyCell;
use std::rc::Rc;

use cotick::harness::Script;
use cotick_benches::{Case, Sample};

const SEEDS: u64 = 4000;

fn main() {
    let scenario = || on_cotick::scenario::scenario(None);
    let scripts = Rc::new(LazyCell::new(move || {
        Vec::from_iter((0..SEEDS).map(|seed| scenario().script(seed).unwrap()))
    }));
    let on_peer = |seeds: usize, run: fn(&Script)| {
        let scripts = Rc::clone(&scripts);
        move || {
            let scripts = &scripts[..seeds];
            Sample::of(|| scripts.iter().map(run).count() as u64)
        }
    };
    let on_cotick = |threads| {
        let scenario = scenario().threads(threads);
        move || Sample::of(|| scenario.explore(0..SEEDS).unwrap().seeds)
    };
    let case = Case::new("raft/seeds")
        .with("cotick, 2 threads", on_cotick(2))
        .with("cotick, 1 thread", on_cotick(1))
        .with("heap loop", on_peer(SEEDS as usize, on_heap::run));
    // turmoil visits every host in every step. Steps of 10 ms are faster, but round every delay.
    #[cfg(feature = "turmoil")]
    let case = case
        .with("turmoil, 1 ms steps", on_peer(20, on_turmoil::run::<1>))
        .with("turmoil, 10 ms steps", on_peer(100, on_turmoil::run::<10>));
    cotick_benches::run([case]);
}
