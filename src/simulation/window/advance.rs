//! The general way from one batch to the next.

use super::Report;
use super::log::Tally;
use super::probe::MOST_PROBED;
use super::run::{CACHED_BYTES, Mode, Ran, Runner};
use crate::engine::moment::Moment;
use crate::queue::calendar::Entry;
use crate::simulation::context::batch::AHEAD;
use crate::simulation::context::order::shuffle;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;
use crate::simulation::state::item::Action;

/// What a batch of this many events sends goes by letter, however short the queue is.
const WIDE: usize = 16;

impl<M: Entity<W>, W: World> Runner<'_, '_, M, W> {
    /// The events handled so far.
    #[inline(always)]
    pub(super) fn events(&self) -> u64 {
        self.lone.wrapping_add(self.cx.events)
    }

    #[inline(always)]
    pub(super) fn tally(&self) -> Tally {
        Tally {
            events: self.events() as u32,
            undelivered: self.cx.output.undelivered as u32,
            batches: (self.batches + self.lone) as u32,
        }
    }

    /// The first batch that can still run.
    #[inline(always)]
    pub(super) fn open(&self) -> Moment {
        match self.batches + self.lone {
            0 => self.first,
            _ => self.cx.moment.next_round(),
        }
    }

    /// Gets the next event ready for one of the two other sources, or says that the work has ended.
    #[inline(never)]
    pub(super) fn advance(&mut self) -> bool {
        if self.cx.batch.held() > 0 {
            return self.go_on_probing();
        } else if let Some(began) = self.batch_began.take() {
            self.end_batch(self.events() - began);
        }
        match self.mode {
            Mode::Alone(_) => {
                if self.cx.outbox.len() > 0 {
                    self.cx.outbox.empty_into(self.cx.queue);
                }
                if !self.cx.output.children.is_empty() {
                    self.adopt_children();
                }
            }
            Mode::Speculative(speculator, ..) => return (speculator.advance)(self),
            Mode::Conservative => {}
        }
        self.next = self.cx.queue.next();
        let moment = self.next.max(self.open());
        if moment > self.cx.last {
            return false;
        } else if self.offer_short_path() {
            return true;
        } else if moment != self.first {
            if moment.ordinal() >= self.cx.window_end && !self.open_window(moment.ordinal()) {
                return false;
            } else if !self.cx.is_alone && self.cx.rules.is_deep(moment) {
                self.cx.outbox.stamp(self.cx.moment);
                self.deep.waits_at = moment;
                return false;
            }
        }
        self.take_batch(moment);
        true
    }

    /// Takes the entries of `moment` from the queue, and gets them ready to run.
    #[inline(always)]
    pub(super) fn take_batch(&mut self, moment: Moment) {
        let cx = &mut self.cx;
        cx.batch.clear();
        cx.queue.take(moment, &mut cx.batch.entries);
        // A letter of one batch needs no stamps.
        if !cx.is_alone {
            cx.outbox.stamp(cx.moment);
        }
        if cx.queue.table.counts().cancels > 0 {
            self.apply_cancels(moment);
        }
        self.begin_batch(moment);
    }

    #[inline(never)]
    fn apply_cancels(&mut self, moment: Moment) {
        let cx = &mut self.cx;
        let previous = std::mem::replace(&mut cx.moment, moment);
        for (id, fault) in cx.queue.apply_cancels(&cx.batch.entries) {
            cx.id = id;
            cx.record_failure(fault, None, None);
        }
        cx.moment = previous;
    }

    /// Gets the batch's entries ready to run. If none is for an entity, it only drops them: cancels,
    /// and what they leave behind, do not move the clock.
    #[inline(always)]
    pub(super) fn begin_batch(&mut self, moment: Moment) {
        self.cx.fence = 0;
        if !(self.cx.batch.entries.iter()).any(|entry| self.is_for_anyone(&entry.value, moment)) {
            let cx = &mut self.cx;
            cx.batch
                .entries
                .drain_all()
                .for_each(|entry| drop(cx.queue.unstore(entry.value)));
            return;
        }
        self.batch_began = Some(self.events());
        self.batches += 1;
        self.choose_route(moment, self.cx.batch.entries.len() < WIDE);
        self.set_guard(moment.ordinal());
        let cx = &mut self.cx;
        let len = cx.batch.entries.len();
        cx.moment = moment;
        cx.events = cx.events.wrapping_add(len as u64);

        let shared = cx.shared;
        if cx.queue.table.counts().parts > 0 || shared.tracer.is_some() || shared.shuffle.is_some()
        {
            self.arrange_unusual_batch();
        } else {
            cx.batch.sort(self.sorter, cx.own.clone());
        }
        if self.may_probe() {
            self.begin_probe();
        } else if len > 2 && self.is_scattered(len) {
            self.cx.batch.fetch_ahead();
            self.cx
                .batch
                .rest()
                .take(AHEAD)
                .for_each(|body| self.fetch(Some(body)));
        }
    }

    /// Whether the batch of `len` events will miss the cache, unless it is fetched ahead.
    #[inline(always)]
    fn is_scattered(&self, len: usize) -> bool {
        // The processor follows a walk through most of the entities by itself.
        let is_walk = len >= self.roster.slots().len() / 4
            && (self.sorter.was_sorted
                || size_of_val(&self.cx.batch.entries[..]) <= 2 * CACHED_BYTES);
        self.many_entities && !is_walk || self.many_stored && self.cx.batch.has_stored()
    }

    #[inline(always)]
    fn is_for_anyone(&self, body: &Body<M::Event>, moment: Moment) -> bool {
        self.cx.queue.table.is_delivery(body) || self.has_members(body, moment)
    }

    #[inline(never)]
    fn has_members(&self, body: &Body<M::Event>, moment: Moment) -> bool {
        let table = &self.cx.queue.table;
        let Some((_, Action::Multicast(part))) = body.slot().and_then(|slot| table.get(slot))
        else {
            return false;
        };
        // A list has members on some worker, which is what the clock depends on.
        let is_member = |id| part.has(id, || self.cx.columns.has_joined(id, moment));
        part.multicast.members.len().is_some() || self.roster.iter().any(|(id, _)| is_member(id))
    }

    /// Orders a batch that may have multicasts, or is traced or shuffled.
    #[inline(never)]
    fn arrange_unusual_batch(&mut self) {
        // A probe can stop only among plain events. Others lose more by running out of order than a
        // smaller multicast would gain.
        let least = if self.may_probe() {
            MOST_PROBED
        } else {
            self.cx.batch.entries.len() as u64
        };
        let (shared, cx) = (self.cx.shared, &mut self.cx);
        if shared.tracer.is_some() {
            cx.store_traced();
            cx.addressable = 0;
        }
        let has_parts = cx.queue.table.counts().parts > 0;
        if has_parts
            && cx
                .batch
                .entries
                .iter()
                .any(|entry| entry.value.is_batch_wide())
        {
            cx.is_direct = false;
            if cx.must_expand() || cx.members(self.roster) < least {
                cx.batch.keep_order();
            } else {
                cx.batch
                    .sort_between_multicasts(self.sorter, cx.own.clone());
                if cx.batch.entries.len() > 1 {
                    (cx.is_unordered, cx.addressable) = (true, 0);
                }
                return;
            }
            cx.expand_multicasts(self.roster);
        }
        if let Some(seed) = shared.shuffle {
            let table = &cx.queue.table;
            let receiver = |Entry { value, .. }: &Entry<_>| {
                table.is_delivery(value).then(|| value.receiver().index())
            };
            shuffle(&mut cx.batch.entries, seed, cx.moment, receiver);
        }
        cx.batch.sort(self.sorter, cx.own.clone());
    }

    #[inline(always)]
    fn end_batch(&mut self, events: u64) {
        let cx = &mut self.cx;
        cx.batch.clear();
        if cx.is_unordered {
            cx.route_unordered();
        }
        if let Mode::Alone(solo) = &mut self.mode {
            cx.rules.count_batch(cx.moment, events);
            if cx.rules.lookahead.is_none() {
                solo.stats.count_widths(events, 1);
            }
        } else if cx.rules.is_deep(cx.moment) {
            self.deep.events = events;
        }
    }

    /// Completes the counts, and says what has run.
    #[inline(always)]
    pub(super) fn finish(&mut self) -> Ran {
        self.count_window();
        let (events, batches, open) = (self.events(), self.batches + self.lone, self.open());
        let cx = &self.cx;
        if let Mode::Alone(solo) = &mut self.mode {
            solo.clock.rules.last_round = cx.rules.last_round;
            self.narrow.count_in(solo.stats);
            if cx.rules.lookahead.is_none() {
                solo.stats.count_widths(1, self.lone);
            }
            self.tidy();
        }
        let cx = &self.cx;
        let after_now = cx
            .moment
            .ordinal()
            .saturating_add(u64::from(!cx.sent_for_now));
        Ran {
            mail_floor: Moment::new(cx.window_end.max(after_now), 0),
            report: Report {
                next: self.next,
                open: if batches > 0 { open } else { Report::IDLE.open },
                events,
                batches: batches.try_into().unwrap_or(u32::MAX),
                has_output: !cx.output.is_empty(),
                is_deep: self.deep.waits_at != Moment::NEVER || self.deep.events > 0,
                ..Report::IDLE
            },
        }
    }
}
