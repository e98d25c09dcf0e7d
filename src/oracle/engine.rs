//! Runs the models on the real `Simulation` and `Executor`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{
    ConcurrentKey, Context, Entity, EntityId, Error, EventKey, Executor, ExecutorContext, Failure,
    Outcome, Simulation, Stats, When, World, after, at,
};
use rand_core::Rng;

use super::api::{
    Calls, Clock, Counts, Date, Fault, Handler, Letter, Mode, Note, Owner, Pace, Reply, Runner,
};
use super::entity::{self, Event, Globe, NOBODY, Node};
use super::jobs::{self, Job, JobContext, JobOwner};
use super::model::Model;
use super::owner;
use super::setup::Trouble;

pub struct Stage<T> {
    pub globe: Globe<T, EventKey>,
    pub trouble: Trouble,
}

impl<T: Clock> World for Stage<T> {
    type Time = T;
    type Record = Note<T>;
}

pub type RealSimulation<T> = Simulation<Node<T, EventKey>, Stage<T>>;
type RealContext<'a, T> = Context<'a, Node<T, EventKey>, Stage<T>>;

impl<T: Clock> Entity<Stage<T>> for Node<T, EventKey> {
    type Event = Event<T, EventKey>;

    fn handle(&mut self, event: Self::Event, cx: &mut RealContext<'_, T>) {
        Context::world(cx).trouble.strike(event.tag);
        Node::handle(self, event, cx);
    }

    fn handle_serial(event: Self::Event, sim: &mut RealSimulation<T>) -> Result<(), Error<T>> {
        if owner::serial(sim, event) {
            let event = Node::new(0).event(NOBODY, 0);
            sim.send(NOBODY, event, after(T::ticks(1)))?;
        }
        Ok(())
    }

    fn undelivered(event: Self::Event, to: EntityId, time: T) -> Option<Note<T>> {
        entity::undelivered(&event, to, time)
    }
}

impl<T: Clock> From<Date<T>> for When<T> {
    fn from(date: Date<T>) -> Self {
        match date {
            Date::At(time, phase) => at(time).phase(phase),
            Date::After(delay, phase) => after(delay).phase(phase),
        }
    }
}

fn fault<T: Clock>(error: Error<T>) -> Box<Fault<T>> {
    Box::new(Fault {
        kind: error.kind().clone(),
        time: error.time(),
        entity: error.entity(),
        event: None,
    })
}

fn refusal<E, T: Clock>(failure: Failure<E, T>, tag: fn(E) -> u64) -> Fault<T> {
    let event = failure.event.map(tag);
    Fault {
        event,
        ..*fault(failure.error)
    }
}

fn counts(stats: &Stats) -> Counts {
    Counts {
        events: stats.events,
        late: stats.late,
        undelivered: stats.undelivered,
    }
}

/// A condition for `run_while` that lets this many windows run.
fn for_windows(mut windows: u64) -> impl FnMut() -> bool {
    move || {
        windows -= 1;
        windows > 0
    }
}

/// The calls that `Context` and `Simulation` spell alike.
macro_rules! forward_calls {
    () => {
        type Key = EventKey;

        fn now(&self) -> T {
            self.now()
        }

        fn world(&self) -> &Globe<T, EventKey> {
            &self.world().globe
        }

        fn draw(&mut self) -> u64 {
            self.rng().next_u64()
        }

        fn emit(&mut self, note: Note<T>) {
            self.emit(note);
        }

        fn stop(&mut self) {
            self.stop();
        }

        fn cancel(&mut self, key: EventKey) -> Option<Event<T, EventKey>> {
            self.cancel(key)
        }
    };
}

impl<T: Clock> Calls<T> for RealContext<'_, T> {
    forward_calls!();

    fn id(&self) -> EntityId {
        self.id()
    }

    fn send(
        &mut self,
        to: EntityId,
        event: Event<T, EventKey>,
        date: Date<T>,
        mode: Mode<T>,
    ) -> Reply<Option<EventKey>, T> {
        match mode {
            Mode::Plain if to == Context::id(self) && event.tag.is_multiple_of(2) => {
                self.schedule(event, date)
            }
            Mode::Plain => self.send(to, event, date),
            Mode::Keyed => return Ok(Some(self.send_keyed(to, event, date))),
            Mode::Periodic(period) => return Ok(Some(self.send_periodic(to, event, date, period))),
        }
        Ok(None)
    }

    fn reschedule(&mut self, key: EventKey, date: Date<T>) -> Reply<Option<EventKey>, T> {
        Ok(self.reschedule(key, date))
    }
}

impl<T: Clock> Handler<T> for RealContext<'_, T> {
    fn phase(&self) -> u8 {
        self.phase()
    }

    fn is_last_in_batch(&self) -> bool {
        self.is_last_in_batch()
    }

    fn spawn(&mut self, node: Node<T, EventKey>, event: Event<T, EventKey>, date: Date<T>) {
        self.spawn(node, event, date);
    }

    fn despawn(&mut self) {
        self.despawn();
    }

    fn despawn_at(&mut self, id: EntityId, date: Date<T>) {
        self.despawn_at(id, date);
    }
}

impl<T: Clock> Calls<T> for RealSimulation<T> {
    forward_calls!();

    fn id(&self) -> EntityId {
        EntityId::SERIAL
    }

    fn send(
        &mut self,
        to: EntityId,
        event: Event<T, EventKey>,
        date: Date<T>,
        mode: Mode<T>,
    ) -> Reply<Option<EventKey>, T> {
        let result = match mode {
            Mode::Plain => self.send(to, event, date).map(|()| None),
            Mode::Keyed => self.send_keyed(to, event, date).map(Some),
            Mode::Periodic(period) => self.send_periodic(to, event, date, period).map(Some),
        };
        result.map_err(|failure| Box::new(refusal(failure, |event| event.tag)))
    }

    fn reschedule(&mut self, key: EventKey, date: Date<T>) -> Reply<Option<EventKey>, T> {
        self.reschedule(key, date).map_err(fault)
    }
}

impl<T: Clock> Runner<Letter<T, EventKey>, T> for RealSimulation<T> {
    type Ticket = ConcurrentKey;

    fn enqueue(&mut self, letter: Letter<T, EventKey>, time: T) -> ConcurrentKey {
        self.queue().enqueue(letter, time)
    }

    fn withdraw(&mut self, ticket: ConcurrentKey) -> Option<Letter<T, EventKey>> {
        self.queue().cancel(ticket)
    }

    fn go(&mut self, pace: Pace<T>, _: &mut Vec<Note<T>>) -> Reply<Outcome, T> {
        let result = match pace {
            Pace::Run => self.run(),
            Pace::Step => self.step(),
            Pace::Until(end) => self.run_until(end),
            Pace::While(end, windows) => self.run_while(end, for_windows(windows)),
        };
        result.map_err(fault)
    }

    fn failures(&mut self) -> Vec<Fault<T>> {
        let failures = self.drain_failures();
        failures
            .map(|failure| refusal(failure, |event| event.tag))
            .collect()
    }

    fn clock(&self) -> T {
        self.now()
    }

    fn next_time(&mut self) -> Option<T> {
        self.next_time()
    }

    fn pending(&self) -> usize {
        self.pending()
    }

    fn counts(&self) -> Counts {
        counts(self.stats())
    }
}

impl<T: Clock> Owner<T> for RealSimulation<T> {
    fn world_mut(&mut self) -> &mut Globe<T, EventKey> {
        &mut self.world_mut().globe
    }

    fn spawn(&mut self, node: Node<T, EventKey>) -> EntityId {
        self.spawn(node)
    }

    fn despawn(&mut self, id: EntityId) -> Option<Node<T, EventKey>> {
        self.despawn(id)
    }

    fn node(&mut self, id: EntityId) -> Option<&mut Node<T, EventKey>> {
        self.entity_mut(id)
    }

    fn states(&self) -> Vec<(EntityId, u64)> {
        let states: Vec<_> = self
            .entities()
            .map(|(id, node)| (id, node.dice.0))
            .collect();
        assert_eq!(states.len(), self.entity_count());
        states
    }

    fn records(&mut self, notes: &mut Vec<Note<T>>) {
        notes.extend(self.drain_records());
    }
}

pub struct RealExecutor<T: Clock> {
    pub executor: Executor<Job, T>,
    pub model: Model,
    pub trouble: Trouble,
    pub total: AtomicU64,
}

impl<T: Clock> JobContext<T> for ExecutorContext<'_, Job, T> {
    fn now(&self) -> (T, u8) {
        (self.now(), self.phase())
    }

    fn schedule(&mut self, job: Job, date: Date<T>) {
        self.schedule(job, date);
    }

    fn stop(&mut self) {
        self.stop();
    }
}

impl<T: Clock> Runner<Job, T> for RealExecutor<T> {
    type Ticket = ConcurrentKey;

    fn enqueue(&mut self, job: Job, time: T) -> ConcurrentKey {
        self.executor.queue().enqueue(job, time)
    }

    fn withdraw(&mut self, ticket: ConcurrentKey) -> Option<Job> {
        self.executor.queue().cancel(ticket)
    }

    fn go(&mut self, pace: Pace<T>, notes: &mut Vec<Note<T>>) -> Reply<Outcome, T> {
        let with_result = |job: Job, cx: &mut ExecutorContext<'_, Job, T>| {
            self.trouble.strike(*job.tag);
            let result = jobs::handle(self.model, job, cx);
            self.total.fetch_add(result, Relaxed);
            Note::Result(result)
        };
        let handler = |job, cx: &mut ExecutorContext<'_, Job, T>| drop(with_result(job, cx));
        let result = match pace {
            Pace::Run => self.executor.run(handler),
            Pace::Step => self.executor.step_into(notes, with_result),
            Pace::Until(end) => self.executor.run_until(end, handler),
            Pace::While(end, windows) => {
                self.executor.run_while(end, for_windows(windows), handler)
            }
        };
        result.map_err(fault)
    }

    fn failures(&mut self) -> Vec<Fault<T>> {
        let failures = self.executor.drain_failures();
        failures
            .map(|failure| refusal(failure, |job| *job.tag))
            .collect()
    }

    fn clock(&self) -> T {
        self.executor.now()
    }

    fn next_time(&mut self) -> Option<T> {
        self.executor.next_time()
    }

    fn pending(&self) -> usize {
        self.executor.pending()
    }

    fn counts(&self) -> Counts {
        counts(self.executor.stats())
    }
}

impl<T: Clock> JobOwner<T> for RealExecutor<T> {
    fn schedule(&mut self, job: Job, date: Date<T>) -> Reply<(), T> {
        let result = self.executor.schedule(job, date);
        result.map_err(|failure| Box::new(refusal(failure, |job| *job.tag)))
    }

    fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }
}
