//! What a process can do.

mod mail;
mod objects;

use std::fmt;
use std::marker::PhantomData;

use super::combinators::{Either, race};
use super::error::{ProcessErrorKind, Waiting};
use super::interrupt::{self, Interrupt};
use super::lifecycle::{Process, ProcessId};
use super::runtime::{RuntimeId, raise, running};
use super::scheduler::Target;
use super::sleep::Sleep;
use super::stream::Stream;
use super::time::{Clock, ProcessTime};
use super::{wait, waiting};
use crate::{FloatTime, Time, Timed, World};
pub(super) use mail::{Effect, Mail};

type Delay<W> = <<W as World>::Time as Time>::Delay;

/// A process's view of its entity: the clock, other processes, and new resources. It is `Copy`.
///
/// `M` is the type of the messages between entities, and `W` the simulation's [`World`], which names the
/// types of time and record. By default, times and delays are `f64`. With `Env<(), Timed<u64>>` they
/// are integers, and with `Env<(), Timed<Nanos>>` they are `Duration`s.
pub struct Env<M = (), W = Timed<FloatTime>> {
    runtime: RuntimeId,
    types: PhantomData<fn(M, W)>,
}

impl<M, W> Env<M, W> {
    pub(super) fn new(runtime: RuntimeId) -> Self {
        let types = PhantomData;
        Self { runtime, types }
    }
}

/// Time.
impl<M, W: World<Time: ProcessTime>> Env<M, W> {
    #[inline]
    fn time(self) -> W::Time {
        from_ordinal(self.runtime.read(|runtime| runtime.scheduler.now.ordinal))
    }

    /// The time that is `delay` from now.
    #[inline(never)]
    fn after(self, delay: Delay<W>) -> W::Time {
        if W::Time::is_negative(delay) {
            raise(ProcessErrorKind::NegativeDelay);
        }
        add(self.time(), delay)
    }

    /// The time, as the delay since time zero.
    #[inline]
    pub fn now(self) -> Delay<W> {
        W::Time::read(self.runtime.read(|runtime| runtime.scheduler.now))
    }

    /// Waits for `delay`. With zero it lets the others that are due run first, and with infinity it
    /// never ends.
    #[inline(always)]
    #[doc(alias = "timeout", alias = "hold")]
    pub fn sleep(self, delay: Delay<W>) -> Sleep {
        let now = self.runtime.read(|runtime| runtime.scheduler.now);
        let end = W::Time::later(now, delay).or_else(|| finite(self.after(delay)));
        Sleep::new(self.runtime, end)
    }

    /// Waits until `time`, which must not have passed.
    pub fn sleep_until(self, time: Delay<W>) -> Sleep {
        let end = add(W::Time::ZERO, time);
        if end < self.time() {
            raise(ProcessErrorKind::NegativeDelay);
        }
        Sleep::new(self.runtime, finite(end))
    }

    /// Runs `future` for at most `delay` from now. If it has not ended by then it is dropped, and a request
    /// takes nothing.
    #[doc(alias = "timeout", alias = "renege")]
    pub fn within<F: Future>(
        self,
        delay: Delay<W>,
        future: F,
    ) -> impl Future<Output = Option<F::Output>> {
        race(future, self.sleep(delay), |outcome| match outcome {
            Either::Left(output) => Some(output),
            Either::Right(()) => None,
        })
    }

    /// Waits until no process of this entity is ready or asleep: all have ended, or wait for something
    /// that only this process or a message could bring about.
    pub async fn idle(self) {
        let enlist = |wait| {
            self.runtime
                .with(|runtime| runtime.scheduler.watch_idle(wait))
        };
        wait::watch(self.runtime, Target::Idle, enlist).await;
    }

    /// Who waits for what, in the order that the processes were spawned.
    pub fn waiting(self) -> Vec<Waiting> {
        (self.runtime).with(|runtime| waiting::list::<W::Time>(runtime))
    }
}

#[inline]
fn from_ordinal<T: Time>(ordinal: u64) -> T {
    T::from_ordinal(ordinal)
}

#[inline]
fn add<T: Time>(time: T, delay: T::Delay) -> T {
    (time.try_add(delay)).unwrap_or_else(|error| raise(ProcessErrorKind::Time(error)))
}

#[inline]
fn finite<T: ProcessTime>(time: T) -> Option<u64> {
    (time.as_f64() < f64::INFINITY).then(|| time.ordinal())
}

/// Processes and random numbers.
impl<M, W> Env<M, W> {
    /// Starts a process, which first runs when the caller next waits.
    #[inline]
    #[doc(alias = "process")]
    pub fn spawn<F>(self, future: F) -> Process<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        // A debug build would copy a large future onto the stack at each call on its way to a spare body.
        if const { size_of::<F>() > 4096 } {
            let body = Box::pin(Some(future));
            return self.runtime.with(|runtime| Process::spawn(runtime, body));
        }
        self.runtime.with(
            #[inline(always)]
            |runtime| {
                let mut body = runtime.scheduler.spare_bodies.take();
                body.set(Some(future));
                Process::spawn(runtime, body)
            },
        )
    }

    /// The process that calls this.
    #[doc(alias = "active_process")]
    pub fn current(self) -> ProcessId {
        self.runtime.with(|runtime| {
            ProcessId::of(runtime.id, &runtime.scheduler, running(&runtime.scheduler))
        })
    }

    /// Runs `future` until it ends or this process is [interrupted](ProcessId::interrupt).
    ///
    /// Only such a wait is ever broken off. An interrupt that comes at another moment is kept for the
    /// next one. Where they are nested, the innermost gets it.
    ///
    /// # Errors
    ///
    /// The interrupt. Then `future` has been dropped, and a request has taken nothing.
    pub fn interruptible<F: Future>(
        self,
        future: F,
    ) -> impl Future<Output = Result<F::Output, Interrupt>> {
        interrupt::interruptible(self.runtime, future)
    }

    /// Sets how many rounds of wake-ups one time may have. That ends an endless chain of them with an
    /// error. The default is a million. It is a least number: a chain may run a little longer before it is stopped.
    pub fn set_round_limit(self, rounds: u32) {
        self.runtime
            .with(|runtime| runtime.scheduler.rounds.limit = rounds);
    }

    /// This entity's random stream.
    #[inline]
    pub fn rng(self) -> Stream {
        Stream::unnamed(self.runtime)
    }

    /// This entity's random stream of this name, which draws from other streams do not move.
    ///
    /// Give each source of chance its own, and variants of a model see the same customers.
    pub fn stream(self, name: &str) -> Stream {
        self.runtime.with(|runtime| Stream::named(runtime, name))
    }
}

impl<M, W> Clone for Env<M, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M, W> Copy for Env<M, W> {}

impl<M, W> fmt::Debug for Env<M, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Env").finish_non_exhaustive()
    }
}
