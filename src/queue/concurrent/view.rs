//! Reading events where they lie. They need not be `Sync`, and a taker would move them from under
//! the reader, so this needs `&mut`, or else the gate.

#![allow(unsafe_code)]

use std::iter;

use super::run::Run;
use super::timeline::{Place, Timeline};
use crate::sync::skiplist::{self, Guard};

impl<E> Timeline<E> {
    pub(super) fn entries<'g>(
        &'g self,
        guard: &'g Guard,
    ) -> impl Iterator<Item = (Place, &'g Run<E>)> {
        iter::successors(self.runs.front(guard), |entry| entry.next())
            .map(|entry| (*entry.key(), entry.value()))
    }

    /// The pending events in order.
    pub(super) fn iter(&mut self) -> impl Iterator<Item = (Place, &E)> {
        // SAFETY: while `self` is borrowed, no entry is removed, so none that we see is freed.
        let guard = unsafe { skiplist::unprotected() };
        self.entries(guard).flat_map(|(start, run)| {
            // SAFETY: while `self` is borrowed, nobody else takes or peeks.
            let events = run.offers().flat_map(|offer| unsafe { offer.peek() });
            events.map(move |(slot, event)| (start.plus(slot), event))
        })
    }
}
