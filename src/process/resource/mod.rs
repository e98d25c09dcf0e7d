//! Units that processes hold for a while.

mod state;

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::combinators::{Either, first};
use super::error::ProcessErrorKind;
use super::handle::{Handle, impl_handle};
use super::lifecycle::ProcessId;
use super::queue::{Position, Priority};
use super::request::{self, Request, Server};
use super::runtime::{self, Runtime, RuntimeId, checked};
use super::scheduler::Target;
use super::usage::Usage;
use super::wait::watch;
use state::{Demand, State};

/// Identical units, such as counters or beds, that processes acquire and release.
///
/// [`Env::resource`](super::Env::resource) makes one. Requests are served by
/// [priority](Acquire::priority), then first come, first served, and none overtakes one that does not
/// fit yet. An operation takes constant time at the ends of the queue, and otherwise O(log *n*).
pub struct Resource(Handle<State>);

impl_handle!(Resource);

impl Resource {
    pub(super) fn new(runtime: &mut Runtime, capacity: u32) -> Self {
        let id = runtime.id;
        Self(Handle::new(runtime, |now| State::new(id, now, capacity)))
    }

    /// Waits for a unit, which is held until the [`Grant`] is dropped.
    #[inline]
    #[doc(alias = "request", alias = "seize")]
    pub fn acquire(self) -> Acquire {
        let demand = Demand {
            units: 1,
            priority: Priority::default(),
            preempts: false,
        };
        Acquire(Request::new(self.0, demand))
    }

    /// Takes a unit if one is free and no request waits.
    #[must_use = "the unit is released when its grant is dropped"]
    pub fn try_acquire(self) -> Option<Grant> {
        let position = self.acquire().0.attempt()?;
        let resource = self;
        Some(Grant { resource, position })
    }

    /// The number of units.
    pub fn capacity(self) -> u32 {
        self.0.with(|state, _| state.capacity)
    }

    /// Changes the number of units. A reduction takes no unit from its holder, but waits for releases.
    pub fn set_capacity(self, capacity: u32) {
        self.0
            .with(|state, scheduler| state.set_capacity(scheduler, capacity));
    }

    /// The number of units that are held.
    pub fn in_use(self) -> u32 {
        self.0.with(|state, _| state.in_use)
    }

    /// The number of requests that wait.
    pub fn queue_len(self) -> usize {
        self.0.with(|state, _| state.waiting())
    }

    /// Its statistics up to now.
    pub fn usage(self) -> Usage {
        self.0.with(Server::usage_until_now)
    }
}

/// The future of [`Resource::acquire`]. It joins the queue when first polled, and leaves it if dropped.
#[must_use = "nothing is acquired unless this is awaited"]
pub struct Acquire(Request<State, Demand>);

impl Acquire {
    /// Goes ahead of requests with a higher number. The default is 0.
    pub fn priority(mut self, priority: impl Into<f64>) -> Self {
        self.0.claim.priority = request::priority(priority.into());
        self
    }

    /// Once it is first in the queue, takes its units from holders whose priority is a higher number.
    ///
    /// The holder with the highest number loses first, and among equals the latest to ask. Holders must
    /// wait with [`Grant::unless_preempted`].
    pub fn preempt(mut self) -> Self {
        self.0.claim.preempts = true;
        self
    }

    /// Asks for several units, all at once. That may not be more than the resource has ever had.
    pub fn units(mut self, units: u32) -> Self {
        checked("number of units", units.into(), units > 0);
        self.0.claim.units = units;
        self
    }
}

impl Future for Acquire {
    type Output = Grant;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Grant> {
        let resource = Resource(self.0.server);
        let position = Pin::new(&mut self.0).poll(cx);
        position.map(|position| Grant { resource, position })
    }
}

impl fmt::Debug for Acquire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resource = Resource(self.0.server);
        f.debug_tuple("Acquire").field(&resource).finish()
    }
}

/// Units of a [`Resource`], which are released when this is dropped.
///
/// Bind it to a name such as `_turn`: `let _ =` would drop it at once. It may be passed to another
/// process of the same entity.
#[derive(Debug)]
#[must_use = "the units are released when this is dropped"]
pub struct Grant {
    resource: Resource,
    position: Position,
}

/// Says that a [`Grant`] has lost its units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preempted {
    /// The process that took them.
    pub by: ProcessId,
}

impl Grant {
    /// Runs `work` until it ends or the units are preempted.
    ///
    /// # Errors
    ///
    /// If they are preempted, or have been already. Then `work` has been dropped.
    pub async fn unless_preempted<F: Future>(&self, work: F) -> Result<F::Output, Preempted> {
        match first(self.preempted(), work).await {
            Either::Left(preempted) => Err(preempted),
            Either::Right(output) => Ok(output),
        }
    }

    /// Whether the units have been preempted, and by whom.
    pub fn preemption(&self) -> Option<Preempted> {
        self.resource.0.with(|state, _| {
            let preemption = state.preempted.get_mut(self.position)?;
            preemption.is_noticed = true;
            Some(Preempted { by: preemption.by })
        })
    }

    async fn preempted(&self) -> Preempted {
        let handle = self.resource.0;
        loop {
            if let Some(preempted) = self.preemption() {
                return preempted;
            }
            let enlist = |wait| {
                handle.with(|state, scheduler| {
                    if let Some(holder) = state.holders.get_mut(self.position) {
                        scheduler.watch(holder.preemption_watchers.get_or_insert_default(), wait);
                    }
                });
            };
            let target = Target::Preemption(handle.id.index());
            watch(handle.runtime, target, enlist).await;
        }
    }
}

impl Drop for Grant {
    #[inline]
    fn drop(&mut self) {
        let handle = self.resource.0;
        let was_ignored = handle.try_with(
            #[inline(always)]
            |state, scheduler| {
                state.measure(scheduler);
                let was_held = state.release(self.position);
                // Not at once: as in SimPy, a process that asks again competes by its priority.
                if state.waiting() > 0 {
                    scheduler.defer_dispatch(handle.id.index());
                }
                !was_held && state.forget_preemption(self.position, scheduler.now.float)
            },
        );
        if was_ignored != Some(false) {
            report(handle.runtime, was_ignored);
        }
    }
}

/// Records the failure of a grant that ignored its preemption, or with `None`, that is in another entity.
#[cold]
fn report(home: RuntimeId, was_ignored: Option<bool>) {
    runtime::try_with_current(|runtime| match was_ignored {
        Some(_) => runtime.fail(ProcessErrorKind::IgnoredPreemption),
        None if runtime.id != home => runtime.fail(ProcessErrorKind::ForeignHandle),
        None => {}
    });
}

impl fmt::Display for Preempted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "preempted by process #{}", self.by.number())
    }
}

impl std::error::Error for Preempted {}
