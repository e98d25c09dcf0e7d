//! Puts a batch in entity order, keeping each entity's events FIFO.
//!
//! The order contract needs it, and it pays for itself in large models, which then walk their
//! entities in memory order. Only indices move, so the size of an event does not matter.

#[cfg(test)]
mod tests;

use std::hint::select_unpredictable;
use std::ops::Range;

use super::radix::Radix;
use crate::engine::moment::Moment;
use crate::mix::mix;

/// Up to here, comparing beats counting.
const SHORT: usize = 32;

/// The pairs to put in order, one after another, to sort four keys and to sort eight.
const NETWORK_4: [(usize, usize); 5] = [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)];
#[rustfmt::skip]
const NETWORK_8: [(usize, usize); 19] = [
    (0, 1), (2, 3), (0, 2), (1, 3), (1, 2),
    (4, 5), (6, 7), (4, 6), (5, 7), (5, 6),
    (0, 4), (1, 5), (2, 6), (3, 7), (2, 4), (3, 5), (1, 2), (3, 4), (5, 6),
];

/// Scratch space, kept between batches.
#[derive(Default)]
pub(crate) struct Sorter {
    radix: Radix,
    part: Vec<u32>,
    /// Whether the last long list was in order already.
    pub(crate) was_sorted: bool,
}

impl Sorter {
    /// Sets `order` to the indices of `items` in stable order of `key`, which is always within `keys`.
    #[inline(always)]
    pub(crate) fn order<V>(
        &mut self,
        items: &[V],
        keys: Range<u64>,
        key: impl Fn(&V) -> u64 + Copy,
        order: &mut Vec<u32>,
    ) {
        match items {
            [_] => {
                order.clear();
                order.push(0);
            }
            [first, second] => {
                let swaps = u32::from(key(first) > key(second));
                order.clear();
                order.extend([swaps, 1 - swaps]);
            }
            _ => self.sort(items, keys, key, order),
        }
    }

    /// As [`order`](Self::order), for items that follow those whose indices are in `order` already.
    pub(crate) fn append_order<V>(
        &mut self,
        items: &[V],
        keys: Range<u64>,
        key: impl Fn(&V) -> u64 + Copy,
        order: &mut Vec<u32>,
    ) {
        let (mut part, start) = (std::mem::take(&mut self.part), order.len() as u32);
        self.order(items, keys, key, &mut part);
        order.extend(part.iter().map(|index| start + index));
        self.part = part;
    }

    /// Frees what it needed for batches of far more than `len` events.
    pub(crate) fn trim(&mut self, len: usize) {
        self.radix.trim(len);
        if self.part.capacity() > 2 * len {
            self.part = Vec::new();
        }
    }

    #[inline(never)]
    fn sort<V>(
        &mut self,
        items: &[V],
        keys: Range<u64>,
        key: impl Fn(&V) -> u64 + Copy,
        order: &mut Vec<u32>,
    ) {
        let len = u32::try_from(items.len()).expect("a worker's batch has under 2^32 events");
        let width = keys.end - keys.start;
        self.was_sorted = false;
        match items.len() {
            0 => order.clear(),
            1..=4 => sort_few::<4, _>(items, key, order, |keys| exchange(keys, NETWORK_4)),
            5..=8 => sort_few::<8, _>(items, key, order, |keys| exchange(keys, NETWORK_8)),
            9..=16 if width <= MOST_RANKED => rank(items, |item| key(item) - keys.start, order),
            9..=SHORT => sort_few::<SHORT, _>(items, key, order, |keys| keys.sort_unstable()),
            _ if items.is_sorted_by_key(key) => {
                order.clear();
                order.extend(0..len);
                self.was_sorted = true;
            }
            _ if width <= Radix::MOST_KEYS => {
                let offsets = items.iter().map(|item| (key(item) - keys.start) as u32);
                self.radix.sort(offsets, width as u32, order);
            }
            _ => {
                order.clear();
                order.extend(0..len);
                order.sort_by_key(|&index| key(&items[index as usize]));
            }
        }
    }
}

/// The keys of up to `N` items, each above its index, and then `filler` above each further index. Working on
/// all `N` takes more steps than are needed, but no branch that depends on the length.
#[inline(always)]
fn pack<const N: usize, V>(items: &[V], key: impl Fn(&V) -> u64, filler: u64) -> [u64; N] {
    let last = items.len() - 1;
    std::array::from_fn(|index| {
        let key = select_unpredictable(index <= last, key(&items[index.min(last)]), filler);
        key * N as u64 + index as u64
    })
}

#[inline(always)]
fn sort_few<const N: usize, V>(
    items: &[V],
    key: impl Fn(&V) -> u64,
    order: &mut Vec<u32>,
    sort: impl FnOnce(&mut [u64; N]),
) {
    let mut packed = pack(items, key, u64::MAX / N as u64);
    sort(&mut packed);
    order.clear();
    order.extend(packed.map(|packed| (packed % N as u64) as u32));
    order.truncate(items.len());
}

#[inline(always)]
fn exchange<const N: usize, const PAIRS: usize>(
    keys: &mut [u64; N],
    network: [(usize, usize); PAIRS],
) {
    for (low, high) in network {
        (keys[low], keys[high]) = (keys[low].min(keys[high]), keys[low].max(keys[high]));
    }
}

/// The greatest key that [`rank`] can pack into an `i32`.
const MOST_RANKED: u64 = i32::MAX as u64 / 16;

/// Orders up to 16 items by counting the keys below each, which the compiler does four at a time.
#[inline(always)]
fn rank<V>(items: &[V], key: impl Fn(&V) -> u64, order: &mut Vec<u32>) {
    let keys = pack::<16, _>(items, key, MOST_RANKED).map(|packed| packed as i32);
    let mut ranks = [0; 16];
    for other in keys {
        for (rank, key) in ranks.iter_mut().zip(keys) {
            *rank += u32::from(other < key);
        }
    }
    order.clear();
    order.extend([0; 16]);
    for (index, rank) in (0..).zip(ranks) {
        order[rank as usize] = index;
    }
    order.truncate(items.len());
}

/// Reorders each entity's events in a batch, in a way that does not depend on who else is in it.
/// Items without an `entity` are no events, and whether they are there at all depends on the workers.
#[cold]
pub(crate) fn shuffle<V>(
    items: &mut [V],
    seed: u64,
    moment: Moment,
    entity: impl Fn(&V) -> Option<u64>,
) {
    items.sort_by_key(&entity);
    for own in items.chunk_by_mut(|a, b| entity(a) == entity(b)) {
        let Some(id) = entity(&own[0]) else { continue };
        let parts = [moment.ordinal(), moment.phase().into(), moment.round(), id];
        let mut state = parts
            .into_iter()
            .fold(seed, |state, part| mix(state.wrapping_add(1) ^ part));
        for last in (1..own.len()).rev() {
            state = mix(state.wrapping_add(1));
            own.swap(last, (state % (last as u64 + 1)) as usize);
        }
    }
}
