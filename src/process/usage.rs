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
    pub(super) fn new(now: f64, used: f64, capacity: f64) -> Self {
        Self {
            used: Level::new(now, used),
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

    #[inline(always)]
    pub(super) fn set(&mut self, now: f64, used: f64, waiting: usize) {
        // By way of `i64`, the conversion is one instruction.
        for (level, value) in [
            (&mut self.used, used),
            (&mut self.queue, waiting as i64 as f64),
        ] {
            if level.value().to_bits() != value.to_bits() {
                level.set(now, value);
            }
        }
    }

    pub(super) fn until(mut self, now: f64) -> Self {
        (self.levels().into_iter()).for_each(|level| level.advance(now));
        self
    }

    pub(super) fn reset(&mut self, now: f64) {
        (self.levels().into_iter()).for_each(|level| level.reset(now));
        (self.served, self.abandoned) = (0, 0);
    }

    fn levels(&mut self) -> [&mut Level; 3] {
        [&mut self.used, &mut self.capacity, &mut self.queue]
    }
}
