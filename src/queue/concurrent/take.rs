//! Taking single events, and freeing what they leave behind.

use super::back_off::back_off;
use super::chunk::{Amount, Taken};
use super::front::{Front, Head};
use super::log::Log;
use super::place::Place;
use super::state::Lanes;
use super::timeline::Timeline;
use crate::sync::queue_sizes::SLACK;
use crate::sync::skiplist::{Guard, pin};

/// How many events are fetched into the cache together, so that their misses overlap, and how far ahead.
const PREFETCHED: usize = 16;

impl<E: Send + 'static> Timeline<E> {
    /// Takes the first event, if its time is at most `through`.
    #[inline]
    pub(super) fn pop(&self, through: u64) -> Option<(u64, E)> {
        let (gone, guard) = (self.log.gone(), pin());
        let popped = loop {
            let front = self.front(&guard);
            let Some((place, head)) = front.sure_first() else {
                let place = self.search(&guard).filter(|place| place.time <= through)?;
                match self.take_searched(place, &guard) {
                    Some(event) => break (place.time, event),
                    None => continue,
                }
            };
            if place.time > through {
                return None;
            }
            match self.take_first(place, &guard) {
                Some((event, left_any)) => {
                    self.advance(front, &head, usize::from(!left_any), &guard);
                    break (place.time, event);
                }
                None => head.skip(1),
            }
        };
        drop(guard);
        self.finish_taking(gone, 1);
        Some(popped)
    }

    /// Takes the first event, if the front shows that no other has its time.
    #[inline(always)]
    pub(super) fn pop_untied(&self) -> Option<(u64, E)> {
        let (gone, guard) = (self.log.gone(), pin());
        let front = self.front(&guard);
        let (place, head) = front.untied_first()?;
        let (event, _) = self.take_first(place, &guard)?;
        self.advance(front, &head, 1, &guard);
        drop(guard);
        self.finish_taking(gone, 1);
        Some((place.time, event))
    }

    /// Out of line, which keeps the common path of `pop` short.
    #[inline(never)]
    fn take_searched(&self, place: Place, guard: &Guard) -> Option<E> {
        self.take_first(place, guard).map(|(event, _)| event)
    }

    /// Takes an event by its sequence number, if it is pending.
    #[inline]
    pub(super) fn cancel(&self, sequence: u64) -> Option<E> {
        // A key may have been read from a file, and name any number.
        if sequence >= self.log.reserved() {
            return None;
        }
        let gone = self.log.gone();
        let (event, _) = self.take_first(Place::new(0, sequence), &pin())?;
        self.finish_taking(gone, 1);
        Some(event)
    }

    /// Skips `count` places whose events are gone, and now and then starts to fetch the next few.
    #[inline(always)]
    pub(super) fn advance(&self, front: &Front, head: &Head<'_>, count: usize, guard: &Guard) {
        head.skip(count);
        if front.is_uncached
            && head.has_multiple(PREFETCHED, count)
            && let Some(next) = head.places().get(PREFETCHED..2 * PREFETCHED)
        {
            self.log.prefetch(next, guard);
        }
    }

    /// Takes the first pending event of `place`, and says whether it left any.
    #[inline(always)]
    fn take_first(&self, place: Place, guard: &Guard) -> Option<(E, bool)> {
        let lanes = Log::<E>::lanes(place);
        let (mut taken, left_any) = self.take(place.sequence(), lanes, Amount::First, guard)?;
        taken.next().map(|(_, event)| (event, left_any))
    }

    /// As [`Log::take`]. It returns only once nobody is reading the events.
    #[inline(always)]
    pub(super) fn take<'g>(
        &'g self,
        sequence: u64,
        lanes: Lanes,
        amount: Amount,
        guard: &'g Guard,
    ) -> Option<(Taken<'g, E>, bool)> {
        let taken = self.log.take(sequence, lanes, amount, guard)?;
        #[cfg(feature = "serde")]
        let taken = self.gate.pass(taken);
        Some(taken)
    }

    /// Ends a call that has taken `count` events, and began when `before` slots were gone. The caller
    /// must not be pinned.
    #[inline(always)]
    pub(super) fn finish_taking(&self, before: u64, count: usize) {
        let after = self.log.gone();
        if before / Log::<E>::SLOTS != after / Log::<E>::SLOTS {
            self.free_memory(count);
        } else if after - before != count as u64 {
            back_off(|| self.log.gone());
        }
    }

    /// Lets go of what the events that have gone were using.
    #[cold]
    fn free_memory(&self, taken: usize) {
        self.index.sweep(&self.log);
        self.lookup.sweep(&self.log);
        let guard = pin();
        let front = self.front(&guard);
        if front.size() > self.log.len().saturating_mul(4) + 4 * SLACK {
            _ = self.publish(front, Box::new(Front::empty()), &guard);
        }
        drop(guard);
        // Left alone, the collector lets 64 chunks gather in each thread, and works only as threads pin.
        (0..=taken as u64 / Log::<E>::SLOTS).for_each(|_| pin().flush());
    }
}
