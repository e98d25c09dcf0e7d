//! A batch of an executor: gather it, then run it inline or in shares.

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::engine::core::Core;
use crate::engine::drive::{Backend, Condition};
use crate::engine::error::catch;
use crate::engine::mailbox::{Mailbox, Mailboxes};
use crate::engine::moment::Moment;
use crate::engine::sampler::Stopwatch;
use crate::engine::window::Stretch;
use crate::executor::Executor;
use crate::executor::context::ExecutorContext;
use crate::executor::cost::Plan;
use crate::executor::merge::{Merge, OUTSIDE, Queued, Share};
use crate::executor::worker::Worker;
use crate::prefetch::prefetch_to_write;
use crate::queue::calendar::Entry;
use crate::time::Time;

/// After a parallel batch of this many events, workers gather their parts of the next in parallel.
const WIDE: usize = 2048;

/// An executor during a run.
pub(super) struct Running<'a, E, T: Time, H, R> {
    pub(super) executor: &'a mut Executor<E, T>,
    pub(super) handler: H,
    pub(super) results: &'a mut Vec<R>,
}

impl<E, T, H, R> Backend for Running<'_, E, T, H, R>
where
    E: Send,
    T: Time,
    H: Fn(E, &mut ExecutorContext<'_, E, T>) -> R + Sync,
    R: Send,
{
    type Time = T;
    type Event = E;
    type Arrival = E;

    #[inline(always)]
    fn core(&mut self) -> &mut Core<E, E, T> {
        &mut self.executor.core
    }

    #[inline]
    fn prepare(&mut self) -> Result<(), String> {
        self.executor.team.prepare()
    }

    #[inline(always)]
    fn next(&mut self) -> Moment {
        self.executor.next_held()
    }

    #[inline]
    fn admit(&mut self, due: Moment, event: E) -> Moment {
        self.executor.arrivals.push(Entry {
            time: due.ordinal(),
            value: Some((OUTSIDE, event)),
        });
        Moment::NEVER
    }

    #[inline(always)]
    fn run(
        &mut self,
        Stretch { first: moment, .. }: Stretch,
        onward: Moment,
        condition: &mut Condition<'_>,
    ) {
        let Self {
            executor,
            handler,
            results,
        } = self;
        let events = executor.gather(moment);
        let estimate = executor.costs.estimate(moment, events);
        let plan = estimate.plan(events, &mut executor.team, executor.core.stats.windows);
        executor.gathers_in_parallel = plan.workers > 1 && events >= WIDE;
        if !plan.stopwatch.is_on() {
            estimate.skip(events);
        }
        if plan.workers == 1 && executor.in_use == 1 {
            executor.run_inline(moment, handler, results);
        } else {
            executor.run_shares(moment, plan, handler, results);
        }
        executor.core.clock.open = moment.next_round();
        (executor.core.stats).count_window(events as u64, 1, plan.workers);
        if let Some(wall) = plan.stopwatch.nanos() {
            executor.record_sample(moment, plan, wall);
        }
        executor.trim_if_due();
        executor.core.clock.rules.count_batch(moment, events as u64);
        if events == 1 && onward > moment {
            executor.run_single_events(onward, condition, handler, results);
        }
    }
}

impl<E: Send, T: Time> Executor<E, T> {
    #[inline(always)]
    pub(super) fn next_held(&self) -> Moment {
        self.workers[..self.in_use]
            .iter()
            .map(|worker| worker.agenda.next())
            .fold(Moment::NEVER, Moment::min)
    }

    /// Has each worker take its part of the batch, and returns the size of the whole.
    #[inline(always)]
    fn gather(&mut self, moment: Moment) -> usize {
        let workers = &mut self.workers[..self.in_use];
        let take = move |worker: &mut Worker<E, T>| worker.agenda.take(moment, &mut worker.part);
        if self.gathers_in_parallel && workers.len() > 1 {
            let job = |worker: &mut _, _: Mailbox<'_, ()>| {
                take(worker);
                0.0
            };
            self.team
                .meet(workers, &mut Mailboxes::new(0), job, |_, _| {});
        } else {
            workers.iter_mut().for_each(take);
        }
        self.arrivals.len()
            + workers
                .iter()
                .map(|worker| worker.part.len())
                .sum::<usize>()
    }

    /// The common case of a cheap handler: the first worker holds everything, so nothing needs merging.
    #[inline(always)]
    fn run_inline<R>(
        &mut self,
        moment: Moment,
        handler: &impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R,
        results: &mut Vec<R>,
    ) {
        #[cfg(feature = "tracing")]
        let _span = crate::engine::drive::window_span::<T>(0, moment);
        let worker = &mut self.workers[0];
        let mut part = std::mem::take(&mut worker.part);
        let mut cx = ExecutorContext {
            worker,
            moment,
            share: self.last_share,
            rules: &self.core.clock.rules,
        };
        for events in [&mut self.arrivals, &mut part] {
            if !events.is_empty() {
                cx.handle_all(events, handler, results);
                events.clear();
            }
        }
        worker.part = part;
        if worker.ends_run() {
            self.collect_effects();
        }
    }

    /// Runs batches up to `last` for as long as each is one event, in phase 0 of a new time. They need
    /// no gathering and no plan. It returns when one is due to be timed.
    #[inline(never)]
    fn run_single_events<R>(
        &mut self,
        last: Moment,
        condition: &mut Condition<'_>,
        handler: &impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R,
        results: &mut Vec<R>,
    ) {
        let Self {
            core,
            workers,
            costs,
            ..
        } = self;
        if self.in_use > 1 || core.must_return() {
            return;
        }
        let moment = core.clock.open.previous();
        #[cfg(feature = "tracing")]
        let _span = crate::engine::drive::window_span::<T>(0, moment);
        let mut cx = ExecutorContext {
            worker: &mut workers[0],
            moment,
            share: self.last_share,
            rules: &core.clock.rules,
        };
        let inbox = core.inbox.get();
        let estimate = costs.estimate(Moment::new(0, 0), 1);
        while !(estimate.is_sample_due(1) || cx.worker.ends_run())
            && inbox.is_none_or(|inbox| inbox.looks_empty())
        {
            let (now, end) = (
                cx.moment.ordinal(),
                cx.worker.agenda.next_phased().min(last).ordinal(),
            );
            let calendar = cx.worker.agenda.phase_mut(0);
            calendar.first();
            let is_next = calendar
                .lone_first()
                .is_some_and(|event| now < event.time && event.time < end);
            let Some(event) = (is_next && condition.holds())
                .then(|| calendar.pop_sorted())
                .flatten()
            else {
                break;
            };
            cx.moment = Moment::new(event.time, 0);
            cx.handle_all(&mut [event], handler, results);
            core.stats.count_window(1, 1, 1);
            estimate.skip(1);
        }
        core.clock.open = cx.moment.next_round();
        self.collect_effects();
    }

    /// Merges the workers' parts of the batch into shares, which the planned workers take in turn.
    #[inline(never)]
    fn run_shares<R: Send>(
        &mut self,
        moment: Moment,
        plan: Plan,
        handler: &(impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R + Sync),
        results: &mut Vec<R>,
    ) {
        let (workers, timed) = (plan.workers, plan.stopwatch.is_on());
        let estimate = self.costs.estimate(moment, plan.events);
        let size = estimate.share_size(plan, self.team.placement);
        self.in_use = self.in_use.max(workers);
        self.workers
            .resize_with(self.in_use.max(self.workers.len()), Worker::default);
        // Any worker may run any part, so the parts leave their workers for the batch.
        self.parts.extend(
            self.workers[..self.in_use]
                .iter_mut()
                .map(|worker| std::mem::take(&mut worker.part)),
        );
        let parts = self
            .parts
            .iter_mut()
            .chain([&mut self.arrivals])
            .map(|part| part.as_mut_slice());
        let merge = Mutex::new(Merge::new(parts, &mut self.heads, &mut self.last_share));
        let finished = Mutex::new(SmallVec::<[_; 32]>::new());
        let rules = &self.core.clock.rules;

        let job = |worker: &mut Worker<E, T>, _mailbox: Mailbox<'_, ()>| {
            #[cfg(feature = "tracing")]
            let _span = crate::engine::drive::window_span::<T>(_mailbox.worker(), moment);
            let stopwatch = Stopwatch::start(timed);
            let mut share = Share::new();
            loop {
                let Some(id) = merge.lock().next_share(size, &mut share) else {
                    break;
                };
                let mut cx = ExecutorContext {
                    worker,
                    moment,
                    share: id,
                    rules,
                };
                let mut results = Vec::with_capacity(size);
                // Much of a share was written on other cores.
                for events in &share {
                    prefetch_to_write(events.as_ptr(), size_of_val(*events).min(4096));
                }
                share
                    .drain(..)
                    .for_each(|events| cx.handle_all(events, handler, &mut results));
                finished.lock().push((id, results));
            }
            stopwatch.nanos().unwrap_or(0.0)
        };
        self.busy.clear();
        self.team.meet(
            &mut self.workers[..workers],
            &mut Mailboxes::new(0),
            job,
            |_, busy| self.busy.push(busy),
        );
        drop(merge);

        let mut finished = finished.into_inner();
        finished.sort_unstable_by_key(|&(id, _)| id);
        finished
            .iter_mut()
            .for_each(|(_, share)| results.append(share));
        for (worker, mut part) in self.workers.iter_mut().zip(self.parts.drain(..)) {
            part.clear();
            worker.part = part;
        }
        self.arrivals.clear();
        // What the first worker schedules inline from now on must sort after all of these shares.
        self.last_share = self.last_share.saturating_add(1);
        self.collect_effects();
        while self.in_use > 1 && self.workers[self.in_use - 1].agenda.len() == 0 {
            self.in_use -= 1;
        }
    }

    /// Moves the workers' requests to stop, and their failures, to the core.
    fn collect_effects(&mut self) {
        for worker in &mut self.workers[..self.in_use] {
            if worker.ends_run() {
                self.core.stop |= std::mem::take(&mut worker.stop);
                (self.core.failures).extend(std::mem::take(&mut worker.failures));
            }
        }
    }

    #[inline(never)]
    fn record_sample(&mut self, moment: Moment, plan: Plan, wall: f64) {
        let busy = if plan.workers == 1 {
            &[wall]
        } else {
            &self.busy[..]
        };
        let estimate = self.costs.estimate(moment, plan.events);
        estimate.record(plan.events, wall, busy, &mut self.core.stats);
    }

    #[inline(always)]
    pub(super) fn trim_if_due(&mut self) {
        if self.trim_clock.is_due(self.core.stats.windows) {
            self.trim();
        }
    }

    #[inline(never)]
    fn trim(&mut self) {
        self.arrivals.trim();
        self.workers.iter_mut().for_each(Worker::trim);
        // A failure ends the run, so there is no steady state to keep memory for.
        self.core.failures.shrink_to_fit();
    }
}

impl<E, T: Time> ExecutorContext<'_, E, T> {
    /// Handles `events` in order, adding to `results`.
    #[inline(never)]
    fn handle_all<R>(
        &mut self,
        events: &mut [Queued<E>],
        handler: &impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R,
        results: &mut Vec<R>,
    ) {
        for (_, event) in events.iter_mut().filter_map(|queued| queued.value.take()) {
            match catch(|| handler(event, self)) {
                Ok(result) => results.push(result),
                Err(fault) => self.record_failure(fault, None),
            }
        }
    }
}
