//! Deals a batch out in FIFO order, a share at a time.
//!
//! Each worker keeps the follow-ups that it scheduled, marked with the [`Turn`] in which it did.
//! Turns count up through the shares of a batch and from batch to batch, and each belongs to one
//! worker. So every worker's part of a batch is sorted by turn, and merging the parts restores FIFO
//! order. The merge moves no event: it hands out slices, at a cost for each turn and not each event.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZero;

use smallvec::SmallVec;

use crate::queue::calendar::Entry;

/// The number of a share of a batch.
pub(super) type Turn = NonZero<u64>;

/// The turn of outside events, which come first in their batch.
pub(super) const OUTSIDE: Turn = Turn::MIN;

/// An event and the turn that scheduled it, or `None` once a worker has taken it.
pub(super) type Ticket<E> = Entry<Option<(Turn, E)>>;

/// Consecutive events of a batch.
pub(super) type Share<'a, E> = SmallVec<[&'a mut [Ticket<E>]; 32]>;

/// The first turn left in each part, with the part's index.
pub(super) type Heads = BinaryHeap<Reverse<(Turn, usize)>>;

pub(super) struct Dealer<'a, E> {
    parts: SmallVec<[&'a mut [Ticket<E>]; 9]>,
    heads: &'a mut Heads,
    turn: &'a mut Turn,
}

fn turn_of<E>(ticket: &Ticket<E>) -> Turn {
    ticket
        .value
        .as_ref()
        .expect("only dealt events are taken")
        .0
}

impl<'a, E> Dealer<'a, E> {
    /// `turn` is the last one used, and is kept up to date.
    pub(super) fn new(
        parts: impl Iterator<Item = &'a mut [Ticket<E>]>,
        heads: &'a mut Heads,
        turn: &'a mut Turn,
    ) -> Self {
        let parts: SmallVec<_> = parts.filter(|part| !part.is_empty()).collect();
        heads.clear();
        heads.extend(
            parts
                .iter()
                .enumerate()
                .map(|(index, part): (_, &&mut [_])| Reverse((turn_of(&part[0]), index))),
        );
        Self { parts, heads, turn }
    }

    /// Adds up to `size` of the next events to `share`, and returns their turn, if there are any.
    pub(super) fn deal(&mut self, mut size: usize, share: &mut Share<'a, E>) -> Option<Turn> {
        self.heads.peek()?;
        while size > 0
            && let Some(Reverse((_, index))) = self.heads.pop()
        {
            let part = std::mem::take(&mut self.parts[index]);
            let run = self
                .heads
                .peek()
                .map_or(part.len(), |&Reverse((rival, _))| {
                    part.partition_point(|ticket| turn_of(ticket) < rival)
                });
            let (dealt, rest) = part.split_at_mut(run.min(size));
            size -= dealt.len();
            share.push(dealt);
            self.heads
                .extend(rest.first().map(|ticket| Reverse((turn_of(ticket), index))));
            self.parts[index] = rest;
        }
        *self.turn = self.turn.saturating_add(1);
        Some(*self.turn)
    }
}
