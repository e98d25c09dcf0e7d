//! Running ahead without a lookahead, and undoing what turns out to have been too early.
//!
//! This is Steinman's *breathing time buckets*. Each worker runs its own batches in order and keeps all
//! that they send in its letter. An event for another worker lowers the *horizon* to the batch that it
//! would join, and so does the first batch that a worker leaves unrun, for whatever reason. Below the
//! least of all those, no worker has missed an event, so those batches stand. The rest are undone.
//! Nothing that they sent has left its worker, so nothing has to be called back.
//!
//! An event that a worker sends itself for a batch below the horizon must run in this window. It runs
//! as a copy, and the original stays in the letter until its batch is known to stand. So the queue
//! only ever loses entries from its head, and all that outlives the window is merged as ordinary mail.
//!
//! A window's first batch always stands, and is not logged. Whatever is awkward to undo waits to be first.

use super::run::{Mode, Runner};
use super::{Horizon, LetterOf, PartitionOf, Report};
use crate::engine::agenda::Agenda;
use crate::engine::error::catch;
use crate::engine::moment::Moment;
use crate::queue::calendar::Entry;
use crate::scratch::Scratch;
use crate::simulation::context::Context;
use crate::simulation::context::batch::AHEAD;
use crate::simulation::context::output::Output;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;
use crate::simulation::state::roster::{Counters, Roster};

/// A log holds at most this many events, and this many bytes besides what their entities own.
const MOST_EVENTS: usize = 1 << 14;
const MOST_BYTES: usize = 2 << 20;

/// [`advance`], which can be named only where entities and events are known to be `Clone`.
pub(crate) type Speculator<M, W> = fn(&mut Runner<'_, '_, M, W>) -> bool;

/// What a worker needs to undo its batches of the current window.
pub(crate) struct Log<M, E> {
    /// The least of the horizons that this worker has set or heard of.
    horizon: Moment,
    /// In the order of running.
    saved: Scratch<Saved<M, E>>,
    /// The numbers in the letter of this worker's own events that are due below the horizon.
    near: Agenda<u32>,
    /// Those that have been taken from there, each with its batch.
    ran: Vec<(Moment, u32)>,
    taken: Vec<Entry<u32>>,
    /// The report of all that has run.
    whole: Report,
}

/// How things were before an event's batch.
struct Saved<M, E> {
    batch: Moment,
    /// The event's entry, if it came from the queue.
    body: Option<Body<E>>,
    slot: usize,
    entity: Option<M>,
    counters: Counters,
    before: Progress,
}

#[derive(Clone, Copy)]
struct Progress {
    open: Moment,
    events: u64,
    undelivered: u64,
    batches: u32,
}

impl<M, E> Default for Log<M, E> {
    fn default() -> Self {
        Self {
            horizon: Moment::NEVER,
            saved: Scratch::new(),
            near: Agenda::default(),
            ran: Vec::new(),
            taken: Vec::new(),
            whole: Report::IDLE,
        }
    }
}

/// Takes the place of [`Runner::advance`] under speculation.
pub(crate) fn advance<M, W>(runner: &mut Runner<'_, '_, M, W>) -> bool
where
    M: Entity<W, Event: Clone> + Clone,
    W: World,
{
    let (open, first) = (runner.open(), runner.first);
    let before = Progress {
        open: if runner.batches > 0 {
            open
        } else {
            Report::IDLE.open
        },
        events: runner.events(),
        undelivered: runner.cx.output.undelivered,
        batches: runner.batches as u32,
    };
    let Runner {
        cx,
        roster,
        mode: Mode::Speculative(_, log, shared),
        ..
    } = runner
    else {
        return false;
    };
    log.read_letter(cx, shared);
    if !cx.queue.table.is_journaling() && cx.queue.next().max(open) == first {
        runner.take_batch(first);
        return true;
    }

    let batch = cx.queue.next_entry().min(log.near.next()).max(open);
    if batch >= log.horizon || cx.rules.is_deep(batch) || !log.take(batch, before, cx, roster) {
        log.lower(batch, shared);
        return false;
    }
    runner.fetch(runner.cx.queue.upcoming(AHEAD));
    runner.begin_batch(batch);
    true
}

impl<M, E> Log<M, E> {
    /// Starts a window that may go up to the batch `last`.
    pub(super) fn begin(&mut self, last: Moment) {
        self.horizon = last.next_round();
    }

    /// Keeps the report of the window's work, and returns the first batch that it cannot vouch for.
    pub(super) fn end(&mut self, whole: Report) -> Moment {
        self.whole = whole;
        self.saved.record();
        self.horizon
    }

    /// Gives back the memory of long windows that are over.
    pub(super) fn trim(&mut self) {
        self.saved.trim();
        self.ran.shrink_to(self.saved.capacity());
        self.taken.shrink_to(self.saved.capacity());
        (self.near.calendars_mut()).for_each(|(_, calendar)| calendar.trim());
    }

    #[inline(always)]
    fn lower(&mut self, batch: Moment, shared: &Horizon) {
        if batch < self.horizon {
            self.horizon = batch;
            shared.lower(batch.ordinal());
        }
    }
}

impl<M, E> Log<M, E> {
    /// Brings the horizon up to date, and notes which of the last batch's events are due before it.
    #[inline(always)]
    fn read_letter<W: World>(&mut self, cx: &mut Context<'_, M, W>, shared: &Horizon)
    where
        M: Entity<W, Event = E>,
    {
        let heard = shared.get();
        if heard < self.horizon.ordinal() {
            self.horizon = Moment::new(heard + 1, 0);
        }
        // A stop, a failure, a spawn or a serial event needs the caller before the next batch.
        self.lower(cx.last.next_round(), shared);

        let start = cx.outbox.stamped();
        for (number, Entry { time, value }) in (start as u32..).zip(cx.outbox.entries_from(start)) {
            if *time > self.horizon.ordinal() {
                continue;
            }
            let due = Moment::new(*time, value.phase());
            if cx.own.contains(&value.receiver().index()) && !value.is_batch_wide() {
                self.near.push(due, number);
            } else {
                self.lower(due.max(cx.moment.next_round()), shared);
            }
        }
        cx.outbox.stamp(cx.moment);
    }

    /// Fills the context's batch and logs it, or leaves all as it was and returns `false`.
    #[inline(always)]
    fn take<W: World>(
        &mut self,
        batch: Moment,
        before: Progress,
        cx: &mut Context<'_, M, W>,
        roster: &Roster<M>,
    ) -> bool
    where
        M: Entity<W, Event = E> + Clone,
        E: Clone,
    {
        let entries = &mut *cx.batch.entries;
        cx.queue.take(batch, entries);
        let (queued, logged) = (entries.len(), self.saved.len());
        self.near.take(batch, &mut self.taken);

        let room = MOST_EVENTS
            .min(MOST_BYTES / size_of::<Saved<M, E>>())
            .max(1)
            - logged;
        let is_awkward = queued + self.taken.len() > room
            || entries.iter().any(|entry| entry.value.is_batch_wide());
        let copy_all = || {
            for &Entry {
                time,
                value: number,
            } in &self.taken
            {
                let value = cx.outbox.entries_from(number as usize)[0].value.clone();
                entries.push(Entry { time, value });
                self.ran.push((batch, number));
            }
            for (place, Entry { value, .. }) in entries.iter().enumerate() {
                let slot = roster.slot(value.receiver());
                self.saved.push(Saved {
                    batch,
                    body: (place < queued).then(|| value.clone()),
                    slot,
                    entity: roster.at(slot).cloned(),
                    counters: cx.columns.counters.get(slot).cloned().unwrap_or_default(),
                    before,
                });
            }
        };
        let is_logged = !is_awkward && catch::<_, W::Time>(copy_all).is_ok();
        self.taken.clear();
        if is_logged {
            cx.queue.table.journal_batch(batch);
        } else {
            discard(|| {
                self.saved.truncate(logged);
                entries.truncate(queued);
            });
            let calendar = cx.queue.calendar(batch.phase());
            entries
                .drain(..)
                .rev()
                .for_each(|entry| calendar.unpop(entry));
        }
        is_logged
    }

    /// Undoes the batches from `horizon` on, empties the log, and reports on those that stand.
    pub(super) fn roll_back<W: World>(
        &mut self,
        horizon: Moment,
        partition: &mut PartitionOf<M, W>,
        output: &mut Output<M, W>,
        outbox: &mut LetterOf<M, W>,
    ) -> Report
    where
        M: Entity<W, Event = E>,
    {
        let (mut report, roster) = (self.whole, &mut partition.roster);
        while let Some(saved) = self.saved.pop_if(|saved| saved.batch >= horizon) {
            let Saved {
                batch,
                slot,
                before,
                ..
            } = saved;
            if let Some(value) = saved.body {
                let time = batch.ordinal();
                partition
                    .queue
                    .calendar(batch.phase())
                    .unpop(Entry { time, value });
            }
            if let Some(counters) = roster.columns.counters.get_mut(slot) {
                *counters = saved.counters;
            }
            let later = saved.entity.map(|entity| roster.restore(slot, entity));
            discard(|| drop(later));
            (report.open, report.events, report.batches) =
                (before.open, before.events, before.batches);
            output.undelivered = before.undelivered;
        }
        if output.stop >= horizon {
            output.stop = Moment::NEVER;
        }

        self.ran.retain(|&(batch, _)| batch < horizon);
        self.ran.sort_unstable_by_key(|&(_, number)| number);
        discard(|| outbox.retract(horizon, self.ran.iter().map(|&(_, number)| number as usize)));
        discard(|| partition.queue.table.roll_back(horizon));
        discard(|| {
            while partition
                .records
                .pop_if(|last| last.moment >= horizon)
                .is_some()
            {}
        });
        discard(|| {
            while output
                .children
                .pop_if(|last| last.moment >= horizon)
                .is_some()
            {}
        });
        discard(|| {
            while output
                .requests
                .pop_if(|last| last.moment >= horizon)
                .is_some()
            {}
        });
        discard(|| self.saved.clear());
        self.ran.clear();
        for (_, calendar) in self.near.calendars_mut() {
            while calendar.pop().is_some() {}
        }
        partition.queue.sweep_if_due();
        report
    }
}

/// Runs code that drops copies or undone values. A run without speculation would not have had them,
/// so a `Drop` that panics is no failure.
#[inline(always)]
fn discard(code: impl FnOnce()) {
    _ = catch::<_, ()>(code);
}
