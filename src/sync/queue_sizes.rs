//! The concurrent queue's sizes. The model checks supply tiny ones, so that a few events reach every path.

/// Slots in a state word: a power of two, and at most 32.
pub(crate) const LANES: usize = 32;
/// State words in a chunk of small events: a power of two.
pub(crate) const WORDS: usize = 8;
/// The base-2 logarithm of the number of children of a directory's node.
pub(crate) const FAN_OUT_LOG2: u32 = 6;
/// Trees in a directory: enough for every `u64`.
pub(crate) const TREES: usize = 11;
/// Slots that one enqueuer sorts into the index: a multiple of the slots in a chunk.
pub(crate) const SEGMENT: u64 = 4096;
/// By how many segments a slow sorter may fall behind before others do its work: at most 7.
pub(crate) const LAG: u64 = 4;
/// Places in a block, unless they share one time.
pub(crate) const BLOCK: usize = 256;
/// This many places with one time get a block of their own.
pub(crate) const TIES: usize = 32;
/// A front is sized by looking at one place in this many.
pub(crate) const STRIDE: usize = 16;
/// The least number of places that a new front aims for.
pub(crate) const FRONT: usize = 1024;
/// How many slots beyond the front are searched where they lie, and how often, before a new front is made.
pub(crate) const SHORT: u64 = 32;
/// Places of events that have gone which are never worth sweeping up.
pub(crate) const SLACK: usize = 256;
/// The spins in each round of backing off: about 30 µs in all.
pub(crate) const BACK_OFF: &[u64] = &[48, 192, 1024];
