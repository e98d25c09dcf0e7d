//! An instant is a tick with further low bits, which order the events of one tick.
//!
//! Those bits are drawn for each event apart, so ties fall in an order that depends on the seed, and
//! that other events cannot disturb.

const RANK_BITS: u32 = 16;

/// The first tick that no run reaches. Later ones are clamped to it.
pub(super) const NEVER: u64 = u64::MAX >> RANK_BITS;

/// What happens within one tick, in order.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    FaultBegins,
    FaultEnds,
    NodeStarts,
    /// What a pause held back, in the order of this random number.
    Released(u64),
    /// Everything else, in the order of this random number.
    Ordinary(u64),
}

#[inline]
pub(super) fn of(tick: u64, stage: Stage) -> u64 {
    let rank = match stage {
        Stage::FaultBegins => 0,
        Stage::FaultEnds => 1,
        Stage::NodeStarts => 2,
        Stage::Released(draw) => 0x4000 | draw & 0x3FFF,
        Stage::Ordinary(draw) => 0x8000 | draw & 0x7FFF,
    };
    tick.min(NEVER) << RANK_BITS | rank
}

#[inline]
pub(super) fn tick(instant: u64) -> u64 {
    instant >> RANK_BITS
}
