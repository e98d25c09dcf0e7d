//! Checks that find ordering bugs in your own model. Each is one call in a test.
//!
//! ```
//! use cotick::{Context, Entity, Simulation, harness};
//!
//! struct Account(u64);
//!
//! impl Entity for Account {
//!     type Event = fn(u64) -> u64;
//!
//!     fn handle(&mut self, change: Self::Event, _: &mut Context<Self>) {
//!         self.0 = change(self.0);
//!     }
//! }
//!
//! let build = || {
//!     let mut bank = Simulation::new();
//!     let account = bank.spawn(Account(100));
//!     bank.send(account, |balance| balance + 50, 30).unwrap();
//!     bank.send(account, |balance| balance * 2, 30).unwrap();
//!     bank
//! };
//! harness::check_threads(build, 100, |account| account.0)?;
//!
//! let tie = harness::check_ties(build, 100, |account| account.0).unwrap_err();
//! assert_eq!(
//!     tie.to_string(),
//!     "with ties shuffled, the runs part at time 30, phase 0, round 0: \
//!      the view of entity 0 is 250, not 300",
//! );
//! # Ok::<(), harness::CheckError>(())
//! ```
//!
//! # Arguments
//!
//! - `build` makes the simulation afresh, with its first events. It is called many times. Its threads
//!   and placement are replaced, and its lookahead is kept.
//! - `until` is the time to run to. A run that is stopped or runs dry ends sooner.
//! - `view` gives the part of an entity that counts as the result. It must equal itself, so give the
//!   bits of a float that may be NaN. The world is not compared.
//!
//! # Cost
//!
//! A check runs two simulations side by side, and compares all entities only as often as the events
//! pay for: each event for 32 entities. So time grows with events plus entities, never with entities
//! times batches. In a large model, a difference that has gone by the next comparison is not seen.
//!
//! Once the runs have parted, a few replays close in on the batch. A race may not happen again in
//! them, and the [`Divergence`] then names a stretch of batches.

mod pair;
mod report;
mod search;

use std::fmt::Debug;

pub use report::{Batch, CheckError, Divergence};

use crate::{Entity, Placement, Simulation, World};
use pair::Pair;

const THREADS: [usize; 3] = [2, 3, 8];
/// Each shuffle leaves a tie of two events as it was half of the time.
const SHUFFLES: u64 = 16;

/// Checks that a model gives the same entities and records on 2, 3 and 8 threads as on one.
///
/// They differ only if handlers reach around the engine: to a static, a lock, an atomic, the clock,
/// or the order of a `HashMap`. As with any test for races, a pass is evidence and not proof.
/// The [module](self) describes the arguments and the cost.
///
/// # Errors
///
/// The first batch and entity at which the runs part, the model's own failure, or that no event ran.
pub fn check_threads<M, W, V>(
    build: impl Fn() -> Simulation<M, W>,
    until: W::Time,
    view: impl Fn(&M) -> V,
) -> Result<(), CheckError<W::Time>>
where
    M: Entity<W>,
    W: World<Record: PartialEq + Debug>,
    V: PartialEq + Debug,
{
    let describe = |threads| format!("on {threads} threads");
    search::earliest(THREADS, describe, |threads| {
        let other = build().threads(threads).placement(Placement::Even);
        Pair::new(
            [build().threads(1), other],
            until,
            &view,
            pair::first_other_record,
        )
    })
}

/// Checks that a model's entities do not depend on the order of their simultaneous events.
///
/// That order is FIFO and always the same, but it follows from who sent what first, so a result that
/// rests on it may change when entities are renumbered. This runs the model with each entity's events
/// in a batch shuffled, in 16 ways. Give events that must come in order different
/// [phases](crate::When::phase), or collect them until the
/// [last in the batch](crate::Context::is_last_in_batch).
///
/// A shuffle is bound to reorder records and to change [`EventKey`](crate::EventKey)s, so records are
/// not compared, and `view` should leave keys out. Serial events are not shuffled. Run
/// [`check_threads`] first: a model that reaches around the engine can fail here whatever its ties.
/// The [module](self) describes the arguments and the cost.
///
/// # Errors
///
/// The first batch and entity that a shuffle changes, the model's own failure, or that no event ran.
pub fn check_ties<M, W, V>(
    build: impl Fn() -> Simulation<M, W>,
    until: W::Time,
    view: impl Fn(&M) -> V,
) -> Result<(), CheckError<W::Time>>
where
    M: Entity<W>,
    W: World,
    V: PartialEq + Debug,
{
    search::earliest(
        0..SHUFFLES,
        |_| "with ties shuffled".into(),
        |seed| {
            let shuffled = build().threads(1).shuffle_ties(seed);
            Pair::new([build().threads(1), shuffled], until, &view, |_, _| None)
        },
    )
}
