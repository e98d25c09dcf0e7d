//! The future of every request to a resource, container or store.
//!
//! A request that has to wait is served in two steps. The object *reserves* what it needs and wakes
//! it, and the request *commits* when it is next polled. Only the commit has effects that others can
//! build on, so a request that is dropped in between, having lost a race, takes nothing.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::handle::Handle;
use super::objects::Object;
use super::queue::{Position, Priority};
use super::runtime::{checked, running};
use super::scheduler::{Scheduler, Target};
use super::task::WaitId;
use super::usage::Usage;

/// An object that serves requests.
pub(super) trait Server: Object {
    fn usage(&mut self) -> &mut Usage;

    /// How much is in use, and how many requests wait.
    fn load(&self) -> (f64, usize);

    fn usage_until_now(&mut self, scheduler: &mut Scheduler) -> Usage {
        let load = self.load();
        self.usage().until(scheduler.now.float, load)
    }

    /// Must come before each change of the load. It does nothing for a second change at one time.
    #[inline(always)]
    fn measure(&mut self, scheduler: &Scheduler) {
        let load = self.load();
        self.usage().record(scheduler.now.float, load);
    }
}

/// One kind of request.
pub(super) trait Claim {
    type Server: Server;
    type Output;

    /// Succeeds at once, if it need not wait.
    fn attempt(
        &mut self,
        server: &mut Self::Server,
        scheduler: &mut Scheduler,
    ) -> Option<Self::Output>;

    /// Joins the queue. The server wakes `wait` when it has made the reservation.
    fn enqueue(
        &mut self,
        server: &mut Self::Server,
        scheduler: &mut Scheduler,
        wait: WaitId,
    ) -> Position;

    /// Takes what was reserved.
    fn commit(
        &mut self,
        server: &mut Self::Server,
        scheduler: &mut Scheduler,
        position: Position,
    ) -> Self::Output;

    /// Leaves the queue, or gives back its reservation.
    fn withdraw(
        &mut self,
        server: &mut Self::Server,
        scheduler: &mut Scheduler,
        position: Position,
    );
}

/// A claim `C` on a server `S`.
///
/// The type has no bounds, since with `'static` among them the compiler cannot prove a process `Send`
/// that puts a `&'static str`. So its destructor finds `withdraw` by a pointer.
pub(super) struct Request<S, C> {
    pub(super) server: Handle<S>,
    pub(super) claim: C,
    queued: Option<Queued<S, C>>,
}

struct Queued<S, C> {
    wait: WaitId,
    position: Position,
    withdraw: fn(&mut Request<S, C>),
}

// Nothing in it is ever pinned.
impl<S, C> Unpin for Request<S, C> {}

impl<S: Server, C: Claim<Server = S>> Request<S, C> {
    #[inline(always)]
    pub(super) fn new(server: Handle<S>, claim: C) -> Self {
        let queued = None;
        Self {
            server,
            claim,
            queued,
        }
    }

    /// Succeeds at once or not at all.
    pub(super) fn attempt(&mut self) -> Option<C::Output> {
        (self.server).with(|server, scheduler| self.attempt_on(server, scheduler))
    }

    #[inline(always)]
    fn attempt_on(&mut self, server: &mut S, scheduler: &mut Scheduler) -> Option<C::Output> {
        server.measure(scheduler);
        let output = self.claim.attempt(server, scheduler)?;
        server.usage().served += 1;
        Some(output)
    }

    #[inline(always)]
    fn enqueue(&mut self, server: &mut S, scheduler: &mut Scheduler, cx: &Context<'_>) -> bool {
        let target = Target::Object(self.server.id.index());
        let wait = scheduler.register(running(scheduler), target, cx.waker());
        self.queued = Some(Queued {
            wait,
            position: self.claim.enqueue(server, scheduler, wait),
            withdraw: Self::withdraw,
        });
        scheduler.waits[wait].is_woken
    }

    #[inline(always)]
    fn poll_queued(&mut self, cx: &Context<'_>) -> Option<C::Output> {
        let Queued { wait, position, .. } = *self.queued.as_ref()?;
        self.server.with(
            #[inline(always)]
            |server, scheduler| {
                scheduler.poll(wait, cx.waker()).then_some(())?;
                self.queued = None;
                server.measure(scheduler);
                let output = self.claim.commit(server, scheduler, position);
                server.usage().served += 1;
                Some(output)
            },
        )
    }

    fn withdraw(&mut self) {
        let Some(Queued { wait, position, .. }) = self.queued.take() else {
            return;
        };
        self.server.try_with(|server, scheduler| {
            server.measure(scheduler);
            self.claim.withdraw(server, scheduler, position);
            scheduler.deregister(wait);
            server.usage().abandoned += 1;
        });
    }
}

impl<S: Server, C: Claim<Server = S>> Future for Request<S, C> {
    type Output = C::Output;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<C::Output> {
        let this = &mut *self;
        if this.queued.is_none() {
            let started = this.server.with(
                #[inline(always)]
                |server, scheduler| match this.attempt_on(server, scheduler) {
                    Some(output) => Ok(output),
                    None => Err(this.enqueue(server, scheduler, cx)),
                },
            );
            match started {
                Ok(output) => return Poll::Ready(output),
                Err(false) => return Poll::Pending,
                // It went to the front and was served, perhaps by preempting, so it must win its race.
                Err(true) => {}
            }
        }
        this.poll_queued(cx).map_or(Poll::Pending, Poll::Ready)
    }
}

impl<S, C> Drop for Request<S, C> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(queued) = &self.queued {
            (queued.withdraw)(self);
        }
    }
}

pub(super) fn priority(value: f64) -> Priority {
    Priority::new(checked("priority", value, !value.is_nan()))
}
