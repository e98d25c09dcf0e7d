//! The state that every run has, whatever its workers do.

use std::sync::{Arc, OnceLock};

use super::error::{Error, ErrorKind, Failure, Fault};
use super::id::EntityId;
use super::inbox::Inbox;
use super::moment::Moment;
use super::rules::Rules;
use super::stats::Stats;
use super::when::When;
use super::window::Window;
use crate::queue::concurrent::ConcurrentEventQueue;
use crate::time::Time;

/// Something that a handler produced, with the handler's place in the order of events.
#[derive(Clone)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Ranked<V> {
    pub(crate) moment: Moment,
    /// The place within the batch. 0 is kept for what comes before all its handlers.
    pub(crate) rank: u64,
    pub(crate) value: V,
}

impl<V> Ranked<V> {
    /// Puts the workers' lists, laid end to end, into event order. One handler's stay in call order.
    #[inline]
    pub(crate) fn sort(all: &mut [Self]) {
        // A stable sort allocates, even for a sorted list.
        if !all.is_sorted_by_key(|ranked| (ranked.moment, ranked.rank)) {
            all.sort_by_key(|ranked| (ranked.moment, ranked.rank));
        }
    }
}

/// Where a run is in simulated time, and how it may go on from there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock<T: Time> {
    /// The first batch that can still run. Its time is the current time.
    pub(crate) open: Moment,
    pub(crate) rules: Rules<T>,
    pub(crate) window: Window,
}

impl<T: Time> Default for Clock<T> {
    fn default() -> Self {
        Self {
            open: Moment::start_of(T::ZERO),
            rules: Rules::default(),
            window: Window::default(),
        }
    }
}

impl<T: Time> Clock<T> {
    /// The moment of an event that the owner schedules.
    #[inline]
    pub(crate) fn check(&self, when: When<T>) -> Result<Moment, Fault<T>> {
        let target = when.resolve(self.open).map_err(ErrorKind::Time)?;
        self.rules.check(target, self.open)
    }
}

/// `A` is what arrives from other threads, and `E` is an event.
pub(crate) struct Core<A, E, T: Time> {
    pub(crate) clock: Clock<T>,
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
            clock: Clock::default(),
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
        self.clock.open.time()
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

    /// Whether the run must end with the current window.
    #[inline(always)]
    pub(crate) fn must_return(&self) -> bool {
        self.stop || !self.failures.is_empty()
    }

    /// The batch in which the first outside event would run, or `NEVER`.
    #[inline(always)]
    pub(crate) fn next_arrival(&self) -> Moment {
        (self.inbox.get()).map_or(Moment::NEVER, |inbox| inbox.next_due(self.clock.open))
    }

    /// The time of the batch that would run next, given the least moment that the workers hold.
    pub(crate) fn next_time(&self, held: Moment) -> Option<T> {
        let next = held.min(self.next_arrival()).max(self.clock.open);
        (next != Moment::NEVER).then(|| next.time())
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

    /// Refuses a value of the owner's, and hands it back.
    pub(crate) fn refuse<V>(&self, fault: Fault<T>, event: Option<V>) -> Failure<V, T> {
        Failure {
            error: self.error(fault, None),
            event,
        }
    }
}
