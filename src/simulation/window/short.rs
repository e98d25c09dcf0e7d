//! The short path: from one batch of a few events to the next, for as long as nothing else is due.

use super::run::{Mode, Runner};
use crate::engine::rules::DEEP_ROUND;
use crate::prefetch::prefetch;
use crate::simulation::context::batch::AHEAD;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;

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
        } else if self.cx.shared.shuffle.is_some() {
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
        let moment = self.cx.moment.next_at(time);
        if time >= self.cx.fence
            || moment.round_in_phase_zero() >= self.lone_rounds
            || self.lone >= self.most_lone
        {
            return false;
        } else if self.is_plain {
            if self.is_watched && !self.may_go_on() {
                return false;
            }
            self.cx.guard = time.wrapping_sub(self.cx.is_direct.into());
        } else if !self.attend(time) {
            return false;
        }
        self.cx.moment = moment;
        true
    }

    /// Does for a lone event at `time` what a plain model on one worker needs none of, and says whether it may run.
    #[inline(always)]
    fn attend(&mut self, time: u64) -> bool {
        if time >= self.cx.window_end {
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
        self.set_guard(time, true);
        true
    }

    /// Lets events for any time after the guard skip their checks. `takes_now` says whether the batch
    /// at `now` can be followed by another round in phase 0.
    #[inline(always)]
    pub(super) fn set_guard(&mut self, now: u64, takes_now: bool) {
        let cx = &mut self.cx;
        cx.guard = if cx.rules.lookahead.is_some() {
            let reach = cx.rules.reach(now);
            reach.map_or(u64::MAX, |reach| reach.saturating_sub(1).max(now))
        } else {
            now.wrapping_sub(u64::from(takes_now && cx.is_direct))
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
        let Some((time, _)) = cx.queue.short_batch(SHORT) else {
            return false;
        };
        cx.fence = cx.queue.first_outside_main().min(cx.last.ordinal());
        cx.is_direct = cx.is_alone && cx.queue.calendar(0).is_short();
        cx.addressable = cx.visible;
        // The last round may send nothing for its own time, so it needs the checks.
        self.lone_rounds = u64::from(cx.rules.rounds_at(cx.moment)) - 1;
        if !cx.is_alone {
            self.lone_rounds = self.lone_rounds.min(DEEP_ROUND);
        }
        time < cx.fence
    }
}
