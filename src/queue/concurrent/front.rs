//! A front: the sorted places of the earliest events, from which consumers take.
//!
//! It has every pending event whose sequence number is below `end` and whose place is at most
//! `last`. That stays true, since no event becomes pending below `end`. A front is never edited: a
//! consumer makes the next one and exchanges them.

use std::ptr;
use std::sync::Arc;

use super::hint::Hint;
use super::place::{self, Place};
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::atomic::{AtomicU64, AtomicUsize};
use crate::sync::queue_sizes::{FRONT, SHORT};

/// In this order, so that enqueuers read no cache line that each dequeue writes.
#[repr(C)]
pub(super) struct Front {
    pub(super) last: Place,
    /// The least time that an enqueuer has reported to this front.
    reported: AtomicU64,
    /// The least time enqueued while this front was being made, or 0 until that is known.
    missed: AtomicU64,
    pub(super) end: u64,
    /// Whether the queue is so large that its slots are worth prefetching.
    pub(super) is_uncached: bool,
    _apart: [u64; 6],
    /// Selected from the index. The fronts that follow share its places.
    selected: List,
    /// Enqueued since the selection.
    recent: List,
    /// How often the slots beyond `end` were searched.
    searches: Hint,
}

struct List {
    places: Arc<[Place]>,
    /// How many of them are at most the front's `last`.
    len: usize,
    /// The events of this many of the first places are gone. That stays true, so it is relaxed.
    skipped: AtomicUsize,
}

impl List {
    fn new(places: Arc<[Place]>, skipped: usize, last: Place) -> Self {
        let (len, skipped) = (
            place::through(&places, last).len(),
            AtomicUsize::new(skipped),
        );
        Self {
            places,
            len,
            skipped,
        }
    }

    #[inline(always)]
    fn head(&self) -> Head<'_> {
        let at = self.skipped.load(Relaxed);
        Head { list: self, at }
    }
}

/// An empty list takes no allocation.
fn shared(places: &[Place]) -> Arc<[Place]> {
    if places.is_empty() {
        Arc::default()
    } else {
        places.into()
    }
}

/// What is left of one of a front's two lists.
pub(super) struct Head<'a> {
    list: &'a List,
    at: usize,
}

impl<'a> Head<'a> {
    #[inline]
    pub(super) fn places(&self) -> &'a [Place] {
        (self.list.places.get(self.at..self.list.len)).unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn get(&self, nth: usize) -> Option<Place> {
        let at = self.at + nth;
        (at < self.list.len).then(|| self.list.places[at])
    }

    /// Whether the position of any of the first `count` places in the list is a multiple of `step`.
    #[inline(always)]
    pub(super) fn has_multiple(&self, step: usize, count: usize) -> bool {
        (step - self.at % step) % step < count
    }

    /// Notes that the events of the first `count` places are gone.
    #[inline(always)]
    pub(super) fn skip(&self, count: usize) {
        self.list.skipped.store(self.at + count, Relaxed);
    }
}

impl Front {
    /// A front of the sorted `places`.
    pub(super) fn new(places: &[Place], last: Place, end: u64, is_uncached: bool) -> Self {
        Self {
            last,
            reported: AtomicU64::new(u64::MAX),
            missed: AtomicU64::new(0),
            end,
            is_uncached,
            _apart: [0; 6],
            selected: List::new(shared(places), 0, last),
            recent: List::new(shared(&[]), 0, last),
            searches: Hint::default(),
        }
    }

    /// A front that knows of no slot.
    pub(super) fn empty() -> Self {
        Self::new(&[], Place::MAX, 0, false)
    }

    /// This front, and `newer`: the sorted places as far as `last` in the slots from its `end` to this `end`.
    ///
    /// The recent places are copied each time, so if they grow many, `last` is brought forward, though
    /// not before `at_least`. The index or the log still has the rest.
    pub(super) fn with(&self, newer: Vec<Place>, end: u64, at_least: Place) -> Self {
        let recent = match self.recent.head().places() {
            [] => newer,
            older => place::merge(older, &newer),
        };
        let most = FRONT.max(self.selected.len / 4);
        let last = (recent.get(most)).map_or(self.last, |&place| place.max(at_least));
        Self {
            selected: List::new(self.selected.places.clone(), self.selected.head().at, last),
            recent: List::new(shared(place::through(&recent, last)), 0, last),
            ..Self::new(&[], last, end, self.is_uncached)
        }
    }

    /// How many places it keeps in memory.
    pub(super) fn size(&self) -> usize {
        self.selected.places.len() + self.recent.places.len()
    }

    /// The first place that has not been skipped, and the list that starts with it.
    #[inline(always)]
    pub(super) fn first(&self) -> Option<(Place, Head<'_>)> {
        let (selected, recent) = (self.selected.head(), self.recent.head());
        match (selected.get(0), recent.get(0)) {
            (Some(place), None) => Some((place, selected)),
            // At one time, the selected events are the older.
            (Some(place), Some(other)) if place.time <= other.time => Some((place, selected)),
            (_, place) => Some((place?, recent)),
        }
    }

    /// As `first`, if no event that this front lacks can come before. The event may be gone.
    #[inline(always)]
    pub(super) fn sure_first(&self) -> Option<(Place, Head<'_>)> {
        // An event that it lacks is newer, and so goes after those with its time.
        self.first().filter(|(place, _)| place.time <= self.floor())
    }

    /// As `sure_first`, if no other event can have its time.
    #[inline(always)]
    pub(super) fn untied_first(&self) -> Option<(Place, Head<'_>)> {
        let (first, head) = self.first()?;
        let other = if ptr::eq(head.list, &self.recent) {
            &self.selected
        } else {
            &self.recent
        };
        let is_later = |place: Option<Place>| place.unwrap_or(self.last).time > first.time;
        let is_untied = first.len() == 1 && is_later(head.get(1)) && is_later(other.head().get(0));
        (is_untied && first.time < self.floor()).then_some((first, head))
    }

    /// How far it has got. Below its `end`, every slot with an earlier place is gone.
    pub(super) fn passed(&self) -> Place {
        self.first().map_or(self.last, |(place, _)| place)
    }

    /// No event that was enqueued before this call, but is missing here though it comes before `last`,
    /// has a time below this.
    #[inline(always)]
    pub(super) fn floor(&self) -> u64 {
        // Relaxed: a call that happens after an enqueue sees its report, or a lower one.
        self.reported.load(Relaxed).min(self.missed.load(Relaxed))
    }

    /// Lowers the floor for an event that this front may lack.
    #[inline(always)]
    pub(super) fn report(&self, place: Place) {
        if place <= self.last && place.time < self.reported.load(Relaxed) {
            self.reported.fetch_min(place.time, Relaxed);
        }
    }

    /// Sets the least time among the events that were reported only to earlier fronts.
    pub(super) fn set_missed(&self, time: u64) {
        self.missed.store(time, Relaxed);
    }

    /// Whether to search the slots up to `end` where they lie, rather than make a new front.
    #[inline]
    pub(super) fn should_search(&self, end: u64) -> bool {
        let searches = self.searches.get();
        self.searches.set(searches + 1);
        searches < SHORT && end <= self.end + SHORT
    }
}
