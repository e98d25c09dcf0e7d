//! Reading events where they lie. They need not be `Sync`, and a taker would move them from under
//! the reader, so this needs `&mut`, or else takers are held back.

#![allow(unsafe_code)]

use super::chunk::{Amount, Word};
use super::place::Place;
use super::state::{Lanes, State};
use super::timeline::Timeline;
use crate::sync::skiplist::{self, Guard};

impl<E> Timeline<E> {
    /// The pending events in order.
    pub(super) fn ordered(&mut self) -> Vec<(Place, &E)> {
        // SAFETY: while `self` is borrowed, no chunk is retired, so none that we see is freed.
        let guard = unsafe { skiplist::unprotected() };
        // SAFETY: it is pending, and while `self` is borrowed, nobody else takes or peeks.
        in_order(self.pending(Word::state, |word, lane| unsafe { word.peek(lane) }, guard))
    }

    /// Takes out all the events, in order. The timeline is then fit only to be dropped.
    pub(super) fn take_all(&mut self) -> Vec<(Place, E)> {
        let guard = &skiplist::pin();
        in_order(self.log.words(guard).flat_map(|(start, word)| {
            let (taken, removal) = word.take(Lanes::ALL, Amount::All);
            let sequences = removal.lanes.map(move |lane| start + lane as u64);
            (sequences.zip(taken))
                .map(|(sequence, (time, event))| (Place::new(time, sequence), event))
        }))
    }

    /// What `read` makes of each slot that `state` shows as pending.
    pub(super) fn pending<'g, R>(
        &'g self,
        state: fn(&Word<'g, E>) -> State,
        read: fn(&Word<'g, E>, usize) -> R,
        guard: &'g Guard,
    ) -> impl Iterator<Item = (Place, R)> {
        self.log.words(guard).flat_map(move |(start, word)| {
            let place = move |time, lane| Place::new(time, start + lane as u64);
            Lanes(state(&word).pending())
                .map(move |lane| (place(word.time(lane), lane), read(&word, lane)))
        })
    }
}

pub(super) fn in_order<E>(events: impl Iterator<Item = (Place, E)>) -> Vec<(Place, E)> {
    let mut events = Vec::from_iter(events);
    events.sort_unstable_by_key(|&(place, _)| place);
    events
}
