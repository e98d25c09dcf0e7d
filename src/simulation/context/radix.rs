//! A least-significant-digit radix sort of indices, with not many more counters than keys.

/// The most bits that one pass counts by. Most events are an entity's own, and come in runs that
/// are sorted already, so a wide pass misses the cache less than it would seem to.
const MOST_BITS: u32 = 20;

/// Keys are read this many at a time, before any of their counters is written. Equal keys are often
/// close together, and the processor then makes each read wait for the writes before it.
const BLOCK: usize = 4;

/// The buffers that a sort needs.
#[derive(Default)]
pub(super) struct Radix {
    keys: Vec<u32>,
    spare: Vec<u32>,
    counts: Vec<u32>,
}

impl Radix {
    /// Signed integers are the ones that every x86-64 processor compares four at a time.
    pub(super) const MOST_KEYS: u64 = i32::MAX as u64;

    /// Sets `order` to the indices of `keys` in stable order. They are below `end`, and not all equal.
    #[inline(always)]
    pub(super) fn sort(&mut self, keys: impl Iterator<Item = u32>, end: u32, order: &mut Vec<u32>) {
        self.keys.clear();
        self.keys.extend(keys);
        self.sort_keys(end, order);
    }

    fn sort_keys(&mut self, end: u32, order: &mut Vec<u32>) {
        let Self {
            keys,
            spare,
            counts,
        } = self;
        let keys = &keys[..];
        // The work is often in one part of a large model, which takes fewer counters or passes.
        let (least, most) = if end as usize / 8 > keys.len() {
            let span =
                |(least, most): (i32, i32), &key| (least.min(key as i32), most.max(key as i32));
            let (least, most) = keys.iter().fold((i32::MAX, 0), span);
            (least as u32, most as u32)
        } else {
            (0, end - 1)
        };
        let bits = (most - least).ilog2() + 1;
        let passes = bits.div_ceil((keys.len().ilog2() + 4).min(MOST_BITS));
        order.resize(keys.len(), 0);
        if passes == 1 {
            let digit = |key| (key - least) as usize;
            count(keys, digit, digit(most), counts);
            return place(|at| (at as u32, digit(keys[at])), counts, order);
        }

        let digit_bits = bits.div_ceil(passes);
        let mask = (1 << digit_bits) - 1;
        spare.resize(keys.len(), 0);
        for shift in (0..passes).map(|pass| pass * digit_bits) {
            let digit = |key: u32| ((key - least) >> shift & mask) as usize;
            let last = ((most - least) >> shift).min(mask);
            count(keys, digit, last as usize, counts);
            if shift == 0 {
                place(|at| (at as u32, digit(keys[at])), counts, order);
            } else {
                std::mem::swap(order, spare);
                let so_far = &spare[..];
                let item = |at: usize| (so_far[at], digit(keys[so_far[at] as usize]));
                place(item, counts, order);
            }
        }
    }

    /// Frees what it needed for far more than `len` keys.
    pub(super) fn trim(&mut self, len: usize) {
        // A pass has up to 16 counters for each key.
        for (list, most) in [
            (&mut self.keys, 2),
            (&mut self.spare, 2),
            (&mut self.counts, 32),
        ] {
            if list.capacity() > most * len {
                *list = Vec::new();
            }
        }
    }
}

/// Sets `starts`, for each digit up to `last`, to the number of keys with a lesser one.
#[inline(always)]
fn count(keys: &[u32], digit: impl Fn(u32) -> usize + Copy, last: usize, starts: &mut Vec<u32>) {
    starts.clear();
    starts.resize(last + 1, 0);
    let (starts, (blocks, rest)) = (&mut starts[..], keys.as_chunks::<BLOCK>());
    for block in blocks {
        block
            .map(digit)
            .iter()
            .for_each(|&digit| starts[digit] += 1);
    }
    rest.iter().for_each(|&key| starts[digit(key)] += 1);
    let mut total = 0;
    for start in starts {
        total += std::mem::replace(start, total);
    }
}

/// Fills `order` with indices by their digits, both of which `item` gives in turn.
#[inline(always)]
fn place(item: impl Fn(usize) -> (u32, usize), starts: &mut [u32], order: &mut [u32]) {
    let mut claim = |(index, digit): (u32, usize)| {
        starts[digit] += 1;
        (index, starts[digit] as usize - 1)
    };
    let whole = order.len() / BLOCK;
    for block in 0..whole {
        let items: [_; BLOCK] = std::array::from_fn(|at| item(block * BLOCK + at));
        for (index, place) in items.map(&mut claim) {
            order[place] = index;
        }
    }
    for (index, place) in (whole * BLOCK..order.len()).map(item).map(claim) {
        order[place] = index;
    }
}
