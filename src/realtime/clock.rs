//! Where real time comes from.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::Instant;

/// The time that a [`Pacer`](super::Pacer) follows. The default is the system's monotonic
/// clock, which stands still on `wasm32-unknown-unknown`.
pub trait Clock: Send {
    /// The time since any fixed start. It should never go back; if it does, it counts as standing still.
    fn now(&self) -> Duration;

    /// How long the pacer should really sleep for this clock to read `deadline`. The sleep can be cut
    /// short, and the pacer reads the clock again after it.
    fn wait_for(&self, deadline: Duration) -> Duration {
        deadline.saturating_sub(self.now())
    }
}

pub(super) struct SystemClock(pub(super) Instant);

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}

/// A clock for tests. It moves only when told to, and jumps to any deadline, so nothing sleeps.
///
/// Clones share one time, so a handler can stand for slow work by advancing it. A pacer that has no
/// deadline, being paused or having no event, still blocks.
#[derive(Clone, Debug, Default)]
pub struct ManualClock(Arc<Mutex<Duration>>);

impl ManualClock {
    /// A clock that reads zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves the clock forward.
    pub fn advance(&self, elapsed: Duration) {
        let mut now = self.0.lock();
        *now = now.saturating_add(elapsed);
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Duration {
        *self.0.lock()
    }

    fn wait_for(&self, deadline: Duration) -> Duration {
        let mut now = self.0.lock();
        *now = deadline.max(*now);
        Duration::ZERO
    }
}
