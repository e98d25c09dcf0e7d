//! The future of every request to a resource, container or store.
//!
//! A request that has to wait is served in two steps. The object *reserves* what it needs and wakes
//! it, and the request *commits* when it is next polled. Only the commit has effects that others can
//! build on, so a request that is dropped in between, having lost a race, takes nothing.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::handle::Handle;
use super::objects::Object;
use super::queue::{Position, Priority};
use super::runtime::{checked, with_current};
use super::scheduler::Target;
use super::task::WaitId;
use super::usage::Usage;
use super::wait::Wait;

/// An object that serves requests.
pub(super) trait Server: Object {
    fn usage(&mut self) -> &mut Usage;

    /// How much is in use, and how many requests wait.
    fn load(&self) -> (f64, usize);

    /// Must follow each change.
    #[inline(always)]
    fn measure(&mut self, now: f64) {
        let (used, waiting) = self.load();
        let usage = self.usage();
        for (level, value) in [
            (&mut usage.used, used),
            (&mut usage.queue, waiting as i64 as f64),
        ] {
            if level.value() != value {
                level.set(now, value);
            }
        }
    }
}

/// One kind of request.
pub(super) trait Claim {
    type Server: Server;
    type Output;

    /// Succeeds at once, if it need not wait.
    fn attempt(&mut self, server: &mut Self::Server, now: f64) -> Option<Self::Output>;

    /// Joins the queue. The server wakes `wait` when it has made the reservation.
    fn enqueue(&mut self, server: &mut Self::Server, wait: WaitId, now: f64) -> Position;

    /// Takes what was reserved.
    fn commit(&mut self, server: &mut Self::Server, position: Position) -> Self::Output;

    /// Leaves the queue, or gives back its reservation.
    fn withdraw(&mut self, server: &mut Self::Server, position: Position, now: f64);
}

/// A claim `C` on a server `S`.
///
/// The type has no bounds, since with `'static` among them the compiler cannot prove a process `Send`
/// that puts a `&'static str`. So its destructor finds `withdraw` by a pointer.
pub(super) struct Request<S, C> {
    pub(super) server: Handle<S>,
    pub(super) claim: C,
    wait: Wait,
    queued: Option<(Position, Withdraw<S, C>)>,
}

type Withdraw<S, C> = fn(&mut Request<S, C>, Position);

// Nothing in it is ever pinned.
impl<S, C> Unpin for Request<S, C> {}

impl<S: Server, C: Claim<Server = S>> Request<S, C> {
    #[inline]
    pub(super) fn new(server: Handle<S>, claim: C) -> Self {
        Self {
            server,
            claim,
            wait: Wait::new(server.runtime),
            queued: None,
        }
    }

    /// Succeeds at once or not at all.
    pub(super) fn attempt(&mut self) -> Option<C::Output> {
        self.server.with(|server, now| {
            let output = self.claim.attempt(server, now)?;
            Some(served(server, now, output))
        })
    }

    #[inline]
    fn start(&mut self, cx: &Context<'_>) -> Option<C::Output> {
        self.server.with(|server, now| {
            if let Some(output) = self.claim.attempt(server, now) {
                return Some(served(server, now, output));
            }
            let target = Target::Object(self.server.id.index);
            let wait =
                with_current(|runtime| self.wait.register(&mut runtime.scheduler, target, cx));
            self.queued = Some((self.claim.enqueue(server, wait, now), Self::withdraw));
            server.measure(now);
            None
        })
    }

    fn withdraw(&mut self, position: Position) {
        self.server.try_with(|server, now| {
            self.claim.withdraw(server, position, now);
            server.usage().abandoned += 1;
            server.measure(now);
        });
    }
}

#[inline(always)]
fn served<O>(server: &mut impl Server, now: f64, output: O) -> O {
    server.usage().served += 1;
    server.measure(now);
    output
}

impl<S: Server, C: Claim<Server = S>> Future for Request<S, C> {
    type Output = C::Output;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<C::Output> {
        let this = &mut *self;
        if this.queued.is_none()
            && let Some(output) = this.start(cx)
        {
            return Poll::Ready(output);
        }
        // A new request may have gone to the front and been served. It must then win its race.
        ready!(this.wait.poll(cx));
        let (position, _) = this.queued.take().expect("it has joined the queue");
        Poll::Ready(this.server.with(|server, now| {
            let output = this.claim.commit(server, position);
            served(server, now, output)
        }))
    }
}

impl<S, C> Drop for Request<S, C> {
    #[inline]
    fn drop(&mut self) {
        if let Some((position, withdraw)) = self.queued {
            withdraw(self, position);
        }
    }
}

pub(super) fn priority(value: f64) -> Priority {
    Priority::new(checked("priority", value, !value.is_nan())).unwrap_or_default()
}
