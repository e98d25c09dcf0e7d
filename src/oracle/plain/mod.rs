//! The ordering contract as a plain serial program: ordered maps, one event at a time.
//!
//! It follows `docs/ordering.md`, and shares only the time types with the engine.

mod calls;
mod executor;
mod simulation;
pub mod timeline;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{ErrorKind, Time};

pub use executor::PlainExecutor;
pub use simulation::PlainSimulation;

listed! {
    /// What the oracle met in a run. A test asserts that the models reach all of these.
    pub enum Seen {
        LaterRound, LaterPhase, WideBatch, Tie, WindowOfBatches, SerialAfterBatch,
        OwnCancel, CancelInBatch, OwnerCancel, ForeignCancel, CancelAlone, StaleKey, Reschedule,
        Occurrence, SerialOccurrence, PeriodicRescheduled, PeriodicUndelivered,
        Spawn, Despawn, DespawnAt, Undelivered, Draw,
        /// Over a thousand cancelled events, more than are live, would still be pending.
        MostlyCancelled,
        /// Over a thousand entities, more than are alive, have despawned.
        MostlyDead,
        Outside, Late, Withdrawn, Stopped, Stepped, Paused, Reached, Empty,
        Past, BadTime, UnknownEntity, BrokenLookahead, RoundLimit, Panic, BadPeriod, ForeignKey,
        SeveralFailures,
    }
}

/// A bit for each [`Seen`].
#[derive(Clone, Copy, Default)]
pub struct Coverage(pub u64);

impl Coverage {
    fn mark(&mut self, seen: Seen, happened: bool) {
        self.0 |= u64::from(happened) << seen as u64;
    }

    pub fn has(self, seen: Seen) -> bool {
        self.0 >> seen as u64 & 1 == 1
    }
}

fn catch<R, T: Time>(handler: impl FnOnce() -> R) -> Result<R, ErrorKind<T>> {
    catch_unwind(AssertUnwindSafe(handler)).map_err(|payload| {
        ErrorKind::Panic(*payload.downcast().expect("models panic with a `String`"))
    })
}
