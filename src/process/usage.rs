//! The statistics that resources, containers and stores keep.

use crate::statistics::Level;

/// How a resource, container or store has been used, since it was made or
/// [statistics were reset](super::Env::reset_statistics).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// The units that are held, the amount in a container, or the items in a store.
    pub used: Level,
    /// The capacity.
    pub capacity: Level,
    /// The requests that wait: to acquire, to get or to put.
    pub queue: Level,
    /// How many requests were served.
    pub served: u64,
    /// How many requests were dropped while they waited.
    pub abandoned: u64,
}

impl Usage {
    pub(super) fn new(now: f64, capacity: f64) -> Self {
        Self {
            used: Level::new(now, 0.0),
            capacity: Level::new(now, capacity),
            queue: Level::new(now, 0.0),
            served: 0,
            abandoned: 0,
        }
    }

    /// The mean use over the mean capacity.
    pub fn utilization(&self) -> f64 {
        self.used.mean() / self.capacity.mean()
    }

    /// Counts the load that has lasted until `now`. The levels' present values are left to `until`.
    #[inline(always)]
    pub(super) fn record(&mut self, now: f64, (used, waiting): (f64, usize)) {
        self.used.record(used, now);
        // By way of `i64`, the conversion is one instruction.
        self.queue.record(waiting as i64 as f64, now);
    }

    /// As users see it, if the load has lasted until `now`.
    pub(super) fn until(mut self, now: f64, load: (f64, usize)) -> Self {
        self.record(now, load);
        self.used.set(now, load.0);
        self.queue.set(now, load.1 as f64);
        self.capacity.advance(now);
        self
    }

    pub(super) fn reset(&mut self, now: f64) {
        for level in [&mut self.used, &mut self.capacity, &mut self.queue] {
            level.reset(now);
        }
        (self.served, self.abandoned) = (0, 0);
    }
}
