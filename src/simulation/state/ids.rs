//! Which slot of a roster each id has. Ids ascend with slots, but despawns leave gaps in them.

use std::iter;
use std::ops::Range;

use crate::engine::id::EntityId;

const BLOCK: u64 = u64::BITS as u64;

/// Memory follows the ids that have slots. A model without gaps finds one with a subtraction.
#[derive(Clone)]
pub(super) struct Ids {
    /// The id in slot 0, and how many follow from it before the first gap. In most models those
    /// that were spawned first never despawn, and get most of the events.
    first: u64,
    leading: u64,
    /// The ids before the last gap. No block is empty.
    blocks: Vec<Block>,
    /// Where the rest begin. They are consecutive.
    rest: Start,
}

impl Default for Ids {
    fn default() -> Self {
        Self::starting_at(0)
    }
}

#[derive(Clone, Copy)]
struct Start {
    id: u64,
    slot: usize,
}

/// 64 ids, from `number` times that.
#[derive(Clone, Copy)]
struct Block {
    number: u64,
    /// A bit for each that has a slot, and the slot of the first.
    present: u64,
    slot: usize,
}

impl Block {
    fn ids(self) -> impl Iterator<Item = u64> {
        let lowest_removed = |&bits: &u64| Some(bits & (bits - 1)).filter(|&bits| bits != 0);
        iter::successors(Some(self.present), lowest_removed)
            .map(move |bits| self.number * BLOCK + u64::from(bits.trailing_zeros()))
    }
}

fn bit(id: u64) -> u64 {
    1 << (id % BLOCK)
}

impl Ids {
    fn starting_at(id: u64) -> Self {
        Self {
            first: id,
            // More than there are ids, yet so few that an id below the first is not among them.
            leading: u64::from(u32::MAX).max(usize::MAX as u64 / 2),
            blocks: Vec::new(),
            rest: Start { id, slot: 0 },
        }
    }

    /// The slot of `id`, if it has one. Otherwise a value past the last slot.
    #[inline(always)]
    pub(super) fn slot(&self, id: EntityId) -> usize {
        let offset = id.index().wrapping_sub(self.first);
        if offset < self.leading {
            offset as usize
        } else {
            self.find(id).unwrap_or(usize::MAX)
        }
    }

    /// The slot of `id`, or else of the next that has one. Either may be past the last slot.
    #[inline(always)]
    pub(super) fn find(&self, id: EntityId) -> Result<usize, usize> {
        match id.index().checked_sub(self.rest.id) {
            // Slots never outrun ids, so this does not overflow.
            Some(offset) => Ok((offset + self.rest.slot as u64)
                .try_into()
                .unwrap_or(usize::MAX)),
            None => self.search(id.index()),
        }
    }

    /// The blocks whose numbers are at least `number`.
    #[inline(always)]
    fn blocks_from(&self, number: u64) -> &[Block] {
        let Some(newest) = self.blocks.last() else {
            return &[];
        };
        // Its block is right here, unless all 64 ids of some later one have gone.
        let behind = (newest.number.saturating_sub(number)).min(self.blocks.len() as u64 - 1);
        let later = &self.blocks[self.blocks.len() - 1 - behind as usize..];
        if later[0].number == number {
            later
        } else {
            &later[later.partition_point(|block| block.number < number)..]
        }
    }

    #[inline(never)]
    fn search(&self, id: u64) -> Result<usize, usize> {
        let number = id / BLOCK;
        let block = self.blocks_from(number).first().ok_or(self.rest.slot)?;
        if block.number != number {
            return Err(block.slot);
        }
        let slot = block.slot + (block.present & (bit(id) - 1)).count_ones() as usize;
        if block.present & bit(id) != 0 {
            Ok(slot)
        } else {
            Err(slot)
        }
    }

    pub(super) fn id(&self, slot: usize) -> EntityId {
        EntityId::new(match slot.checked_sub(self.rest.slot) {
            Some(offset) => self.rest.id + offset as u64,
            None => {
                let block =
                    self.blocks[self.blocks.partition_point(|block| block.slot <= slot) - 1];
                block
                    .ids()
                    .nth(slot - block.slot)
                    .expect("the next block starts after it")
            }
        })
    }

    /// The id of each slot in turn, without end.
    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = EntityId> {
        let mut gapped = self.blocks.iter().flat_map(|block| block.ids());
        let (mut left, mut next) = (self.rest.slot, self.rest.id);
        iter::from_fn(move || {
            if left > 0 {
                left -= 1;
                return gapped.next().map(EntityId::new);
            }
            next += 1;
            Some(EntityId::new(next - 1))
        })
    }

    /// Gives `sink` the ids of `slots` in ascending runs.
    pub(super) fn runs(&self, mut slots: Range<usize>, mut sink: impl FnMut(Range<u64>)) {
        while !slots.is_empty() {
            let id = self.id(slots.start);
            let len = self.run_len(slots.start, id).min(slots.len());
            sink(id.index()..id.index() + len as u64);
            slots.start += len;
        }
    }

    /// A number of slots, from that of `id` on, that are known to have consecutive ids. It is at
    /// least 1, and may reach past the last slot.
    #[inline]
    pub(super) fn run_len(&self, slot: usize, id: EntityId) -> usize {
        if slot >= self.rest.slot {
            usize::MAX
        } else if (slot as u64) < self.leading {
            self.leading as usize - slot
        } else {
            let block = self.blocks_from(id.index() / BLOCK)[0];
            (block.present >> (id.index() % BLOCK)).trailing_ones() as usize
        }
    }

    /// Notes that `slot`, which follows all that are in use, holds `id`.
    #[inline]
    pub(super) fn push(&mut self, id: EntityId, slot: usize) {
        let id = id.index();
        if id != self.rest.id + (slot - self.rest.slot) as u64 {
            self.start_anew(Start { id, slot });
        }
    }

    fn start_anew(&mut self, start: Start) {
        if start.slot == 0 {
            *self = Self::starting_at(start.id);
            return;
        }
        self.leading = self.leading.min(start.slot as u64);
        let old = std::mem::replace(&mut self.rest, start);
        for (slot, id) in (old.slot..start.slot).zip(old.id..) {
            let (number, present) = (id / BLOCK, bit(id));
            match self.blocks.last_mut() {
                Some(block) if block.number == number => block.present |= present,
                _ => self.blocks.push(Block {
                    number,
                    present,
                    slot,
                }),
            }
        }
    }

    /// Takes out the ids from slot `at` on, whose slots then count from 0.
    pub(super) fn split_off(&mut self, at: usize) -> Self {
        let id = self.id(at).index();
        let mut tail = Self::starting_at(id);
        if at >= self.rest.slot {
            return tail;
        }
        tail.leading = self.leading.saturating_sub(at as u64);
        self.leading = self.leading.min(at as u64);
        let index = self
            .blocks
            .partition_point(|block| block.number < id / BLOCK);
        tail.blocks = self.blocks.split_off(index);
        let shared = &mut tail.blocks[0];
        let present = shared.present & (bit(id) - 1);
        self.blocks
            .extend((present != 0).then_some(Block { present, ..*shared }));
        (shared.present, shared.slot) = (shared.present - present, at);
        tail.rest = std::mem::replace(&mut self.rest, Start { id, slot: at });
        tail.rest.slot -= at;
        tail.blocks.iter_mut().for_each(|block| block.slot -= at);
        tail
    }

    /// Adds the ids of `tail`, from slot `at` on.
    pub(super) fn append(&mut self, tail: &Self, at: usize) {
        // Those after the first of the rest follow by themselves.
        for (slot, id) in (at..=at + tail.rest.slot).zip(tail.iter()) {
            self.push(id, slot);
        }
    }
}
