//! Taking many events in one call. Each takes from one finite list, so enqueuers cannot lead it on.

use super::chunk::{Amount, Taken};
use super::front::Front;
use super::log::Log;
use super::place::Place;
use super::timeline::Timeline;
use crate::sync::skiplist::{Guard, pin};

/// In all of these, `sink` gets the events in order, a few of one time at once. It runs pinned, so it
/// must be brief.
impl<E: Send + 'static> Timeline<E> {
    /// Takes the events at or before `time`.
    pub(super) fn drain_through(&self, time: u64, mut sink: impl FnMut(Taken<'_, E>)) {
        self.draining(|guard| match self.first(guard) {
            Some(first) if first.time <= time => self.with_front_through(time, guard, |front| {
                self.take_from(front, time, guard, &mut sink)
            }),
            _ => 0,
        });
    }

    /// Takes the events at the least time, if there are any.
    pub(super) fn drain_first(&self, mut sink: impl FnMut(Taken<'_, E>)) {
        self.draining(|guard| {
            loop {
                // This event may be gone, and then the next turn looks again.
                let hint = self.front(guard).sure_first().map(|(first, _)| first);
                let Some(Place { time, .. }) = hint.or_else(|| self.first(guard)) else {
                    return 0;
                };
                let count = self.with_front_through(time, guard, |front| {
                    let first = front.first().map(|(first, _)| first.time.min(time));
                    first.map_or(0, |time| self.take_from(front, time, guard, &mut sink))
                });
                if count > 0 {
                    return count;
                }
            }
        });
    }

    /// Takes the events at exactly `time`.
    pub(super) fn drain_at(&self, time: u64, mut sink: impl FnMut(Taken<'_, E>)) {
        self.draining(|guard| {
            let is_earlier = |first: Option<Place>| first.is_some_and(|first| first.time < time);
            let from_front = match self.first(guard) {
                first if is_earlier(first) => None,
                Some(first) if first.time == time => {
                    self.with_front_through(time, guard, |front| {
                        (!is_earlier(self.first_pending(front, guard)))
                            .then(|| self.take_from(front, time, guard, &mut sink))
                    })
                }
                _ => Some(0),
            };
            from_front.unwrap_or_else(|| self.take_from_lookup(time, guard, &mut sink))
        });
    }

    /// Runs `take`, which gives how many events it took.
    #[inline(always)]
    fn draining(&self, take: impl FnOnce(&Guard) -> usize) {
        let gone = self.log.gone();
        let count = take(&pin());
        if count > 0 {
            self.finish_taking(gone, count);
        }
    }

    /// Gives `work` a front that has every event, at or before `time`, that was there before this call.
    #[inline(always)]
    fn with_front_through<R>(&self, time: u64, guard: &Guard, work: impl FnOnce(&Front) -> R) -> R {
        let (mut front, last) = (self.front(guard), Place::last_at(time));
        let unpublished;
        if front.last < last || front.floor() <= time {
            let end = self.log.end(guard);
            if front.last < last || front.end < end {
                // A front is as good for this whether or not it gets published.
                match self.publish(front, self.extend(front, end, last, guard), guard) {
                    Ok(new) => front = new,
                    Err(new) => {
                        unpublished = new;
                        front = &unpublished;
                    }
                }
            }
        }
        work(front)
    }

    #[inline(always)]
    fn take_from(
        &self,
        front: &Front,
        through: u64,
        guard: &Guard,
        sink: &mut impl FnMut(Taken<'_, E>),
    ) -> usize {
        let mut count = 0;
        while let Some((first, head)) = front.first()
            && first.time <= through
        {
            // Nothing in the front's other list lies between these: at one time, one list's events
            // are all older than the other's.
            let word = |place: &Place| (place.time, Log::<E>::word_start(place.sequence()));
            let (mut places, mut lanes) = (1, Log::<E>::lanes(first));
            while let Some(next) = head.get(places).filter(|next| word(next) == word(&first)) {
                (places, lanes.0) = (places + 1, lanes.0 | Log::<E>::lanes(next).0);
            }
            let taken = self.take(first.sequence(), lanes, Amount::All, guard);
            self.advance(front, &head, places, guard);
            if let Some((taken, _)) = taken {
                count += taken.len();
                sink(taken);
            }
        }
        count
    }

    fn take_from_lookup(
        &self,
        time: u64,
        guard: &Guard,
        sink: &mut impl FnMut(Taken<'_, E>),
    ) -> usize {
        // Beyond `end`, another thread's update may have entered an event and not an older one.
        let end = self.lookup.update(&self.log, guard);
        let (first, last) = (Place::first_at(time), Place::new(time, end - 1));
        (self.lookup.between(first, last, &self.log, guard))
            .filter_map(|place| {
                self.take(place.sequence(), Log::<E>::lanes(place), Amount::All, guard)
            })
            .map(|(taken, _)| sink(taken))
            .count()
    }
}
