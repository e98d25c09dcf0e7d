//! What the [`harness`](crate::harness) needs beyond the public API.

use crate::engine::Moment;
use crate::{Entity, Simulation, World};

impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// Runs each entity's simultaneous events in an order drawn from `seed`, in place of FIFO.
    pub(crate) fn shuffle_ties(&mut self, seed: u64) {
        self.shared.shuffle = Some(seed);
    }

    /// The first batch that can still run.
    pub(crate) fn open_moment(&self) -> Moment {
        self.core.open
    }
}
