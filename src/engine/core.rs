//! The state that every run has, whatever its workers do.

use std::sync::{Arc, OnceLock};

use super::inbox::Inbox;
use super::{EntityId, Error, Failure, Fault, Moment, Stats};
use crate::{ConcurrentEventQueue, Time};

/// Far more rounds than a real model has at one time, yet reached in well under a second.
const DEFAULT_ROUND_LIMIT: u32 = 1_000_000;

/// Something that a handler produced, with the handler's place in the order of events.
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Ranked<V> {
    pub(crate) moment: Moment,
    /// The place within the batch. 0 is kept for what comes before all its handlers.
    pub(crate) rank: u64,
    pub(crate) value: V,
}

impl<V> Ranked<V> {
    /// Puts the workers' lists, laid end to end, into event order. One handler's stay in call order.
    pub(crate) fn sort(all: &mut [Self]) {
        all.sort_by_key(|ranked| (ranked.moment, ranked.rank));
    }
}

/// `A` is what arrives from other threads, and `E` is an event.
pub(crate) struct Core<A, E, T: Time> {
    /// The first batch that can still run. Its time is the current time.
    pub(crate) open: Moment,
    pub(crate) lookahead: Option<T::Delay>,
    pub(crate) round_limit: u32,
    #[cfg(feature = "serde")]
    pub(crate) model_version: u32,
    /// Made on demand, so that a run that takes no outside events never looks for them.
    pub(crate) inbox: OnceLock<Inbox<A, T>>,
    pub(crate) stop: bool,
    /// The failures of the last window.
    pub(crate) failures: Vec<Ranked<Failure<E, T>>>,
    pub(crate) stats: Stats,
}

impl<A, E, T: Time> Default for Core<A, E, T> {
    fn default() -> Self {
        Self {
            open: Moment::start_of(T::ZERO),
            lookahead: None,
            round_limit: DEFAULT_ROUND_LIMIT,
            #[cfg(feature = "serde")]
            model_version: 0,
            inbox: OnceLock::new(),
            stop: false,
            failures: Vec::new(),
            stats: Stats::default(),
        }
    }
}

impl<A: Send, E, T: Time> Core<A, E, T> {
    pub(crate) fn now(&self) -> T {
        self.open.time()
    }

    pub(crate) fn queue(&self) -> &Arc<ConcurrentEventQueue<A, T>>
    where
        A: 'static,
    {
        &self.inbox.get_or_init(Inbox::default).queue
    }

    pub(crate) fn queued(&self) -> usize {
        self.inbox.get().map_or(0, |inbox| inbox.queue.len())
    }

    pub(crate) fn error(&self, fault: Fault<T>, entity: Option<EntityId>) -> Error<T> {
        Error::new(fault, self.now(), entity)
    }

    pub(crate) fn after(&self, delay: T::Delay) -> Result<T, Error<T>> {
        let fault = match self.now().try_add(delay) {
            Ok(time) if time >= self.now() => return Ok(time),
            Ok(time) => Fault::Past { time, phase: 0 },
            Err(error) => Fault::Time(error),
        };
        Err(self.error(fault, None))
    }

    /// Refuses an event of the owner's.
    pub(crate) fn refuse(&self, fault: Fault<T>, event: Option<E>) -> Failure<E, T> {
        Failure {
            error: self.error(fault, None),
            event,
        }
    }
}
