//! Puts a batch in entity order, keeping each entity's events FIFO.
//!
//! The order contract needs it, and it pays for itself in large models, which then walk their
//! entities in memory order. Only indices move, so the size of an event does not matter.

#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::engine::moment::Moment;
use crate::mix::mix;

const TINY: usize = 8;
/// Up to here, comparing beats counting.
const SHORT: usize = 32;
/// The most bits that one pass counts by. Most events are an entity's own, and come in runs that
/// are sorted already, so a wide pass misses the cache less than it would seem to.
const MOST_BITS: u32 = 20;

/// Scratch space, kept between batches.
#[derive(Default)]
pub(crate) struct Sorter {
    spare: Vec<u32>,
    counts: Vec<u32>,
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
        // A pass has up to 16 counters for each event.
        for (list, most) in [
            (&mut self.spare, 2),
            (&mut self.part, 2),
            (&mut self.counts, 32),
        ] {
            if list.capacity() > most * len {
                *list = Vec::new();
            }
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
        let Self {
            spare,
            counts,
            was_sorted,
            ..
        } = self;
        *was_sorted = false;
        let len = u32::try_from(items.len()).expect("a worker's batch has under 2^32 events");
        if items.len() <= TINY {
            // Counting the keys below each takes more steps than sorting, but no branch on a key.
            let mut keys = [u64::MAX; TINY];
            for ((packed, item), index) in keys.iter_mut().zip(items).zip(0..) {
                *packed = key(item) << 8 | index;
            }
            order.resize(items.len(), 0);
            for &packed in &keys[..items.len()] {
                let place = keys.iter().filter(|&&other| other < packed).count();
                order[place] = u32::from(packed as u8);
            }
            return;
        } else if items.len() <= SHORT {
            // Each key is looked up once, and plain integers sort without branches.
            let packed = &mut [0; SHORT][..items.len()];
            for ((packed, item), index) in packed.iter_mut().zip(items).zip(0..) {
                *packed = key(item) << 8 | index;
            }
            packed.sort_unstable();
            order.clear();
            order.extend(packed.iter().map(|&packed| u32::from(packed as u8)));
            return;
        } else if items.is_sorted_by_key(key) {
            order.clear();
            order.extend(0..len);
            *was_sorted = true;
            return;
        }

        // A least-significant-digit radix sort, with not many more counters than items.
        let most_bits = (len.ilog2() + 4).min(MOST_BITS);
        let bits_of = |keys: &Range<u64>| u64::BITS - (keys.end - keys.start - 1).leading_zeros();
        // The work is often in one part of a large model, which takes fewer passes.
        let keys = if bits_of(&keys) > most_bits {
            let span =
                |(least, most): (u64, u64), item| (least.min(key(item)), most.max(key(item)));
            let (least, most) = items.iter().fold((u64::MAX, 0), span);
            least..most + 1
        } else {
            keys
        };
        let bits = bits_of(&keys);
        let passes = bits.div_ceil(most_bits);
        let digit_bits = bits.div_ceil(passes);
        order.resize(items.len(), 0);
        counts.resize(1 << digit_bits, 0);
        if passes == 1 {
            // The low bits of the keys are in order already, if read from those of the least.
            distribute((0..).zip(items), keys, key, counts, order);
            return;
        }
        spare.resize(items.len(), 0);
        let (least, digits) = (keys.start, 0..1 << digit_bits);
        distribute(
            (0..).zip(items),
            digits.clone(),
            move |item| key(item) - least,
            counts,
            order,
        );
        for shift in (1..passes).map(|pass| pass * digit_bits) {
            std::mem::swap(order, spare);
            let so_far = spare.iter().map(|&index| (index, &items[index as usize]));
            distribute(
                so_far,
                digits.clone(),
                move |item| (key(item) - least) >> shift,
                counts,
                order,
            );
        }
    }
}

/// One stable counting pass, which writes the indices of `items` to `order`. Digits are taken modulo
/// the length of `counts`, which is a power of two, and so are `digits`, which gives their order.
#[inline(never)]
fn distribute<'a, V: 'a>(
    items: impl Iterator<Item = (u32, &'a V)> + Clone,
    digits: Range<u64>,
    digit: impl Fn(&V) -> u64,
    counts: &mut [u32],
    order: &mut [u32],
) {
    let mask = counts.len().checked_sub(1).expect("there are counters");
    counts.fill(0);
    items
        .clone()
        .for_each(|(_, item)| counts[digit(item) as usize & mask] += 1);

    let (wrapped, first) = counts.split_at_mut(digits.start as usize & mask);
    let mut left = (digits.end - digits.start) as usize;
    let mut total = 0;
    for part in [first, wrapped] {
        let used = left.min(part.len());
        left -= used;
        for count in &mut part[..used] {
            total += std::mem::replace(count, total);
        }
    }

    items.for_each(|(index, item)| {
        let place = &mut counts[digit(item) as usize & mask];
        order[*place as usize] = index;
        *place += 1;
    });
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
