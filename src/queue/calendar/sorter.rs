//! A stable sort for up to a few thousand entries whose times are spread over a known range.
//!
//! Comparison sorts spend their time on mispredicted branches. This one packs each time and index
//! into one key, places the keys almost in order by counting, and mends the rest.

use super::Entry;

const INDEX_BITS: u32 = 12;

/// The most entries in one sort.
pub(super) const MAX_LEN: usize = 1 << INDEX_BITS;

/// The base-2 logarithm of the widest range of times in one sort.
pub(super) const MAX_WIDTH_LOG2: u32 = u64::BITS - INDEX_BITS;

/// With more keys than this in one bin, the times are too clustered for insertion to mend.
const CROWDED: u32 = 16;

/// The buffers that a sort needs.
#[derive(Debug)]
pub(super) struct Sorter<V> {
    bins: Vec<u32>,
    keys: Vec<u64>,
    values: Vec<Option<V>>,
}

impl<V> Sorter<V> {
    pub const fn new() -> Self {
        Self {
            bins: Vec::new(),
            keys: Vec::new(),
            values: Vec::new(),
        }
    }

    /// Sorts entries with times in `min..=max` into the reverse of their stable order.
    pub fn sort_reversed(&mut self, entries: &mut Vec<Entry<V>>, min: u64, max: u64) {
        let len = entries.len();
        if len < 2 {
            return;
        }
        let width = max - min + 1;
        let bin_count = width.min((len + len / 4) as u64);
        let scale = u128::from(u64::MAX / width * bin_count);
        let bin_of = |entry: &Entry<V>| ((u128::from(entry.time - min) * scale) >> 64) as usize;

        self.bins.clear();
        self.bins.resize(bin_count as usize, 0);
        let bins = &mut self.bins[..];
        entries.iter().for_each(|entry| bins[bin_of(entry)] += 1);
        let (mut start, mut fullest) = (0, 0);
        for bin in bins.iter_mut() {
            fullest |= *bin;
            (*bin, start) = (start, start + *bin);
        }

        if self.keys.len() < len {
            self.keys.resize(len, 0);
        }
        let keys = &mut self.keys[..len];
        for (index, entry) in entries.iter().enumerate() {
            let next = &mut bins[bin_of(entry)];
            let at = *next;
            *next = at + 1;
            keys[at as usize] = (entry.time - min) << INDEX_BITS | index as u64;
        }
        if fullest < CROWDED {
            mend(keys);
        } else {
            keys.sort_unstable();
        }

        self.values.clear();
        self.values
            .extend(entries.drain(..).map(|entry| Some(entry.value)));
        let values = &mut self.values[..];
        entries.extend(keys.iter().rev().map(|&key| {
            Entry {
                time: min + (key >> INDEX_BITS),
                value: values[key as usize % MAX_LEN]
                    .take()
                    .expect("each index is in one key"),
            }
        }));
    }
}

/// A clone has no use for what is left in the buffers.
impl<V> Clone for Sorter<V> {
    fn clone(&self) -> Self {
        Self::new()
    }
}

/// Sorts keys that are each near their place.
#[inline]
fn mend(keys: &mut [u64]) {
    // Two passes of a bubble sort at once, without branches, put bins of up to three keys in order.
    if let [a, b, ..] = *keys {
        let (mut second, mut greatest) = (a.min(b), a.max(b));
        for at in 2..keys.len() {
            let key = keys[at];
            let lesser = key.min(greatest);
            greatest = key.max(greatest);
            keys[at - 2] = lesser.min(second);
            second = lesser.max(second);
        }
        let len = keys.len();
        keys[len - 2..].copy_from_slice(&[second, greatest]);
    }
    for mut at in 1..keys.len() {
        let key = keys[at];
        if keys[at - 1] > key {
            while at > 0 && keys[at - 1] > key {
                keys[at] = keys[at - 1];
                at -= 1;
            }
            keys[at] = key;
        }
    }
}
