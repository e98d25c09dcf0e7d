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

use super::Horizon;
use super::log::{Log, Tally};
use super::run::{Mode, Runner};
use crate::engine::agenda::Agenda;
use crate::engine::error::{catch, discard};
use crate::engine::moment::Moment;
use crate::engine::sampler::Stopwatch;
use crate::queue::calendar::Entry;
use crate::simulation::context::Context;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::roster::Roster;

/// The steps of speculation, which can be named only where entities and events are known to be `Clone`.
pub(crate) struct Speculator<M: Entity<W>, W: World> {
    /// Takes the place of [`Runner::advance`].
    pub(super) advance: fn(&mut Runner<'_, '_, M, W>) -> bool,
    /// Logs the lone event at the head of the queue, and says whether it may run.
    pub(super) admit_lone: fn(&mut Runner<'_, '_, M, W>, u64) -> bool,
    /// The nanoseconds that it takes to copy one of these entities.
    pub(crate) time_copy: fn(&Roster<M>) -> f64,
}

impl<M: Entity<W, Event: Clone> + Clone, W: World> Speculator<M, W> {
    pub(crate) fn new() -> Self {
        Self {
            advance,
            admit_lone,
            time_copy,
        }
    }
}

/// One worker's state in a speculative window.
pub(crate) struct Ahead<M, E> {
    pub(super) log: Log<M, E>,
    /// The least of the horizons that this worker has set or heard of.
    pub(super) horizon: Moment,
    /// How many entries of the letter have been looked at.
    read: usize,
    /// The context's fence when that was last done. A send that is due before it lowers it.
    fence: u64,
    /// The numbers in the letter of this worker's own events that are due below the horizon.
    near: Agenda<u32>,
    taken: Vec<Entry<u32>>,
}

impl<M, E> Default for Ahead<M, E> {
    fn default() -> Self {
        Self {
            log: Log::default(),
            horizon: Moment::NEVER,
            read: 0,
            fence: 0,
            near: Agenda::default(),
            taken: Vec::new(),
        }
    }
}

fn advance<M: Entity<W, Event: Clone> + Clone, W: World>(
    runner: &mut Runner<'_, '_, M, W>,
) -> bool {
    let (open, first, tally) = (runner.open(), runner.first, runner.tally());
    let is_offered = runner.offer_short_path();
    let Runner {
        cx,
        roster,
        mode: Mode::Speculative(_, ahead, shared),
        ..
    } = runner
    else {
        return false;
    };
    cx.batch.clear();
    ahead.read_letter(cx, shared);
    if !cx.queue.table.is_journaling() && cx.queue.next().max(open) == first {
        runner.take_batch(first);
        return true;
    }

    let (queued, near) = (cx.queue.next_entry(), ahead.near.next());
    ahead.fence = near
        .min(ahead.horizon)
        .ordinal()
        .min(cx.queue.first_outside_main());
    if is_offered && queued.ordinal() < ahead.fence {
        cx.fence = ahead.fence;
        return true;
    }
    let batch = queued.min(near).max(open);
    if batch >= ahead.horizon || cx.rules.is_deep(batch) || !ahead.take(batch, tally, cx, roster) {
        ahead.lower(batch, shared);
        return false;
    }
    runner.begin_batch(batch);
    true
}

fn admit_lone<M: Entity<W, Event: Clone> + Clone, W: World>(
    runner: &mut Runner<'_, '_, M, W>,
    time: u64,
) -> bool {
    let tally = runner.tally();
    let Runner {
        cx,
        roster,
        mode: Mode::Speculative(_, ahead, shared),
        ..
    } = runner
    else {
        return false;
    };
    let Some(body) = cx.queue.upcoming(0) else {
        return false;
    };
    // A send that has lowered the fence may lower the horizon, which the others should hear of at once.
    if cx.fence != ahead.fence || time > shared.get() || ahead.log.room() == 0 {
        return false;
    }
    let batch = cx.moment.next_at(time);
    let save = || {
        ahead
            .log
            .save(batch, (body, true), tally, roster, &cx.columns)
    };
    let is_saved = catch::<_, ()>(save).is_ok();
    cx.queue.table.journal_batch(batch);
    is_saved
}

fn time_copy<M: Clone>(roster: &Roster<M>) -> f64 {
    const SAMPLES: usize = 32;
    let slots = roster.slots();
    let sample = || slots.iter().step_by(slots.len() / SAMPLES + 1).flatten();
    let copy_all = || {
        let mut copies = Vec::new();
        _ = catch::<_, ()>(|| copies.extend(sample().cloned()));
        std::hint::black_box(copies).into_iter().for_each(discard);
    };
    // The first time brings them into the cache, as a handler would.
    copy_all();
    let stopwatch = Stopwatch::start(true);
    copy_all();
    stopwatch.nanos().unwrap_or(0.0) / sample().count().max(1) as f64
}

impl<M, E> Ahead<M, E> {
    /// Starts a window that may go up to the batch `last`.
    pub(super) fn begin(&mut self, last: Moment) {
        (self.horizon, self.read) = (last.next_round(), 0);
        for (_, calendar) in self.near.calendars_mut() {
            while calendar.pop().is_some() {}
        }
    }

    /// Gives back the memory of long windows that are over.
    pub(super) fn trim(&mut self) {
        self.taken.shrink_to(self.log.trim());
        (self.near.calendars_mut()).for_each(|(_, calendar)| calendar.trim());
    }

    #[inline(always)]
    fn lower(&mut self, batch: Moment, shared: &Horizon) {
        if batch < self.horizon {
            self.horizon = batch;
            shared.lower(batch.ordinal());
        }
    }

    /// Brings the horizon up to date, and notes which newly sent events are due before it.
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
        self.lower(cx.queue.table.first_refused(), shared);

        cx.outbox.stamp(cx.moment);
        let start = std::mem::replace(&mut self.read, cx.outbox.len());
        for (number, Entry { time, value }) in (start..).zip(cx.outbox.entries_from(start)) {
            if *time > self.horizon.ordinal() {
                continue;
            }
            let due = Moment::new(*time, value.phase());
            if cx.own.contains(&value.receiver().index()) && !value.is_batch_wide() {
                self.near.push(due, number as u32);
            } else {
                self.lower(due.max(cx.outbox.stamp_of(number).next_round()), shared);
            }
        }
    }

    /// Fills the context's batch and logs it, or leaves the queue as it was and returns `false`.
    fn take<W: World>(
        &mut self,
        batch: Moment,
        tally: Tally,
        cx: &mut Context<'_, M, W>,
        roster: &Roster<M>,
    ) -> bool
    where
        M: Entity<W, Event = E> + Clone,
        E: Clone,
    {
        let entries = &mut *cx.batch.entries;
        cx.queue.take(batch, entries);
        self.near.take(batch, &mut self.taken);
        let queued = entries.len();
        let is_awkward = queued + self.taken.len() > self.log.room()
            || entries.iter().any(|entry| entry.value.is_batch_wide());
        let copy_all = || {
            for &Entry {
                time,
                value: number,
            } in &self.taken
            {
                let value = cx.outbox.entries_from(number as usize)[0].value.clone();
                entries.push(Entry { time, value });
                self.log.note_copy(batch, number);
            }
            for (place, Entry { value, .. }) in entries.iter().enumerate() {
                self.log
                    .save(batch, (value, place < queued), tally, roster, &cx.columns);
            }
        };
        let is_logged = !is_awkward && catch::<_, ()>(copy_all).is_ok();
        self.taken.clear();
        if is_logged {
            cx.queue.table.journal_batch(batch);
        } else {
            self.log.forget(batch);
            entries.drain(queued..).for_each(discard);
            let calendar = cx.queue.calendar(batch.phase());
            entries
                .drain(..)
                .rev()
                .for_each(|entry| calendar.unpop(entry));
        }
        is_logged
    }
}
