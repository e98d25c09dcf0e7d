//! Visits the workers' events in one order, without moving them and with little memory.

use super::Result;

/// The most passes. Each sorts about this fraction of the items.
const PASSES: usize = 16;
/// One item in this many is looked at to find where the passes end. A prime follows no model's beat.
const STRIDE: usize = 251;
/// The samples that make a pass worth its scan.
const LEAST_SAMPLES: usize = 64;

/// Gives `sink` what `items` yields, in stable order of key. Each call of `items` must yield the same.
///
/// Sorting references to all at once would take more memory than small events do themselves, so
/// each pass scans all and sorts one range of keys.
pub(crate) fn in_order<K: Ord + Copy, V, I: Iterator<Item = (K, V)>>(
    items: impl Fn() -> I,
    mut sink: impl FnMut(K, V) -> Result,
) -> Result {
    let mut samples: Vec<_> = items().step_by(STRIDE).map(|(key, _)| key).collect();
    samples.sort_unstable();
    let step = samples.len().div_ceil(PASSES).max(LEAST_SAMPLES);
    let mut bounds: Vec<_> = samples.into_iter().step_by(step).skip(1).collect();
    bounds.dedup();

    let mut range = Vec::new();
    let mut start = None;
    for end in bounds.into_iter().map(Some).chain([None]) {
        items().try_for_each(|(key, value)| {
            if start == Some(key) {
                // A key that very many share is a bound, and they need neither sorting nor room.
                return sink(key, value);
            } else if start < Some(key) && end.is_none_or(|end| key < end) {
                range.push((key, value));
            }
            Ok(())
        })?;
        range.sort_by_key(|&(key, _)| key);
        range
            .drain(..)
            .try_for_each(|(key, value)| sink(key, value))?;
        start = end;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::in_order;
    use crate::engine::mix;

    #[test]
    fn it_agrees_with_a_stable_sort() {
        for (len, keys) in [(0, 1), (100, 7), (60_000, 1), (60_000, 3), (60_000, 5_000)] {
            let items = || (0..len).map(|index| (mix(index) % keys, index));
            let mut expected: Vec<_> = items().collect();
            expected.sort_by_key(|&(key, _)| key);
            let mut seen = Vec::new();
            let note = |key, index| {
                seen.push((key, index));
                Ok(())
            };
            in_order(items, note).unwrap();
            assert!(seen == expected, "{len} items with {keys} keys");
        }
    }
}
