//! Who holds a resource's units, and who is next.

use crate::process::error::ProcessErrorKind;
use crate::process::lifecycle::ProcessId;
use crate::process::objects::Object;
use crate::process::queue::{Arrivals, Position, Priority, Queue};
use crate::process::request::{Claim, Server};
use crate::process::runtime::{RuntimeId, raise};
use crate::process::scheduler::Scheduler;
use crate::process::task::{WaitId, Watchers};
use crate::process::usage::Usage;

/// What a request asks for.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub(super) units: u32,
    pub(super) priority: Priority,
    pub(super) preempts: bool,
}

struct Waiter {
    wait: WaitId,
    units: u32,
    preempts: bool,
}

pub(super) struct Holder {
    units: u32,
    pub(super) preemption_watchers: Option<Box<Watchers>>,
}

pub(super) struct Preemption {
    pub(super) by: ProcessId,
    pub(super) time: f64,
    pub(super) is_noticed: bool,
}

/// A request keeps one position as it goes from `waiters` to `holders`, and perhaps to `preempted`.
pub(super) struct State {
    runtime: RuntimeId,
    pub(super) capacity: u32,
    largest_capacity: u32,
    /// Held or reserved. It is above the capacity while a reduction waits for releases.
    pub(super) in_use: u32,
    /// Until then, a full resource need not look at its queue.
    has_had_preemptor: bool,
    arrivals: Arrivals,
    waiters: Queue<Waiter>,
    pub(super) holders: Queue<Holder>,
    pub(super) preempted: Queue<Preemption>,
    usage: Usage,
}

impl State {
    pub(super) fn new(runtime: RuntimeId, now: f64, capacity: u32) -> Self {
        Self {
            runtime,
            capacity,
            largest_capacity: capacity,
            in_use: 0,
            has_had_preemptor: false,
            arrivals: Arrivals::default(),
            waiters: Queue::default(),
            holders: Queue::default(),
            preempted: Queue::default(),
            usage: Usage::new(now, capacity.into()),
        }
    }

    #[inline(always)]
    pub(super) fn waiting(&self) -> usize {
        self.waiters.len()
    }

    pub(super) fn set_capacity(&mut self, scheduler: &mut Scheduler, capacity: u32) {
        self.capacity = capacity;
        self.largest_capacity = self.largest_capacity.max(capacity);
        self.usage
            .capacity
            .set(scheduler.now.float, capacity.into());
        self.dispatch(scheduler);
    }

    /// Takes back a holder's units. It returns `false` if they have been preempted.
    #[inline(always)]
    pub(super) fn release(&mut self, position: Position) -> bool {
        let holder = self.holders.remove(position);
        holder.map(|holder| self.in_use -= holder.units).is_some()
    }

    /// Removes the record of a preemption, and says whether its loser went on in ignorance of it.
    #[cold]
    pub(super) fn forget_preemption(&mut self, position: Position, now: f64) -> bool {
        (self.preempted.remove(position)).is_some_and(|lost| !lost.is_noticed && lost.time < now)
    }

    /// How many units would have to be freed for this many to fit.
    #[inline(always)]
    fn shortfall(&self, units: u32) -> u64 {
        (u64::from(self.in_use) + u64::from(units)).saturating_sub(self.capacity.into())
    }

    #[inline(always)]
    fn hold(&mut self, position: Position, units: u32) {
        self.in_use += units;
        let holder = Holder {
            units,
            preemption_watchers: None,
        };
        self.holders.push(position, holder);
    }

    /// Frees `shortfall` units from holders of a worse priority, the last in order first, or frees none.
    #[cold]
    fn preempt(
        &mut self,
        shortfall: u64,
        priority: Priority,
        wait: WaitId,
        scheduler: &mut Scheduler,
    ) -> bool {
        let (mut victims, mut freed) = (Vec::new(), 0);
        for (position, holder) in self.holders.iter().rev() {
            if freed >= shortfall || position.priority <= priority {
                break;
            }
            victims.push((position, u64::from(holder.units)));
            freed += u64::from(holder.units);
        }
        let Some(mut surplus) = freed.checked_sub(shortfall) else {
            return false;
        };
        let by = ProcessId::of(self.runtime, scheduler, scheduler.waits[wait].task);
        for (position, units) in victims.into_iter().rev() {
            // A large holder may have freed enough to spare a small one.
            if units <= surplus {
                surplus -= units;
                continue;
            }
            let holder = self.holders.remove(position).expect("it was just seen");
            self.in_use -= holder.units;
            scheduler.wake_all_urgently(*holder.preemption_watchers.unwrap_or_default());
            let preemption = Preemption {
                by,
                time: scheduler.now.float,
                is_noticed: false,
            };
            self.preempted.insert(position, preemption);
        }
        true
    }
}

impl Object for State {
    fn kind(&self) -> &'static str {
        "resource"
    }

    fn is_in_use(&self, _: &Scheduler) -> bool {
        !(self.waiters.is_empty() && self.holders.is_empty() && self.preempted.is_empty())
    }

    fn dispatch(&mut self, scheduler: &mut Scheduler) {
        self.measure(scheduler);
        while (self.in_use < self.capacity || self.has_had_preemptor)
            && let Some((position, waiter)) = self.waiters.first()
        {
            let Waiter {
                wait,
                units,
                preempts,
            } = *waiter;
            let shortfall = self.shortfall(units);
            if shortfall > 0
                && !(preempts && self.preempt(shortfall, position.priority, wait, scheduler))
            {
                break;
            }
            self.waiters.pop_first();
            self.hold(position, units);
            scheduler.wake(wait);
        }
    }

    fn reset_statistics(&mut self, now: f64) {
        self.usage.reset(now);
    }
}

impl Server for State {
    #[inline(always)]
    fn usage(&mut self) -> &mut Usage {
        &mut self.usage
    }

    #[inline(always)]
    fn load(&self) -> (f64, usize) {
        (self.in_use.into(), self.waiters.len())
    }
}

impl Claim for Demand {
    type Server = State;
    type Output = Position;

    #[inline(always)]
    fn attempt(&mut self, state: &mut State, _: &mut Scheduler) -> Option<Position> {
        // One unit may always be waited for, since a resource can start closed.
        if self.units > state.largest_capacity.max(1) {
            raise(ProcessErrorKind::BeyondCapacity {
                requested: self.units.into(),
                capacity: state.largest_capacity.into(),
            });
        }
        (state.waiters.is_empty() && state.shortfall(self.units) == 0).then(|| {
            let position = state.arrivals.next(self.priority);
            state.hold(position, self.units);
            position
        })
    }

    #[inline(always)]
    fn enqueue(&mut self, state: &mut State, scheduler: &mut Scheduler, wait: WaitId) -> Position {
        let position = state.arrivals.next(self.priority);
        let waiter = Waiter {
            wait,
            units: self.units,
            preempts: self.preempts,
        };
        state.waiters.push(position, waiter);
        state.has_had_preemptor |= self.preempts;
        if self.preempts || state.in_use < state.capacity {
            state.dispatch(scheduler);
        }
        position
    }

    #[inline(always)]
    fn commit(&mut self, _: &mut State, _: &mut Scheduler, position: Position) -> Position {
        position
    }

    fn withdraw(&mut self, state: &mut State, scheduler: &mut Scheduler, position: Position) {
        if state.waiters.remove(position).is_none() && !state.release(position) {
            state.preempted.remove(position);
        }
        state.dispatch(scheduler);
    }
}
