//! The place of a batch in the order.

use crate::time::Time;

/// A batch's (time, phase, round), packed so that one comparison orders two of them.
///
/// A pending event's moment has round 0. It runs in the later of that and the first open moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
#[repr(Rust, packed(8))]
pub(crate) struct Moment(pub(super) u128);

const PHASE_SHIFT: u32 = 56;
const ROUND_MASK: u128 = (1 << PHASE_SHIFT) - 1;

impl Moment {
    /// After every batch: stands for "nothing is pending".
    pub(crate) const NEVER: Self = Self(u128::MAX);

    #[inline]
    pub(crate) const fn new(time: u64, phase: u8) -> Self {
        Self((time as u128) << 64 | (phase as u128) << PHASE_SHIFT)
    }

    /// The first batch of `time`.
    #[inline]
    pub(crate) fn start_of(time: impl Time) -> Self {
        Self::new(time.ordinal(), 0)
    }

    /// The ordinal of the time.
    #[inline]
    pub(crate) const fn ordinal(self) -> u64 {
        (self.0 >> 64) as u64
    }

    #[inline]
    pub(crate) fn time<T: Time>(self) -> T {
        T::from_ordinal(self.ordinal())
    }

    #[inline]
    pub(crate) const fn phase(self) -> u8 {
        (self.0 >> PHASE_SHIFT) as u8
    }

    #[inline]
    pub(crate) const fn round(self) -> u64 {
        (self.0 & ROUND_MASK) as u64
    }

    #[inline]
    pub(crate) const fn without_round(self) -> Self {
        Self(self.0 & !ROUND_MASK)
    }

    #[inline]
    pub(crate) const fn next_round(self) -> Self {
        Self(self.0 + 1)
    }

    /// The batch in phase 0 of `time` that follows this one. If that is its own time, so is its phase.
    #[inline(always)]
    pub(crate) const fn next_at(self, time: u64) -> Self {
        let round = if time == self.ordinal() {
            self.0 as u64 + 1
        } else {
            0
        };
        Self((time as u128) << 64 | round as u128)
    }

    /// As [`round`](Self::round) in phase 0, and above all rounds in any other.
    #[inline(always)]
    pub(crate) const fn round_in_phase_zero(self) -> u64 {
        self.0 as u64
    }

    /// The moment just before this one, if there is one.
    #[inline]
    pub(crate) const fn previous_or_first(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    /// The moment just before this one, which must not be the very first.
    #[inline]
    pub(crate) const fn previous(self) -> Self {
        Self(self.0 - 1)
    }
}
