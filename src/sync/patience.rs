//! Bounded waiting, for things that usually take less time than going to sleep would.

/// How long to keep asking: first on the core, and then while offering it to other threads.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    spins: u32,
    yields: u32,
}

impl Patience {
    /// A few microseconds: longer than workers with equal shares of a small window differ by.
    pub(crate) const BRIEF: Self = Self {
        spins: 128,
        yields: 0,
    };
    /// A few hundred microseconds: several times what it takes to wake a thread.
    pub(crate) const LONG: Self = Self {
        spins: 512,
        yields: 256,
    };

    /// Whether `ready` returned `true` in time.
    #[inline]
    pub(crate) fn wait(self, ready: impl FnMut() -> bool) -> bool {
        self.wait_while(ready, || true)
    }

    /// As [`wait`](Self::wait), but gives up if `may_yield` returns `false` after the spinning.
    #[inline]
    pub(crate) fn wait_while(
        self,
        mut ready: impl FnMut() -> bool,
        mut may_yield: impl FnMut() -> bool,
    ) -> bool {
        for attempt in 0..self.spins + self.yields {
            if ready() {
                return true;
            } else if attempt < self.spins {
                std::hint::spin_loop();
            } else if may_yield() {
                std::thread::yield_now();
            } else {
                break;
            }
        }
        false
    }
}
