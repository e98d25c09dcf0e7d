//! Visits the workers' events in one order, without moving them and with little memory.

use super::Result;
use super::rows::Due;
use crate::prefetch::prefetch;

/// The most passes. Each sorts about this fraction of the items.
const PASSES: usize = 8;
/// One item in this many is looked at to find where the passes end. A prime follows no model's beat.
const STRIDE: usize = 251;
/// The samples that make a pass worth its scan.
const LEAST_SAMPLES: usize = 64;
/// In sorted order the items lie all over memory, so each is fetched this many turns ahead.
const AHEAD: usize = 16;

/// When an event is due, and 56 bits that break ties, packed so that one comparison orders two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(8))]
pub(crate) struct SortKey(u128);

impl SortKey {
    #[inline]
    pub(crate) fn new(due: Due, tie: u64) -> Self {
        Self(u128::from(due.time) << 64 | u128::from(due.phase) << 56 | u128::from(tie))
    }

    #[inline]
    pub(crate) fn due(self) -> Due {
        let (time, phase) = ((self.0 >> 64) as u64, (self.0 >> 56) as u8);
        Due { time, phase }
    }
}

/// Gives `sink` what `items` yields, in stable order of key, each with its place among them.
/// Each call of `items` must yield the same.
///
/// Sorting references to all at once would take as much memory as small events do themselves, so
/// each pass scans all and sorts one range of keys.
pub(crate) fn in_order<'a, V: 'a, I: Iterator<Item = (SortKey, &'a V)>>(
    items: impl Fn() -> I,
    mut sink: impl FnMut(SortKey, usize, &V) -> Result,
) -> Result {
    let mut samples: Vec<_> = items().step_by(STRIDE).map(|(key, _)| key).collect();
    samples.sort_unstable();
    let step = samples.len().div_ceil(PASSES).max(LEAST_SAMPLES);
    let mut ends: Vec<_> = samples.into_iter().step_by(step).skip(1).collect();
    ends.push(SortKey(u128::MAX));
    ends.dedup();

    let mut range = Vec::new();
    let mut start = SortKey(0);
    for end in ends {
        let mut result = Ok(());
        items().enumerate().for_each(|(place, (key, value))| {
            if (start <= key) & (key < end) {
                if key != start {
                    range.push((key, place, value));
                } else if result.is_ok() {
                    // A key that very many share starts a range, so they need no sorting or room.
                    result = sink(key, place, value);
                }
            }
        });
        result?;
        range.sort_unstable_by_key(|&(key, place, _)| (key, place));
        for (index, &(key, place, value)) in range.iter().enumerate() {
            if let Some(&(.., later)) = range.get(index + AHEAD) {
                prefetch(later);
            }
            sink(key, place, value)?;
        }
        range.clear();
        start = end;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{SortKey, in_order};
    use crate::mix::mix;

    #[test]
    fn it_agrees_with_a_stable_sort() {
        for (len, keys) in [(0, 1), (100, 7), (60_000, 1), (60_000, 3), (60_000, 5_000)] {
            let key = |index| SortKey((mix(index) % keys).into());
            let items: Vec<_> = (0..len).map(|index| (key(index), index)).collect();
            let mut seen = Vec::new();
            let note = |key, place, &index: &u64| {
                assert_eq!(place as u64, index);
                seen.push((key, index));
                Ok(())
            };
            in_order(|| items.iter().map(|(key, index)| (*key, index)), note).unwrap();
            let mut expected = items;
            expected.sort_by_key(|&(key, _)| key);
            assert!(seen == expected, "{len} items with {keys} keys");
        }
    }
}
