//! The sleeps of one entity, by the time that they end and then FIFO.

use super::task::{TaskId, WaitId};
use crate::{QueueKey, SortedEventQueue};

const MOST_NEAR: usize = 128;

/// Who is told that a timer is due.
#[derive(Clone, Copy)]
pub(super) enum Sleeper {
    /// The usual case, which needs no registered wait: the sleep asks [`Timers::has_fired`].
    Task(TaskId),
    Wait(WaitId),
}

/// Timers fire in the order of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Deadline {
    /// The time's ordinal.
    pub(super) time: u64,
    serial: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Timer {
    pub(super) deadline: Deadline,
    /// `None` for one that is near.
    key: Option<QueueKey>,
}

/// The first timers go in a sorted vector. For a few, that takes a third of the instructions of the general
/// queue. For some dozens it takes a twentieth of the memory, so that many entities fit in the cache.
///
/// A timer is near only if it was earlier than all far ones when it was set. So among equal times, the
/// near ones were set first.
pub(super) struct Timers {
    /// The first to fire is last.
    near: Vec<(Deadline, Sleeper)>,
    far: SortedEventQueue<(u64, Sleeper)>,
    /// The least time in `far`, or else `u64::MAX`.
    far_time: u64,
    set: u64,
    fired: Deadline,
}

impl Default for Timers {
    fn default() -> Self {
        Self {
            near: Vec::new(),
            far: SortedEventQueue::new(),
            far_time: u64::MAX,
            set: 0,
            fired: Deadline::default(),
        }
    }
}

/// Overwrites the last of `near` with a timer that was set after all of them, and sorts that in.
#[inline(always)]
fn replace_last(near: &mut [(Deadline, Sleeper)], deadline: Deadline, sleeper: Sleeper) {
    let mut index = near.len() - 1;
    while index > 0 && near[index - 1].0.time <= deadline.time {
        near[index] = near[index - 1];
        index -= 1;
    }
    near[index] = (deadline, sleeper);
}

impl Timers {
    /// `time` must be after that of every timer that has fired.
    #[inline(always)]
    pub(super) fn set(&mut self, time: u64, sleeper: Sleeper) -> Timer {
        if let Some(timer) = self.reserve(time) {
            self.set_reserved(time, sleeper);
            return timer;
        }
        self.set_far(time, sleeper)
    }

    /// The first half of `set`, if the timer would be near. Before another is set or fires, it must go to
    /// `set_reserved` or `set_reserved_and_fire`.
    #[inline(always)]
    pub(super) fn reserve(&mut self, time: u64) -> Option<Timer> {
        (self.near.len() < MOST_NEAR && time < self.far_time).then(|| {
            self.set += 1;
            let (deadline, key) = (self.latest(time), None);
            Timer { deadline, key }
        })
    }

    #[inline(always)]
    fn latest(&self, time: u64) -> Deadline {
        let serial = self.set;
        Deadline { time, serial }
    }

    #[inline(always)]
    pub(super) fn set_reserved(&mut self, time: u64, sleeper: Sleeper) {
        let deadline = self.latest(time);
        self.near.push((deadline, sleeper));
        replace_last(&mut self.near, deadline, sleeper);
    }

    /// As `set_reserved` and then firing, with no change in the number of timers. It gives the time
    /// that fired, with its sleeper unless that is the reserved timer's.
    #[inline(always)]
    pub(super) fn set_reserved_and_fire(
        &mut self,
        time: u64,
        sleeper: Sleeper,
    ) -> (u64, Option<Sleeper>) {
        // The reserved timer is before all far ones, so none of those is first.
        let deadline = self.latest(time);
        match self.near.last() {
            Some(&(first, other)) if first.time <= time => {
                replace_last(&mut self.near, deadline, sleeper);
                self.fired = first;
                (first.time, Some(other))
            }
            _ => {
                self.fired = deadline;
                (time, None)
            }
        }
    }

    /// As `set`, for a timer that could not be reserved.
    #[inline(always)]
    pub(super) fn set_far(&mut self, time: u64, sleeper: Sleeper) -> Timer {
        let key = Some(self.enqueue_far(time, sleeper));
        let deadline = self.latest(time);
        Timer { deadline, key }
    }

    #[inline(never)]
    fn enqueue_far(&mut self, time: u64, sleeper: Sleeper) -> QueueKey {
        self.set += 1;
        self.far_time = self.far_time.min(time);
        self.far.enqueue((self.set, sleeper), time)
    }

    #[inline(always)]
    pub(super) fn next_time(&self) -> Option<u64> {
        match self.near.last() {
            Some((deadline, _)) => Some(deadline.time.min(self.far_time)),
            None => (!self.far.is_empty()).then_some(self.far_time),
        }
    }

    /// Removes the first timer, if `is_due` accepts its time.
    #[inline(always)]
    pub(super) fn fire_if(&mut self, is_due: impl FnOnce(u64) -> bool) -> Option<Sleeper> {
        match self.near.last() {
            Some(&(deadline, sleeper)) if deadline.time <= self.far_time => {
                is_due(deadline.time).then_some(())?;
                self.near.pop();
                self.fired = deadline;
                Some(sleeper)
            }
            _ if !self.far.is_empty() && is_due(self.far_time) => self.fire_far(),
            _ => None,
        }
    }

    #[inline(never)]
    fn fire_far(&mut self) -> Option<Sleeper> {
        let (time, (serial, sleeper)) = self.far.dequeue()?;
        self.far_time = self.far.min_time().unwrap_or(u64::MAX);
        self.fired = Deadline { time, serial };
        Some(sleeper)
    }

    /// For a timer that was not cancelled.
    pub(super) fn has_fired(&self, timer: &Timer) -> bool {
        timer.deadline <= self.fired
    }

    /// Whether it has fired, and no other since.
    #[inline(always)]
    pub(super) fn has_just_fired(&self, timer: &Timer) -> bool {
        timer.deadline.serial == self.fired.serial
    }

    /// Removes a timer, unless it has fired.
    pub(super) fn cancel(&mut self, timer: &Timer) -> Option<Sleeper> {
        if let Some(key) = timer.key {
            let (_, sleeper) = self.far.cancel(key)?;
            self.far_time = self.far.min_time().unwrap_or(u64::MAX);
            return Some(sleeper);
        }
        let index = self
            .near
            .iter()
            .rposition(|other| other.0 == timer.deadline)?;
        Some(self.near.remove(index).1)
    }

    /// With their times, in no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, Sleeper)> {
        let near = self.near.iter();
        let far = self.far.iter().map(|(time, &(_, sleeper))| (time, sleeper));
        near.map(|&(deadline, sleeper)| (deadline.time, sleeper))
            .chain(far)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::RngExt;

    use super::*;
    use crate::Random;

    #[test]
    fn fire_as_a_sorted_map_would() {
        let mut random = Random::new(1, "timers");
        let (mut timers, mut map, mut all) = (Timers::default(), BTreeMap::new(), Vec::new());
        let id = |sleeper| match sleeper {
            Sleeper::Task(id) | Sleeper::Wait(id) => id,
        };
        for step in 0..5000 {
            let wanted = [2, 4000, 4000, 30][step as usize / 200 % 4];
            let time = timers.fired.time + random.random_range(1..6);
            if random.random_ratio(1, 8)
                && let Some(timer) = timers.reserve(time)
            {
                all.push((timer, step));
                map.insert((time, step), ());
                let (time, other) = timers.set_reserved_and_fire(time, Sleeper::Task(step));
                assert_eq!(map.pop_first(), Some(((time, other.map_or(step, id)), ())));
            } else if map.len() < random.random_range(0..=wanted) {
                all.push((timers.set(time, Sleeper::Task(step)), step));
                map.insert((time, step), ());
            } else if random.random_ratio(1, 3) && !all.is_empty() {
                let (timer, step) = all.remove(all.len().saturating_sub(random.random_range(1..9)));
                let expected = map.remove(&(timer.deadline.time, step)).map(|()| step);
                assert_eq!(timers.has_fired(&timer), expected.is_none());
                assert_eq!(timers.cancel(&timer).map(id), expected);
            } else {
                let first = timers.next_time().zip(timers.fire_if(|_| true).map(id));
                assert_eq!(first, map.pop_first().map(|(first, ())| first));
            }
        }
    }
}
