//! Reading events where they lie. They need not be `Sync`, and a taker would move them from under
//! the reader, so this needs `&mut`, or else the gate.

#![allow(unsafe_code)]

use std::iter;
use std::ops::Bound::Included;

use super::run::Run;
use super::timeline::{Place, Timeline};
use crate::sync::skiplist::{self, Guard};

impl<E> Timeline<E> {
    /// The runs from `time` on.
    pub(super) fn entries<'g>(
        &'g self,
        time: u64,
        guard: &'g Guard,
    ) -> impl Iterator<Item = (Place, &'g Run<E>)> {
        let first = self.runs.lower_bound(Included(&Place::new(time, 0)), guard);
        iter::successors(first, |entry| entry.next()).map(|entry| (*entry.key(), entry.value()))
    }

    /// The pending events in order.
    pub(super) fn iter(&mut self) -> impl Iterator<Item = (Place, &E)> {
        // SAFETY: while `self` is borrowed, no entry is removed, so none that we see is freed.
        let guard = unsafe { skiplist::unprotected() };
        self.entries(0, guard).flat_map(|(start, run)| {
            // SAFETY: while `self` is borrowed, nobody else takes or peeks.
            let events = run.offers().flat_map(|offer| unsafe { offer.peek() });
            events.map(move |(slot, event)| (start.plus(slot), event))
        })
    }
}
