//! The ordering contract as a plain serial program: ordered maps, one event at a time.
//!
//! It follows `docs/ordering.md`, and shares only the time types with the engine.

mod batch;
mod calls;
mod executor;
mod owner;
mod run;
mod simulation;
pub mod timeline;
mod window;

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::api::Cause;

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
        SeveralFailures, OwnError, UnknownGroup, Overlap, NotReserved,
        /// A run went on with a window in which it had paused.
        WindowResumed,
        /// A handler used a child's id before the end of the window of its spawn.
        IdTooSoon,
        ShorterWindow, WithinRounding, EndOfTime, LastOccurrence, AtOnceInPhase,
        /// An entity affected one that it is colocated with, with no delay, under a lookahead.
        ShortLink,
        OnlyReserved, SpawnReserved, SmallGroup, LargeGroup, GroupChanged, AllWithoutChild, AllSkipsDead,
        MulticastOccurrence, MulticastCancelled,
        /// One batch had several multicasts, and other events.
        MixedBatch,
        Restored, RestoredSerial, Branched, Loaded, TimeOf, Listed, Traced,
    }
}

impl Seen {
    fn of<T>(cause: &Cause<T>) -> Self {
        match cause {
            Cause::Past { .. } => Self::Past,
            Cause::Time(_) => Self::BadTime,
            Cause::UnknownEntity(_) => Self::UnknownEntity,
            Cause::UnknownGroup => Self::UnknownGroup,
            Cause::Lookahead { .. } => Self::BrokenLookahead,
            Cause::RoundLimit(_) => Self::RoundLimit,
            Cause::Panic(_) => Self::Panic,
            Cause::Handler(_) => Self::OwnError,
            Cause::Period => Self::BadPeriod,
            Cause::ForeignKey => Self::ForeignKey,
            Cause::Overlap => Self::Overlap,
            Cause::NotReserved(_) => Self::NotReserved,
            Cause::Other(_) => unreachable!("only the engine has other errors"),
        }
    }
}

/// A bit for each [`Seen`].
#[derive(Clone, Copy, Default)]
pub struct Coverage(pub u128);

impl Coverage {
    fn mark(&mut self, seen: Seen, happened: bool) {
        self.0 |= u128::from(happened) << seen as u64;
    }

    pub fn has(self, seen: Seen) -> bool {
        self.0 >> seen as u64 & 1 == 1
    }
}

fn catch<R, T>(handler: impl FnOnce() -> R) -> Result<R, Cause<T>> {
    catch_unwind(AssertUnwindSafe(handler))
        .map_err(|payload| Cause::Panic(*payload.downcast().expect("models panic with a `String`")))
}
