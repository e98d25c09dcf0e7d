//! The place of a batch in the order.

use std::cmp::Ordering;

use crate::time::Time;

/// A batch's (time, phase, round).
///
/// A pending event's moment has round 0. It runs in the later of that and the first open moment.
///
/// It is two words, and not a `u128`, so that it stays in registers and is never copied as a vector:
/// reading as one what was written as two stalls the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "mpi", serde(from = "[u64; 2]", into = "[u64; 2]"))]
pub(crate) struct Moment {
    /// An ordinal.
    time: u64,
    /// The phase, above the round.
    step: u64,
}

const PHASE_SHIFT: u32 = 56;
const ROUND_MASK: u64 = (1 << PHASE_SHIFT) - 1;

impl Moment {
    /// After every batch: stands for "nothing is pending".
    pub(crate) const NEVER: Self = Self::from_number(u128::MAX);

    #[inline(always)]
    pub(crate) const fn new(time: u64, phase: u8) -> Self {
        let step = (phase as u64) << PHASE_SHIFT;
        Self { time, step }
    }

    /// The first batch of `time`.
    #[inline(always)]
    pub(crate) fn start_of(time: impl Time) -> Self {
        Self::new(time.ordinal(), 0)
    }

    /// The ordinal of the time.
    #[inline(always)]
    pub(crate) const fn ordinal(self) -> u64 {
        self.time
    }

    #[inline(always)]
    pub(crate) fn time<T: Time>(self) -> T {
        T::from_ordinal(self.time)
    }

    #[inline(always)]
    pub(crate) const fn phase(self) -> u8 {
        (self.step >> PHASE_SHIFT) as u8
    }

    #[inline(always)]
    pub(crate) const fn round(self) -> u64 {
        self.step & ROUND_MASK
    }

    /// The same time and phase, in a round that fits in 56 bits.
    #[inline(always)]
    pub(crate) const fn with_round(self, round: u64) -> Self {
        let step = self.step & !ROUND_MASK | round;
        Self { step, ..self }
    }

    #[inline(always)]
    pub(crate) const fn without_round(self) -> Self {
        self.with_round(0)
    }

    /// The moment just after this one. For a batch, that is its next round.
    #[inline(always)]
    pub(crate) const fn next_round(self) -> Self {
        Self::from_number(self.number() + 1)
    }

    /// The batch in phase 0 of `time` that follows this one. If that is its own time, so is its phase.
    #[inline(always)]
    pub(crate) const fn next_at(self, time: u64) -> Self {
        let step = if time == self.time { self.step + 1 } else { 0 };
        Self { time, step }
    }

    /// The moment just before this one, if there is one.
    #[inline(always)]
    pub(crate) const fn previous(self) -> Self {
        Self::from_number(self.number().saturating_sub(1))
    }

    #[inline(always)]
    const fn number(self) -> u128 {
        (self.time as u128) << 64 | self.step as u128
    }

    #[inline(always)]
    const fn from_number(number: u128) -> Self {
        Self {
            time: (number >> 64) as u64,
            step: number as u64,
        }
    }
}

/// As one number, which takes no branch.
impl Ord for Moment {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.number().cmp(&other.number())
    }
}

impl PartialOrd for Moment {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Between ranks it travels as its two words, without their names.
#[cfg(feature = "mpi")]
impl From<Moment> for [u64; 2] {
    fn from(moment: Moment) -> Self {
        [moment.time, moment.step]
    }
}

#[cfg(feature = "mpi")]
impl From<[u64; 2]> for Moment {
    fn from([time, step]: [u64; 2]) -> Self {
        Self { time, step }
    }
}
