//! What can be paced.

use std::fmt;
use std::sync::Arc;

use crate::engine::drive::Outcome;
use crate::engine::error::Error;
use crate::engine::id::EntityId;
use crate::executor::{Executor, ExecutorContext};
use crate::queue::concurrent::ConcurrentEventQueue;
use crate::simulation::{Entity, Simulation, Snapshot, World};
use crate::time::Time;

/// What a [`Pacer`](super::Pacer) or a [`Replay`](super::Replay) runs: a [`Simulation`], an
/// [`Executor`] [with its handler](WithHandler), or a type of yours that holds one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be paced or replayed",
    note = "pass a `Simulation`, or for an `Executor`, `WithHandler::new(executor, handler)`"
)]
pub trait Model {
    /// Its type of time.
    type Time: Time;

    /// What arrives from outside: an event, with its entity in a `Simulation`.
    type Input: Send + 'static;

    /// As [`Simulation::queue`]. It must be the same queue each time.
    fn queue(&self) -> &Arc<ConcurrentEventQueue<Self::Input, Self::Time>>;

    /// As [`Simulation::now`].
    fn now(&self) -> Self::Time;

    /// As [`Simulation::next_time`].
    fn next_time(&mut self) -> Option<Self::Time>;

    /// As [`Simulation::run_while`].
    ///
    /// # Errors
    ///
    /// The first failure in event order.
    fn run_while(
        &mut self,
        time: Self::Time,
        go_on: impl FnMut() -> bool,
    ) -> Result<Outcome, Error<Self::Time>>;
}

impl<M: Entity<W, Event: 'static>, W: World> Model for Simulation<M, W> {
    type Time = W::Time;
    type Input = (EntityId, M::Event);

    fn queue(&self) -> &Arc<ConcurrentEventQueue<Self::Input, W::Time>> {
        self.queue()
    }

    fn now(&self) -> W::Time {
        self.now()
    }

    fn next_time(&mut self) -> Option<W::Time> {
        self.next_time()
    }

    fn run_while(
        &mut self,
        time: W::Time,
        go_on: impl FnMut() -> bool,
    ) -> Result<Outcome, Error<W::Time>> {
        self.run_while(time, go_on)
    }
}

/// A [`Model`] that a pacer can [roll back](super::Pacer::roll_back): a [`Simulation`] whose
/// entities, events, world and records are `Clone`, or a type of yours that holds one.
pub trait Rollback: Model {
    /// Its whole state, apart from its [`queue`](Model::queue).
    type Snapshot;

    /// Copies the state.
    fn snapshot(&self) -> Self::Snapshot;

    /// Puts the state back, its time included.
    fn restore(&mut self, snapshot: &Self::Snapshot);
}

impl<M, W> Rollback for Simulation<M, W>
where
    M: Entity<W, Event: Clone + 'static> + Clone,
    W: World<Record: Clone> + Clone,
{
    type Snapshot = Snapshot<M, W>;

    fn snapshot(&self) -> Snapshot<M, W> {
        self.snapshot()
    }

    fn restore(&mut self, snapshot: &Snapshot<M, W>) {
        self.restore(snapshot);
    }
}

/// An [`Executor`] together with its handler, which makes it a [`Model`].
pub struct WithHandler<E, T: Time, F> {
    /// The executor.
    pub executor: Executor<E, T>,
    handler: F,
}

impl<E, T: Time, F: Fn(E, &mut ExecutorContext<'_, E, T>) + Sync> WithHandler<E, T, F> {
    /// Has `handler` handle all of `executor`'s events.
    pub fn new(executor: Executor<E, T>, handler: F) -> Self {
        Self { executor, handler }
    }
}

impl<E, T, F> Model for WithHandler<E, T, F>
where
    E: Send + 'static,
    T: Time,
    F: Fn(E, &mut ExecutorContext<'_, E, T>) + Sync,
{
    type Time = T;
    type Input = E;

    fn queue(&self) -> &Arc<ConcurrentEventQueue<E, T>> {
        self.executor.queue()
    }

    fn now(&self) -> T {
        self.executor.now()
    }

    fn next_time(&mut self) -> Option<T> {
        self.executor.next_time()
    }

    fn run_while(&mut self, time: T, go_on: impl FnMut() -> bool) -> Result<Outcome, Error<T>> {
        self.executor.run_while(time, go_on, &self.handler)
    }
}

impl<E: Send, T: Time, F> fmt::Debug for WithHandler<E, T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WithHandler").field(&self.executor).finish()
    }
}

/// Hands a tick's inputs to the model. Live runs and replays both come this way.
pub(super) fn admit<M: Model>(model: &M, inputs: impl Iterator<Item = (M::Time, M::Input)>) {
    let mut inputs = inputs.peekable();
    if inputs.peek().is_some() {
        model.queue().producer().extend(inputs);
    }
}
