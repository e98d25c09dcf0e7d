//! Ends a chain of wake-ups without delay that would not end by itself.

/// The turns that may pass before rounds are counted. Few times have so many, so most turns cost only a
/// decrement.
const UNCOUNTED_TURNS: usize = 64;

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
        (self.begun, self.turns_left) = (0, UNCOUNTED_TURNS);
    }

    /// Counts a turn, unless it has to `begin` a round.
    #[inline(always)]
    pub(super) fn count_turn(&mut self) -> bool {
        let left = self.turns_left.checked_sub(1);
        left.inspect(|&left| self.turns_left = left).is_some()
    }

    /// Begins a round with a turn that has `queued` others behind it, and says whether the limit has
    /// been passed.
    pub(super) fn begin(&mut self, time: u64, queued: usize, tasks: usize) -> bool {
        if time != self.time {
            self.time = time;
            self.restart();
            return false;
        }
        if self.begun == 0 {
            self.allowance = 4 * tasks;
        }
        self.turns_left = queued;
        self.begun += 1;
        self.begun.saturating_sub(self.allowance) > self.limit as usize
    }
}
