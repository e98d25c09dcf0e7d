//! A batch of an executor: gather it, then run it inline or deal it out.

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::context::Worker;
use super::deal::{Dealer, OUTSIDE, Share};
use crate::engine::mailbox::{Mailbox, Mailboxes};
use crate::engine::{Backend, Core, Moment, Stopwatch, Window};
use crate::prefetch::prefetch_to_write;
use crate::queue::calendar::Entry;
use crate::{Executor, ExecutorContext, Time};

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
    fn admit(&mut self, due: Moment, event: E) {
        self.executor.arrivals.push(Entry {
            time: due.ordinal(),
            value: Some((OUTSIDE, event)),
        });
    }

    #[inline(always)]
    fn run(&mut self, Window { first: moment, .. }: Window, onward: Option<Moment>) {
        let Self {
            executor,
            handler,
            results,
        } = self;
        let events = executor.gather(moment);
        let stopwatch = executor.sampler.start(events as u64);
        let workers = executor.workers_for(events, stopwatch.is_on());
        executor.was_wide = workers > 1 && events >= WIDE;
        if workers == 1 && executor.in_use == 1 {
            executor.run_alone(moment, handler, results);
        } else {
            executor.run_dealt(moment, events, workers, stopwatch.is_on(), handler, results);
        }
        executor.core.open = moment.next_round();
        executor.core.stats.count_window(events as u64, 1, workers);
        match stopwatch.nanos() {
            Some(wall) => executor.record_sample(wall, events, workers),
            None => executor.sampler.skip(events as u64),
        }
        if let (1, Some(last)) = (events, onward) {
            executor.run_lone_events(last, handler, results);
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
        if self.was_wide && workers.len() > 1 {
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
    fn run_alone<R>(
        &mut self,
        moment: Moment,
        handler: &impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R,
        results: &mut Vec<R>,
    ) {
        #[cfg(feature = "tracing")]
        let _span = crate::engine::window_span::<T>(0, moment);
        let worker = &mut self.workers[0];
        let mut part = std::mem::take(&mut worker.part);
        let mut cx = ExecutorContext {
            worker,
            moment,
            turn: self.turn,
            round_limit: self.core.round_limit,
        };
        for tickets in [&mut self.arrivals, &mut part] {
            if !tickets.is_empty() {
                cx.handle(tickets, handler, results);
                tickets.clear();
            }
        }
        worker.part = part;
        if worker.stop || !worker.failures.is_empty() {
            self.collect_effects();
        }
    }

    /// The short way through batches of one event at a new time, for as long as those come next.
    #[inline(never)]
    fn run_lone_events<R>(
        &mut self,
        last: Moment,
        handler: &impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R,
        results: &mut Vec<R>,
    ) {
        let Self {
            core,
            workers,
            sampler,
            ..
        } = self;
        if self.in_use > 1 || core.stop || !core.failures.is_empty() {
            return;
        }
        let moment = core.open.previous();
        #[cfg(feature = "tracing")]
        let _span = crate::engine::window_span::<T>(0, moment);
        let mut cx = ExecutorContext {
            worker: &mut workers[0],
            moment,
            turn: self.turn,
            round_limit: core.round_limit,
        };
        let inbox = core.inbox.get();
        while !(sampler.is_due(1) || cx.worker.stop)
            && cx.worker.failures.is_empty()
            && inbox.is_none_or(|inbox| inbox.looks_empty())
        {
            let (now, fence) = (
                cx.moment.ordinal(),
                cx.worker.agenda.next_phased().min(last).ordinal(),
            );
            let calendar = cx.worker.agenda.phase_mut(0);
            calendar.first();
            let Some(ticket) =
                calendar.pop_lone_if(|ticket| now < ticket.time && ticket.time < fence)
            else {
                break;
            };
            cx.moment = Moment::new(ticket.time, 0);
            cx.handle(&mut [ticket], handler, results);
            core.stats.count_window(1, 1, 1);
            sampler.skip(1);
        }
        core.open = cx.moment.next_round();
        self.collect_effects();
    }

    #[inline(never)]
    fn run_dealt<R: Send>(
        &mut self,
        moment: Moment,
        events: usize,
        workers: usize,
        timed: bool,
        handler: &(impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R + Sync),
        results: &mut Vec<R>,
    ) {
        let size = self.share_size(events, workers);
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
            .map(Vec::as_mut_slice);
        let dealer = Mutex::new(Dealer::new(parts, &mut self.heads, &mut self.turn));
        let finished = Mutex::new(SmallVec::<[_; 32]>::new());
        let round_limit = self.core.round_limit;

        let job = |worker: &mut Worker<E, T>, _mailbox: Mailbox<'_, ()>| {
            #[cfg(feature = "tracing")]
            let _span = crate::engine::window_span::<T>(_mailbox.worker(), moment);
            let stopwatch = Stopwatch::start(timed);
            let mut share = Share::new();
            loop {
                let Some(turn) = dealer.lock().deal(size, &mut share) else {
                    break;
                };
                let mut cx = ExecutorContext {
                    worker,
                    moment,
                    turn,
                    round_limit,
                };
                let mut results = Vec::with_capacity(size);
                // Much of a share was written on other cores.
                for tickets in &share {
                    prefetch_to_write(tickets.as_ptr(), size_of_val(*tickets).min(4096));
                }
                share
                    .drain(..)
                    .for_each(|tickets| cx.handle(tickets, handler, &mut results));
                finished.lock().push((turn, results));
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
        drop(dealer);

        let mut finished = finished.into_inner();
        finished.sort_unstable_by_key(|&(turn, _)| turn);
        finished
            .iter_mut()
            .for_each(|(_, share)| results.append(share));
        for (worker, mut part) in self.workers.iter_mut().zip(self.parts.drain(..)) {
            part.clear();
            worker.part = part;
        }
        self.arrivals.clear();
        // What the first worker schedules inline from now on needs a turn that no other worker has.
        self.turn = self.turn.saturating_add(1);
        self.collect_effects();
        while self.in_use > 1 && self.workers[self.in_use - 1].agenda.len() == 0 {
            self.in_use -= 1;
        }
    }

    fn collect_effects(&mut self) {
        for worker in &mut self.workers[..self.in_use] {
            if worker.stop || !worker.failures.is_empty() {
                self.core.stop |= std::mem::take(&mut worker.stop);
                self.core.failures.append(&mut worker.failures);
            }
        }
    }
}
