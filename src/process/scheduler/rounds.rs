//! Ends a chain of wake-ups without delay that would not end by itself.

/// Counts the turns at one time by generation: a round is the turns that were queued when it began.
pub(in crate::process) struct Rounds {
    pub(in crate::process) limit: u32,
    time: u64,
    begun: usize,
    turns_left: usize,
    /// A long queue whose members take no time is no endless chain, so each task adds a few rounds.
    allowance: usize,
}

impl Default for Rounds {
    fn default() -> Self {
        Self {
            limit: 1_000_000,
            time: 0,
            begun: 0,
            turns_left: 0,
            allowance: 0,
        }
    }
}

impl Rounds {
    #[inline(always)]
    pub(in crate::process) fn restart(&mut self) {
        (self.begun, self.turns_left) = (0, 0);
    }

    /// Counts a turn with `queued` others behind it, and says whether the limit has been passed.
    #[inline(always)]
    pub(super) fn count(&mut self, time: u64, queued: usize, tasks: usize) -> bool {
        if time != self.time {
            self.time = time;
            self.restart();
            return false;
        }
        if self.begun == 0 {
            self.allowance = 4 * tasks;
        }
        if self.turns_left == 0 {
            self.turns_left = queued;
            self.begun += 1;
        } else {
            self.turns_left -= 1;
        }
        self.begun.saturating_sub(self.allowance) > self.limit as usize
    }
}
