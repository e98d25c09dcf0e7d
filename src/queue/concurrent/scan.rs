//! Reading a range of the log. A scan voids the unwritten slots that it passes, so what it finds is final.

use std::iter;
use std::ops::Range;

use super::chunk::{Removal, Word};
use super::log::Log;
use super::place::Place;
use super::sort::Sorter;
use super::state::Lanes;
use crate::sync::skiplist::Guard;

impl<E: Send + 'static> Log<E> {
    /// Shows `visit` the place of each event that is pending in `slots`, in the order of the slots.
    /// It voids the unwritten ones, so no other event will ever be pending there.
    ///
    /// It must void all that is left of a reservation or none, so each bound of `slots` is a
    /// segment's, or came from [`end`](Self::end).
    #[inline(always)]
    pub(super) fn scan(&self, slots: Range<u64>, guard: &Guard, mut visit: impl FnMut(Place)) {
        self.scan_words(slots, guard, |start, word, lanes| {
            lanes.for_each(|lane| visit(Place::new(word.time(lane), start + lane as u64)));
        });
    }

    /// As `scan`, and gives `sorter` those that are at most `last`, in runs where those are common.
    pub(super) fn collect(
        &self,
        slots: Range<u64>,
        last: Place,
        sorter: &mut Sorter,
        guard: &Guard,
    ) {
        self.scan_words(slots, guard, |start, word, mut lanes| {
            if last != Place::MAX {
                // Past the slot of `last`, its own time is too late as well.
                let through = last.time.checked_sub((start > last.sequence()).into());
                lanes.0 &= through.map_or(0, |time| word.times_through(time).0);
            }
            if word.may_have_runs() || start == Self::word_start(last.sequence()) {
                sorter.extend(Self::runs(start, word, lanes).filter(|&place| place <= last));
            } else {
                sorter.extend(lanes.map(|lane| Place::new(word.time(lane), start + lane as u64)));
            }
        });
    }

    /// The places of `lanes`, each as long as it can be. The word's first slot is number `start`.
    #[inline(always)]
    fn runs(start: u64, word: &Word<'_, E>, lanes: Lanes) -> impl Iterator<Item = Place> {
        let mut lanes = lanes.peekable();
        iter::from_fn(move || {
            let lane = lanes.next()?;
            let (time, mut len) = (word.time(lane), 1);
            while (lanes.next_if(|&next| next == lane + len && word.time(next) == time)).is_some() {
                len += 1;
            }
            Some(Place::run(time, start + lane as u64, len))
        })
    }

    /// Shows `visit` each word in `slots` that has events, its first sequence number, and their lanes.
    #[inline(always)]
    fn scan_words(
        &self,
        mut slots: Range<u64>,
        guard: &Guard,
        mut visit: impl FnMut(u64, &Word<'_, E>, Lanes),
    ) {
        while !slots.is_empty() {
            let word = match self.reserved_word(slots.start, guard) {
                Ok(word) => word,
                Err(next) => {
                    slots.start = next;
                    continue;
                }
            };
            let (start, lanes) = (
                Self::word_start(slots.start),
                Self::lanes_within(slots.clone()),
            );
            let mut state = word.state();
            if lanes.0 & !state.settled() != 0 {
                let Removal { lanes, spent, .. } = word.void(lanes);
                self.count(start, lanes.len(), spent, guard);
                state = word.state();
            }
            if lanes.0 & state.pending() != 0 {
                visit(start, &word, Lanes(lanes.0 & state.pending()));
            }
            slots.start = start + Self::LANES;
        }
    }
}
