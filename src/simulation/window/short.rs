//! The short path: from one batch of a few events to the next, for as long as nothing else is due.

use super::MOST_QUOTA;
use super::run::{Mode, Runner};
use crate::engine::moment::Moment;
use crate::prefetch::prefetch;
use crate::simulation::context::batch::AHEAD;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;
use crate::time::Ordinal;

/// It takes batches of up to this many events.
const SHORT: usize = 8;

impl<M: Entity<W>, W: World> Runner<'_, '_, M, W> {
    /// Begins the next batch, if it is one event and nothing else is due first.
    #[inline(always)]
    pub(super) fn begin_lone_event(&mut self) -> bool {
        let begins = (self.cx.queue.lone_time()).is_some_and(|time| self.begin_shortly(time));
        if begins {
            self.lone += 1;
        }
        begins
    }

    /// As [`begin_lone_event`](Self::begin_lone_event), for a batch of a few events, which it fills. Or it
    /// drops cancelled ones that are in the way. Either way, it says whether to look again.
    #[inline(never)]
    pub(super) fn begin_short_batch(&mut self) -> bool {
        if let Mode::Speculative(..) = self.mode {
            return false;
        } else if self.cx.queue.table.counts().stale > 0 && self.cx.queue.shed_head() {
            return true;
        } else if self.cx.shared.shuffle.is_some() || self.may_probe() {
            return false;
        }
        let Some((time, len @ 2..)) = self.cx.queue.short_batch(SHORT) else {
            return false;
        };
        if !self.begin_shortly(time) {
            return false;
        }
        let cx = &mut self.cx;
        cx.batch.entries.clear();
        cx.queue.calendar(0).take_few(len, &mut cx.batch.entries);
        cx.batch.sort(self.sorter, cx.own.clone());
        cx.events = cx.events.wrapping_add(len as u64);
        self.most_lone = self.most_lone.saturating_sub(len as u64);
        self.batches += 1;
        if let Mode::Alone(solo) = &mut self.mode
            && cx.rules.lookahead.is_none()
        {
            solo.stats.count_widths(len as u64, 1);
        }
        true
    }

    /// Moves the clock to the next batch in phase 0 of `time`, unless something else must come first.
    #[inline(always)]
    fn begin_shortly(&mut self, time: u64) -> bool {
        if time >= self.cx.fence
            || self.lone >= self.most_lone
            || time >= self.attend_from && !self.attend(time)
        {
            return false;
        }
        self.cx.moment = self.cx.moment.next_at(time);
        self.set_guard(time);
        true
    }

    /// Before a batch at `time`: opens or checks its window, stamps the mail so far, and fetches ahead.
    /// Says whether the batch may run. A small model on one worker with no lookahead needs none of this.
    #[inline(always)]
    fn attend(&mut self, time: u64) -> bool {
        if self.is_only_watched {
            return self.may_go_on();
        } else if self.narrow.is_on() && self.keep_narrow_window(time) {
            return true;
        } else if time >= self.cx.window_end {
            let may_run = match self.mode {
                Mode::Speculative(speculator, ..) => (speculator.admit_lone)(self, time),
                _ => self.open_window(time),
            };
            if !may_run {
                return false;
            }
        }
        if !self.cx.is_alone {
            self.cx.outbox.stamp(self.cx.moment);
        }
        if self.many_entities || self.many_stored {
            self.fetch(self.cx.queue.upcoming(AHEAD));
        }
        true
    }

    /// Lets a batch at `now` skip the checks of events for a time after the guard.
    #[inline(always)]
    pub(super) fn set_guard(&mut self, now: u64) {
        let cx = &mut self.cx;
        cx.guard = if W::Time::INFINITY.is_none() {
            now.saturating_add(self.lookahead_less_one)
                .wrapping_sub(self.takes_now)
        } else if cx.rules.lookahead.is_some() {
            (cx.rules.reach(now)).map_or(u64::MAX, |reach| reach.saturating_sub(1).max(now))
        } else {
            now.wrapping_sub(self.takes_now)
        };
    }

    /// Chooses the way for what a batch at `moment`, and those after it on the short path, will send.
    #[inline(always)]
    pub(super) fn choose_route(&mut self, moment: Moment, is_narrow: bool) {
        let cx = &mut self.cx;
        cx.addressable = cx.visible;
        cx.is_direct = cx.is_alone && is_narrow && cx.queue.calendar(0).is_short();
        // The short path counts no rounds, so all that it could run must be within the limit.
        let has_rounds = moment.round() + MOST_QUOTA + 1 < cx.rules.rounds_at(moment).into();
        // In a long queue, a narrow batch's events for now do better by the checked route, which needs no letter.
        let takes_now = (cx.is_direct || !is_narrow)
            && has_rounds
            && cx.rules.lookahead.is_none()
            && moment.phase() == 0;
        cx.sent_for_now |= takes_now;
        self.takes_now = takes_now.into();
    }

    /// Has the short path attend to each event that needs it.
    #[inline(always)]
    pub(super) fn update_attention(&mut self) {
        let cx = &self.cx;
        self.attend_from = match cx.rules.lookahead {
            _ if !cx.is_alone || self.many_entities || self.many_stored => 0,
            Some(_) if self.narrow.is_on() => 0,
            Some(_) => cx.window_end,
            None if self.is_watched => 0,
            None => u64::MAX,
        };
    }

    /// Starts to bring what an event needs first into the cache.
    #[inline(always)]
    pub(super) fn fetch(&self, body: Option<&Body<M::Event>>) {
        let Some(body) = body else { return };
        let slot = self.roster.slot(body.receiver());
        prefetch(self.roster.slots().as_ptr().wrapping_add(slot));
        if let Some(counters) = self.cx.columns.counters.get(slot) {
            prefetch(counters);
        }
        if let Some(reference) = body.slot() {
            self.cx.queue.table.fetch(reference);
        }
    }

    /// Opens the short path if it may take the next event, unless it has just declined that.
    #[inline(always)]
    pub(super) fn offer_short_path(&mut self) -> bool {
        let (cx, batches) = (&mut self.cx, self.batches + self.lone);
        if std::mem::replace(&mut self.offered_at, batches) == batches || cx.shared.tracer.is_some()
        {
            return false;
        }
        // Where most events are alone, the first after a refill will be too.
        if self.lone > self.batches {
            cx.queue.calendar(0).sort_ahead();
        }
        let Some((time, _)) = cx.queue.short_batch(SHORT) else {
            return false;
        };
        cx.fence = cx.queue.first_outside_main().min(cx.last.ordinal());
        let (is_open, moment) = (time < cx.fence, cx.moment.next_at(time));
        // A deep round of several workers must be counted first.
        if !cx.is_alone && cx.rules.is_deep(moment) {
            cx.fence = 0;
            return false;
        }
        self.choose_route(moment, true);
        is_open
    }
}
