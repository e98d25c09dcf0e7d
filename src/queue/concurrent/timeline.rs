//! The queue's protocol, and why it keeps the promises.
//!
//! | part | holds | written by |
//! |---|---|---|
//! | [`Log`] | each event, in the slot of its sequence number | enqueuers; takers set one bit |
//! | [`Index`] | a skiplist of blocks of sorted places | the enqueuer that fills a segment of the log |
//! | [`Front`] | a sorted copy of the earliest places | the consumer that finds it stale or used up |
//! | its floor | the least time that the front may lack | enqueuers, seldom |
//!
//! The log alone owns events. The rest holds *places*, (time, sequence number), which any number of
//! threads may copy, sort and throw away. Everything that a thread learns about a slot stays true:
//! that it is gone, or that nothing else will become pending below some number.
//!
//! 1. **Exactly once.** An event belongs to the thread that sets its slot's `gone` bit.
//! 2. **FIFO.** If A's enqueue returned before B's began, A has the lower sequence number. A consumer
//!    learns of B only by a scan of the log that has also covered A's slot, in this front or an earlier
//!    one, or through the index. A scan cannot overlook A: it voids what looks unwritten, and that
//!    exchange fails on a written slot. So A sorts ahead of B, and is gone before B is taken.
//! 3. **Nothing is passed over.** Let A be pending throughout a call, and earlier than the place that
//!    the call takes from a front. If A is below the front's `end`, the front has it, and it would have
//!    been first. If not, the floor is at most A's time, so the call looks in the log, and finds it:
//!    - An enqueuer commits, fences, and reports to the current front. The maker of a front publishes
//!      it, fences, and scans the slots beyond its `end`. If the enqueuer's fence comes first, the scan
//!      sees A. Otherwise the enqueuer sees this front, and reports to it. It cannot see a later one,
//!      or the call, which comes after, would have too.
//!    - Until that scan is over, the floor is 0.
//! 4. **No thread waits for another.** No step takes a lock or leaves work that others need. While a
//!    segment is not indexed, consumers read it from the log, and a later enqueuer indexes it. A step
//!    is repeated only if another thread has enqueued, taken, or published a front, and whoever
//!    publishes one finds its answer there unless others take its events.
//! 5. **Taking many ends.** Such a call takes from one front, which is finite.

use std::ops::RangeInclusive;

use super::back_off::back_off;
use super::front::Front;
use super::index::Index;
use super::link::Link;
use super::log::Log;
use super::lookup::Lookup;
use super::place::Place;
use super::select::Selection;
use super::sleepers::Sleepers;
use super::sort::Sorter;
use crate::sync::atomic::Ordering::SeqCst;
use crate::sync::atomic::fence;
use crate::sync::fence_after_update;
use crate::sync::queue_sizes::{FRONT, SEGMENT};
use crate::sync::skiplist::{Guard, pin};

/// The slots of this many events fit in the cache.
const CACHED_EVENTS: usize = 1 << 14;

pub(super) struct Timeline<E> {
    pub(super) log: Log<E>,
    pub(super) index: Index,
    front: Link<Front>,
    pub(super) lookup: Lookup,
    pub(super) sleepers: Sleepers,
    #[cfg(feature = "serde")]
    pub(super) gate: super::gate::Gate,
}

impl<E> Timeline<E> {
    pub(super) fn new() -> Self {
        Self {
            log: Log::new(),
            index: Index::new(),
            front: Link::new(Box::new(Front::empty())),
            lookup: Lookup::new(),
            sleepers: Sleepers::new(),
            #[cfg(feature = "serde")]
            gate: super::gate::Gate::new(),
        }
    }

    #[inline(always)]
    pub(super) fn front<'g>(&'g self, guard: &'g Guard) -> &'g Front {
        let front = self.front.load(guard);
        front.unwrap_or_else(|_| unreachable!("there is always a front"))
    }
}

/// Adding events.
impl<E: Send + 'static> Timeline<E> {
    /// Adds an event, and gives its sequence number.
    #[inline]
    pub(super) fn push(&self, time: u64, event: E) -> u64 {
        let expected = self.log.reserved();
        let guard = pin();
        let sequence = self.log.append(time, event, &guard);
        self.announce(Place::new(time, sequence), guard);
        if (sequence + 1).is_multiple_of(SEGMENT) {
            self.index.add_through(sequence / SEGMENT, &self.log);
        } else if sequence != expected {
            back_off(|| self.log.reserved());
        }
        sequence
    }

    /// Adds events in the `order` given, which has their times, and their indices as sequence numbers.
    pub(super) fn push_all(&self, mut order: &[Place], events: &mut [Option<E>]) {
        while !order.is_empty() {
            let guard = pin();
            let added = self.log.append_some(order, events, &guard);
            let places;
            (places, order) = order.split_at((added.end - added.start) as usize);
            if let Some(time) = places.iter().map(|place| place.time).min() {
                self.announce(Place::new(time, added.start), guard);
                if added.end.is_multiple_of(SEGMENT) {
                    self.index.add_through(added.start / SEGMENT, &self.log);
                }
            }
        }
    }

    /// Tells consumers of events that have just been committed, of which none is before `first`.
    #[inline(always)]
    fn announce(&self, first: Place, guard: Guard) {
        fence_after_update(); // Pairs with the fences in `publish` and `Sleepers::list`.
        self.front(&guard).report(first);
        drop(guard);
        self.sleepers.notify(first.time);
    }
}

/// Finding the first event.
impl<E: Send + 'static> Timeline<E> {
    /// The place of the first pending event.
    #[inline]
    pub(super) fn first(&self, guard: &Guard) -> Option<Place> {
        while let Some((place, head)) = self.front(guard).sure_first() {
            if let Some(first) = self.log.first_left(place, guard) {
                return Some(first);
            }
            head.skip(1);
        }
        self.first_reported(guard)
    }

    /// As `search`, for an event that the caller will be told of and not take.
    #[inline(never)]
    fn first_reported(&self, guard: &Guard) -> Option<Place> {
        (self.search(guard)).inspect(|&place| self.report_seen(place, guard))
    }

    /// Reports an event that was seen in the log. Its enqueuer may not have yet, and the caller's next
    /// call must not miss what it has been told of.
    fn report_seen(&self, place: Place, guard: &Guard) {
        if place.sequence() >= self.front(guard).end {
            fence(SeqCst); // Pairs with the fence in `publish`.
            self.front(guard).report(place);
        }
    }

    /// As `first`, without trusting the floor.
    #[inline(never)]
    pub(super) fn search(&self, guard: &Guard) -> Option<Place> {
        let reserved = self.log.reserved();
        if self.log.is_empty() {
            return None;
        }
        let mut end = self.log.end(guard);
        if self.log.reserved() != reserved && end < self.front(guard).end + FRONT as u64 {
            // Following a busy enqueuer so closely slows it down, and yields little each time.
            back_off(|| self.log.reserved());
            end = self.log.end(guard);
        }
        loop {
            let front = self.front(guard);
            let mut first = self.first_pending(front, guard);
            if first.is_none() && front.last != Place::MAX {
                _ = self.publish(front, self.select(front, Place::MIN, guard), guard);
            } else if !front.should_search(end) {
                _ = self.publish(front, self.extend(front, end, Place::MIN, guard), guard);
            } else {
                let mut least = first.unwrap_or(Place::MAX);
                (self.log).scan(front.end..end, guard, |place| least = least.min(place));
                first = Some(least).filter(|&least| least != Place::MAX);
                if first.is_some() {
                    return first;
                }
                // To say "none" takes a moment at which there was none.
                let searched = end;
                end = self.log.end(guard);
                if end <= searched {
                    return None;
                }
            }
        }
    }

    /// The first place in `front` whose event is not gone.
    #[inline]
    pub(super) fn first_pending(&self, front: &Front, guard: &Guard) -> Option<Place> {
        loop {
            let (place, head) = front.first()?;
            if let Some(first) = self.log.first_left(place, guard) {
                return Some(first);
            }
            head.skip(1);
        }
    }

    /// The least time that has an event.
    #[inline]
    pub(super) fn min_time(&self) -> Option<u64> {
        if self.log.looks_empty() {
            return None;
        }
        self.first(&pin()).map(|place| place.time)
    }

    /// The least time within `times` that has an event.
    #[inline]
    pub(super) fn first_time(&self, times: &RangeInclusive<u64>) -> Option<u64> {
        let guard = &pin();
        self.first_within(times, self.first(guard)?, guard)
    }

    /// As `first_time`. An enqueuer lowers the floor only after the fence that pairs with a sleeper's,
    /// so a sleeper must not trust it.
    pub(super) fn first_for_sleeper(&self, times: &RangeInclusive<u64>) -> Option<u64> {
        let guard = &pin();
        self.first_within(times, self.first_reported(guard)?, guard)
    }

    #[inline]
    fn first_within(
        &self,
        times: &RangeInclusive<u64>,
        first: Place,
        guard: &Guard,
    ) -> Option<u64> {
        if first.time >= *times.start() {
            return Some(first.time).filter(|time| times.contains(time));
        }
        self.lookup.update(&self.log, guard);
        let (first, last) = (
            Place::first_at(*times.start()),
            Place::last_at(*times.end()),
        );
        let place = self.lookup.between(first, last, &self.log, guard).next()?;
        self.report_seen(place, guard);
        Some(place.time)
    }
}

/// Making fronts.
impl<E: Send + 'static> Timeline<E> {
    /// A front of the earliest events, as far as `at_least` or further.
    fn select(&self, old: &Front, at_least: Place, guard: &Guard) -> Box<Front> {
        let (log, index, end) = (&self.log, &self.index, self.log.end(guard));
        let selection = Selection {
            log,
            index,
            old,
            end,
            at_least,
            guard,
        };
        let (places, last) = selection.earliest();
        Box::new(Front::new(&places, last, end, log.len() > CACHED_EVENTS))
    }

    /// As `select`, for the slots below `end`. It builds on `old` if that is cheaper.
    #[inline(never)]
    pub(super) fn extend(
        &self,
        old: &Front,
        end: u64,
        at_least: Place,
        guard: &Guard,
    ) -> Box<Front> {
        if old.last < at_least || end > old.end + SEGMENT {
            return self.select(old, at_least, guard);
        }
        let mut newer = Sorter::new(end.saturating_sub(old.end) as usize);
        self.log.collect(old.end..end, old.last, &mut newer, guard);
        Box::new(old.with(newer.finish(), end.max(old.end), at_least))
    }

    /// Makes `new` the current front, or hands it back if `old` no longer is.
    #[inline(never)]
    pub(super) fn publish<'g>(
        &'g self,
        old: &Front,
        new: Box<Front>,
        guard: &'g Guard,
    ) -> Result<&'g Front, Box<Front>> {
        let front = self.front.exchange(Some(old), new, guard)?;
        fence(SeqCst); // Pairs with the fence in `announce`.
        let end = self.log.end(guard);
        // After a longer gap the floor stays at 0, and the next call selects anew.
        if end <= front.end + SEGMENT {
            let mut least = u64::MAX;
            (self.log).scan(front.end..end, guard, |place| least = least.min(place.time));
            front.set_missed(least);
        }
        Ok(front)
    }
}
