//! Waits for what many processes can wait for at once, such as a signal.

use std::future::poll_fn;
use std::mem;
use std::task::{Context, Poll};

use super::runtime::{self, RuntimeId};
use super::scheduler::{Scheduler, Target};
use super::task::{WaitId, Watchers};

/// A future's registration with the scheduler, which ends when this is dropped.
#[derive(Debug)]
pub(super) struct Wait {
    runtime: RuntimeId,
    /// `None` before it starts, and once it has ended.
    id: Option<WaitId>,
}

impl Wait {
    #[inline]
    pub(super) fn new(runtime: RuntimeId) -> Self {
        Self { runtime, id: None }
    }

    #[inline]
    pub(super) fn is_registered(&self) -> bool {
        self.id.is_some()
    }

    #[inline]
    pub(super) fn register(
        &mut self,
        scheduler: &mut Scheduler,
        target: Target,
        cx: &Context<'_>,
    ) -> WaitId {
        *self
            .id
            .insert(scheduler.register(runtime::running(scheduler), target, cx.waker()))
    }

    /// Ends the wait if it has been woken.
    #[inline]
    pub(super) fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        let is_woken = |id| (self.runtime).with(|runtime| runtime.scheduler.poll(id, cx.waker()));
        if self.id.is_some_and(is_woken) {
            self.id = None;
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

impl Drop for Wait {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(id) = self.id {
            deregister(self.runtime, id);
        }
    }
}

#[inline(never)]
fn deregister(runtime: RuntimeId, wait: WaitId) {
    runtime.try_with(|runtime| runtime.scheduler.deregister(wait));
}

/// Waits to be woken, after `enlist` has put the wait among some [`Watchers`].
pub(super) async fn watch(runtime: RuntimeId, target: Target, mut enlist: impl FnMut(WaitId)) {
    let mut wait = Wait::new(runtime);
    poll_fn(|cx| {
        if !wait.is_registered() {
            enlist(runtime.with(|runtime| wait.register(&mut runtime.scheduler, target, cx)));
        }
        wait.poll(cx)
    })
    .await;
}

/// For watchers that are kept outside the scheduler. They belong to the current runtime.
impl Watchers {
    pub(super) fn add(&mut self, wait: WaitId) {
        runtime::with_current(|runtime| runtime.scheduler.watch(self, wait));
    }

    #[inline]
    pub(super) fn wake(&mut self) {
        if !self.0.is_empty() {
            runtime::with_current(|runtime| runtime.scheduler.wake_all(mem::take(self)));
        }
    }
}
