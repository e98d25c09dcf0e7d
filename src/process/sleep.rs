//! Waiting for time to pass.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::runtime::RuntimeId;
use super::scheduler::Target;
use super::wait::Wait;
use crate::QueueKey;

/// The future of [`Env::sleep`](super::Env::sleep). Its end is fixed when it is made, so `&mut sleep`
/// can be the deadline of several races.
#[derive(Debug)]
#[must_use = "a process sleeps only if it awaits this"]
pub struct Sleep {
    /// The time's ordinal. `None` for an infinite time, which never comes.
    end: Option<u64>,
    wait: Wait,
    timer: Option<QueueKey>,
}

impl Sleep {
    #[inline]
    pub(super) fn new(runtime: RuntimeId, end: Option<u64>) -> Self {
        let (wait, timer) = (Wait::new(runtime), None);
        Self { end, wait, timer }
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { end, wait, timer } = &mut *self;
        if wait.is_registered() {
            return wait.poll(cx);
        }
        wait.runtime.with(|runtime| {
            let target = end.map_or(Target::Never, |_| Target::Time);
            let id = wait.register(&mut runtime.scheduler, target, cx);
            *timer = end.and_then(|end| runtime.scheduler.wake_at(id, end));
        });
        Poll::Pending
    }
}

impl Drop for Sleep {
    #[inline]
    fn drop(&mut self) {
        if let (Some(false), Some(timer)) = (self.wait.abandon(), self.timer) {
            (self.wait.runtime).try_with(|runtime| runtime.scheduler.timers.cancel(timer));
        }
    }
}
