//! The queue's protocol: runs in a skiplist, keyed by time and first sequence number.
//!
//! An event's sequence number is its run's plus its slot. A new run draws numbers above all before
//! it, and only the last run of a time is appended to, so that order is FIFO among equal times.
//!
//! A run is removed only once it is closed, and whoever meets a spent run closes and removes it.
//! The skiplist drops removed runs late and on any thread, but by then they hold no event.

use std::iter;
use std::ops::Bound::Included;
use std::ops::RangeInclusive;

use crossbeam_utils::CachePadded;

use super::run::{Offer, Run, Taken};
use super::sleepers::Sleepers;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::skiplist::{self, Guard, SkipList, pin};

/// Where an event is, or a run starts. No two events of a queue ever have the same `sequence`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place {
    pub(super) time: u64,
    pub(super) sequence: u64,
}

impl Place {
    pub(super) fn new(time: u64, sequence: u64) -> Self {
        Self { time, sequence }
    }

    pub(super) fn plus(self, slots: usize) -> Self {
        Self::new(self.time, self.sequence + slots as u64)
    }
}

type Entry<'g, E> = skiplist::Entry<'g, 'g, Place, Run<E>>;

pub(super) struct Timeline<E> {
    pub(super) runs: SkipList<Place, Run<E>>,
    /// Relaxed throughout: it only has to rise along happens-before, as any one atomic does.
    next_sequence: CachePadded<AtomicU64>,
    pub(super) sleepers: Sleepers,
    #[cfg(feature = "serde")]
    pub(super) gate: super::gate::Gate,
}

impl<E> Timeline<E> {
    pub(super) fn new() -> Self {
        Self {
            runs: skiplist::new(),
            next_sequence: CachePadded::new(AtomicU64::new(0)),
            sleepers: Sleepers::new(),
            #[cfg(feature = "serde")]
            gate: super::gate::Gate::new(),
        }
    }

    /// Draws `count` sequence numbers, and gives the first.
    pub(super) fn reserve(&self, count: u64) -> u64 {
        self.next_sequence.fetch_add(count, Relaxed)
    }

    /// A sequence number above those of all the runs so far, and of no later one.
    pub(super) fn horizon(&self) -> u64 {
        self.next_sequence.load(Relaxed)
    }

    /// The last time at or before `end` that has a run, or else 0.
    pub(super) fn last_time(&self, end: u64, guard: &Guard) -> u64 {
        let bound = Place::new(end, u64::MAX);
        let last = self.runs.upper_bound(Included(&bound), guard);
        last.map_or(0, |entry| entry.key().time)
    }

    /// For a walk that has met a run newer than itself at `time`: stacks on `parts` the times that
    /// it has yet to visit, through `end`.
    ///
    /// Just to step on would never end if enqueuers at rising times were faster than the walk. So it
    /// stops at the last run that is there now. That may be an old one far ahead of them, so the rest
    /// is also halved, until they are last in a part of their own.
    #[cold]
    pub(super) fn skip(
        &self,
        time: u64,
        end: u64,
        parts: &mut Vec<RangeInclusive<u64>>,
        guard: &Guard,
    ) {
        if time < end
            && let last = self.last_time(end, guard)
            && time < last
        {
            let middle = time.midpoint(last);
            parts.extend([middle + 1..=last, time + 1..=middle]);
        }
    }

    /// Empties the timeline, and gives the runs in order.
    pub(super) fn take_runs(&mut self) -> impl Iterator<Item = (Place, Run<E>)> + use<E> {
        std::mem::replace(&mut self.runs, skiplist::new()).into_iter()
    }
}

impl<E> Drop for Timeline<E> {
    fn drop(&mut self) {
        // The skiplist's own `drop` would leak all the runs after one that panics.
        self.take_runs().for_each(drop);
    }
}

impl<E: Send + 'static> Timeline<E> {
    /// Adds an event, to the last run of its time if that has room. Calls `found` if there is one.
    #[inline]
    pub(super) fn push(&self, time: u64, mut event: E, found: impl FnOnce()) -> Place {
        let guard = &pin();
        let mut capacity = 1;
        if let Some(last) = self.run_holding(Place::new(time, u64::MAX), guard) {
            found();
            event = match last.value().append(event) {
                Ok(slot) => {
                    self.sleepers.notify(time);
                    return last.key().plus(slot);
                }
                Err(event) => event,
            };
            // Grow by what is pending, so that runs stay small where events go as fast as they come.
            capacity = (4 * last.value().len()).clamp(1, Run::<E>::MAX);
        }
        self.start_run(time, event, capacity, guard)
    }

    /// Adds an event in a run of its own.
    #[inline]
    pub(super) fn push_alone(&self, time: u64, event: E) -> Place {
        self.start_run(time, event, 1, &pin())
    }

    /// This cannot fail: the event is in the run before anyone can close it.
    #[inline]
    fn start_run(&self, time: u64, event: E, capacity: usize, guard: &Guard) -> Place {
        let place = Place::new(time, self.reserve(capacity as u64));
        self.link(place, Run::new(iter::once(event), capacity), guard);
        place
    }

    /// Adds events of one time, in full runs.
    pub(super) fn publish(&self, time: u64, events: impl ExactSizeIterator<Item = E>) {
        self.publish_at(Place::new(time, self.reserve(events.len() as u64)), events);
    }

    /// Adds events at consecutive places, which no run in the skiplist covers.
    pub(super) fn publish_at(
        &self,
        mut place: Place,
        mut events: impl ExactSizeIterator<Item = E>,
    ) {
        while let count @ 1.. = events.len().min(Run::<E>::MAX) {
            self.link(place, Run::new(events.by_ref(), count), &pin());
            place = place.plus(count);
        }
    }

    #[inline]
    fn link(&self, place: Place, run: Run<E>, guard: &Guard) {
        // The entry that `insert` returns is counted, and leaks its node unless released.
        self.runs.insert(place, run, guard).release(guard);
        self.sleepers.notify(place.time);
    }

    /// The last run of the place's time that starts at or before it.
    #[inline]
    fn run_holding<'g>(&'g self, place: Place, guard: &'g Guard) -> Option<Entry<'g, E>> {
        let entry = self.runs.upper_bound(Included(&place), guard)?;
        (entry.key().time == place.time).then_some(entry)
    }

    /// The first pending events within `times`. Removes the spent runs before them.
    #[inline(always)]
    fn find<'g>(
        &'g self,
        times: &RangeInclusive<u64>,
        guard: &'g Guard,
    ) -> Option<(Entry<'g, E>, Offer<'g, E>)> {
        loop {
            // `front` takes constant time, and is nearly always the answer.
            let mut entry = self.runs.front(guard)?;
            if entry.key().time < *times.start() {
                let start = Place::new(*times.start(), 0);
                entry = self.runs.lower_bound(Included(&start), guard)?;
            }
            if entry.key().time > *times.end() {
                return None;
            }
            match entry.value().offers().next() {
                Some(offer) => return Some((entry, offer)),
                None => Self::retire(&entry),
            }
        }
    }

    /// As `find`, but no event that must come out before these is pending.
    ///
    /// One search is not enough. While it is under way, one event may land behind it and then a
    /// second of that time ahead of it. Having seen the second, another search must see the first.
    /// A single run needs no second search: its event was there when the run was seen to be first.
    #[inline(always)]
    fn find_next<'g>(
        &'g self,
        times: &RangeInclusive<u64>,
        guard: &'g Guard,
    ) -> Option<(Entry<'g, E>, Offer<'g, E>)> {
        let mut found = self.find(times, guard)?;
        while !found.0.value().is_single() {
            let again = self.find(times, guard)?;
            if again.1.same_word(&found.1) {
                break;
            }
            found = again;
        }
        Some(found)
    }

    #[inline(never)]
    fn retire(entry: &Entry<'_, E>) {
        if entry.value().close() {
            entry.remove();
        }
    }

    #[inline(always)]
    fn take<'g>(&self, entry: &Entry<'g, E>, offer: Offer<'g, E>) -> Taken<'g, E> {
        let taken = offer.take();
        if taken.emptied {
            Self::retire(entry);
        }
        #[cfg(feature = "serde")]
        let taken = self.gate.pass(taken);
        taken
    }

    /// The least time within `times` that has an event.
    pub(super) fn first_time(&self, times: RangeInclusive<u64>) -> Option<u64> {
        let guard = &pin();
        self.find(&times, guard).map(|(entry, _)| entry.key().time)
    }

    /// Takes the first event.
    #[inline]
    pub(super) fn pop(&self) -> Option<(u64, E)> {
        let guard = &pin();
        loop {
            let (entry, offer) = self.find_next(&(0..=u64::MAX), guard)?;
            if let Some((_, event)) = self.take(&entry, offer.first()).next() {
                return Some((entry.key().time, event));
            }
        }
    }

    /// Takes the event at `place`, if it is pending.
    pub(super) fn cancel(&self, place: Place) -> Option<E> {
        let guard = &pin();
        let entry = self.run_holding(place, guard)?;
        let slot = usize::try_from(place.sequence - entry.key().sequence).ok()?;
        let offer = entry.value().offer_at(slot)?;
        self.take(&entry, offer).next().map(|(_, event)| event)
    }

    /// Takes the events within `times` in order, or only those of the first time that has any.
    ///
    /// `sink` gets them a few at a time, with their run's place. It runs pinned, so it must be brief.
    /// Runs begun after the first events were found are left, which is why this ends.
    #[inline]
    pub(super) fn drain(
        &self,
        mut times: RangeInclusive<u64>,
        extent: Extent,
        mut sink: impl FnMut(Place, Taken<'_, E>),
    ) {
        let mut horizon = None;
        let mut parts = Vec::new();
        let mut guard = pin();
        for step in 1_u64.. {
            // Left alone, the collector works only when threads pin, and never past a guard.
            if step % 128 == 0 {
                guard.repin();
                guard.flush();
                // Saves skipping, one by one, all the later runs that arrive during a long drain.
                times = *times.start()..=self.last_time(*times.end(), &guard);
            }
            let Some((entry, offer)) = self.find_next(&times, &guard) else {
                let Some(part) = parts.pop() else { return };
                times = part;
                continue;
            };
            let place = *entry.key();
            let limit = horizon.unwrap_or_else(|| self.horizon());
            if place.sequence >= limit {
                self.skip(place.time, *times.end(), &mut parts, &guard);
                let Some(part) = parts.pop() else { return };
                times = part;
                continue;
            }
            let taken = self.take(&entry, offer);
            if taken.len() > 0 {
                horizon = Some(limit);
                times = match extent {
                    Extent::FirstTime => place.time..=place.time,
                    Extent::AllTimes => place.time..=*times.end(),
                };
                sink(place, taken);
            }
        }
    }
}

/// How far [`Timeline::drain`] goes.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    FirstTime,
    AllTimes,
}
