//! Processes as an entity of a simulation.

mod alone;

use std::{fmt, mem};

use rand_core::Rng;

use super::env::{Effect, Env, Mail};
use super::error::{ProcessError, ProcessErrorKind, Waiting};
use super::lifecycle::Process;
use super::runtime::{Runtime, Scope, with_current};
use super::store::Store;
use super::time::{Clock, ProcessTime};
use super::{executor, stream, waiting};
use crate::{Context, Entity, EntityId, Error, EventKey, FloatTime, Simulation, Time, Timed};
use crate::{World, after};
pub use alone::run;

/// An event of a [`Processes`] entity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Event<M = ()> {
    /// Runs the processes that are due. After the first, which starts it, the entity sends itself these.
    Wake,
    /// Goes into the entity's [inbox](Env::inbox), after the sleeps that end at its time.
    Message(M),
}

/// An entity that holds processes, and what they share. `M` and `W` are as for [`Env`].
///
/// Such entities run in parallel as any do, and their processes exchange messages. Their random streams
/// follow from the simulation's seed and their ids.
///
/// ```
/// use cotick::process::{Env, Processes};
/// use cotick::{EntityId, Simulation, Timed};
///
/// async fn player(env: Env<u32, Timed<u64, u64>>, other: EntityId) {
///     env.send(other, 0, 10);
///     while let hits @ ..3 = env.inbox().get().await {
///         env.send(other, hits + 1, 10);
///     }
///     env.emit(env.now());
/// }
///
/// let mut game = Simulation::<Processes<_, _>, _>::default().lookahead(10);
/// for other in [1, 0].map(EntityId::new) {
///     Processes::new(move |env| player(env, other)).start(&mut game)?;
/// }
/// game.run()?;
/// assert!(game.drain_records().eq([40, 40]));
/// # Ok::<(), cotick::Error>(())
/// ```
///
/// A future can be neither cloned nor saved. So snapshots, checkpoints and speculation do not compile
/// for a model with processes:
///
/// ```compile_fail
/// # use cotick::{Simulation, Timed, process::Processes};
/// Simulation::<Processes<(), Timed<u64>>, Timed<u64>>::default().snapshot();
/// ```
pub struct Processes<M = (), W: World = Timed<FloatTime>> {
    /// Only a `Scope` ever takes it.
    runtime: Option<Box<Runtime>>,
    env: Env<M, W>,
    inbox: Store<M>,
    /// The one event that is scheduled for all the sleeps: that of the first to end.
    alarm_time: Option<W::Time>,
    alarm_key: Option<EventKey>,
}

impl<M: Send + 'static, W: World<Time: ProcessTime> + 'static> Processes<M, W> {
    /// An entity with one process, `main`, which begins at the entity's first event and spawns the
    /// others. They go on after it has ended.
    pub fn new<F>(main: impl FnOnce(Env<M, W>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = ()> + Send,
    {
        Self::with_main(main, drop).0
    }

    /// `keep` gets the main process, and runs while its handle works.
    fn with_main<F, K>(
        main: impl FnOnce(Env<M, W>) -> F + Send + 'static,
        keep: impl FnOnce(Process<F::Output>) -> K,
    ) -> (Self, K)
    where
        F: Future<Output: Send + 'static> + Send,
    {
        let mut runtime = Some(Runtime::new());
        let scope = Scope::new(&mut runtime);
        let env = Env::new(with_current(|runtime| runtime.id));
        let (inbox, effects) = (env.store().named("inbox"), Vec::new());
        with_current(|runtime| runtime.mail = Box::new(Mail::<M, W> { inbox, effects }));
        let kept = keep(env.spawn(async move { main(env).await }).named("main"));
        drop(scope);
        let processes = Self {
            runtime,
            env,
            inbox,
            alarm_time: None,
            alarm_key: None,
        };
        (processes, kept)
    }

    #[cold]
    fn begin(&mut self, entity: Option<EntityId>, seed: u64, time: W::Time) {
        let runtime = self.runtime();
        runtime.entity = entity;
        stream::seed(runtime, seed);
        executor::set_time(&mut runtime.scheduler, time);
        let _scope = Scope::new(&mut self.runtime);
        self.env.reset_statistics();
    }

    /// Adds it to a simulation, and sends it the [`Event::Wake`] that starts it now.
    ///
    /// # Errors
    ///
    /// If the simulation refuses an event for now.
    pub fn start<E>(self, simulation: &mut Simulation<E, W>) -> Result<EntityId, Error<W::Time>>
    where
        E: Entity<W, Event: From<Event<M>>> + From<Self>,
    {
        let id = simulation.spawn(self.into());
        simulation.send(id, Event::Wake.into(), after(W::Time::ZERO.since_zero()))?;
        Ok(id)
    }

    /// Handles an event. A model with several kinds of entity calls this from its own `handle`.
    pub fn handle<E>(&mut self, event: Event<M>, cx: &mut Context<'_, E, W>)
    where
        E: Entity<W, Event: From<Event<M>>>,
    {
        if self.runtime().entity.is_none() {
            self.begin(Some(cx.id()), cx.rng().next_u64(), cx.now());
        }
        executor::set_time(&mut self.runtime().scheduler, cx.now());

        let scope = Scope::new(&mut self.runtime);
        executor::run_present::<W::Time>();
        if let Event::Message(message) = event {
            let deliver = || drop(self.inbox.try_put(message));
            if let Err(panic) = executor::catch(deliver) {
                executor::fail(panic);
            }
            executor::run_present::<W::Time>();
        }
        drop(scope);

        if mem::take(&mut self.runtime().needs_attention) {
            self.pass_on(cx);
        }
        self.set_alarm(cx);
    }

    fn pass_on<E: Entity<W, Event: From<Event<M>>>>(&mut self, cx: &mut Context<'_, E, W>) {
        let runtime = self.runtime();
        for effect in Mail::<M, W>::of(runtime).effects.drain(..) {
            match effect {
                Effect::Send(to, message, delay) => {
                    cx.send(to, Event::Message(message).into(), after(delay));
                }
                Effect::Emit(record) => cx.emit(record),
                Effect::Stop => cx.stop(),
            }
        }
        for failure in runtime.failures.drain(..) {
            cx.fail(failure.typed::<W::Time>());
        }
    }

    #[inline]
    fn set_alarm<E: Entity<W, Event: From<Event<M>>>>(&mut self, cx: &mut Context<'_, E, W>) {
        let runtime = self.runtime();
        let (next, reads_inbox) = (next_time(runtime), runtime.reads_inbox);
        if self.alarm_time == next {
            return;
        }
        // One that is due now has run, or will find nothing to do.
        if let Some(key) = self.alarm_key.take()
            && self.alarm_time > Some(cx.now())
        {
            cx.cancel(key);
        }
        self.alarm_time = next;
        match next {
            // Only a message can make a process end a sleep early, and a key costs time.
            Some(time) if reads_inbox => {
                self.alarm_key = Some(cx.schedule_keyed(Event::Wake.into(), time))
            }
            Some(time) => cx.schedule(Event::Wake.into(), time),
            None => {}
        }
    }

    /// Who waits for what, in the order that the processes were spawned. After a run that ended with no
    /// event pending, these are the processes that are stuck.
    pub fn waiting(&self) -> Vec<Waiting> {
        (self.runtime.as_deref()).map_or_else(Vec::new, waiting::list::<W::Time>)
    }

    /// Lets the owner or a serial event use this entity's handles, as to read statistics during a pause.
    /// `now` must be the simulation's time.
    ///
    /// Whatever `access` spawns, wakes or sends waits for the entity's next event, so send it an
    /// [`Event::Wake`] then.
    ///
    /// # Errors
    ///
    /// If `access` makes a bad call or panics, or the entity has had no event yet.
    pub fn enter<R>(
        &mut self,
        now: W::Time,
        access: impl FnOnce(Env<M, W>) -> R,
    ) -> Result<R, ProcessError<W::Time>> {
        let runtime = self.runtime();
        let outcome = if runtime.entity.is_some() {
            executor::set_time(&mut runtime.scheduler, now);
            let _scope = Scope::new(&mut self.runtime);
            executor::catch(|| access(self.env)).map_err(executor::failure)
        } else {
            Err(ProcessErrorKind::NoSimulation)
        };
        outcome.map_err(|kind| ProcessError {
            kind,
            process: None,
            time: now,
        })
    }

    #[inline]
    fn runtime(&mut self) -> &mut Runtime {
        self.runtime.as_mut().expect("no scope has it")
    }
}

#[inline]
fn next_time<T: Time>(runtime: &Runtime) -> Option<T> {
    runtime.scheduler.timers.next_time().map(T::from_ordinal)
}

impl<M: Send + 'static, W: World<Time: ProcessTime> + 'static> Entity<W> for Processes<M, W> {
    type Event = Event<M>;

    #[inline]
    fn handle(&mut self, event: Event<M>, cx: &mut Context<'_, Self, W>) {
        Self::handle(self, event, cx);
    }
}

impl<M, W: World> Drop for Processes<M, W> {
    fn drop(&mut self) {
        let _scope = Scope::new(&mut self.runtime);
        executor::shut_down();
    }
}

impl<M, W: World> fmt::Debug for Processes<M, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Processes").finish_non_exhaustive()
    }
}
