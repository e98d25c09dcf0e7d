//! State that processes share, and conditions on it.

use std::mem;

use super::handle::{Handle, impl_handle};
use super::objects::Object;
use super::runtime::Runtime;
use super::scheduler::{Scheduler, Target};
use super::task::Watchers;
use super::wait::watch;

/// A value that processes read, change and wait on. [`Env::shared`](super::Env::shared) makes one.
///
/// The closures may use any handle but this one.
pub struct Shared<T>(Handle<State<T>>);

impl_handle!(Shared<T>);

struct State<T> {
    value: T,
    watchers: Watchers,
}

impl<T: Send + 'static> Object for State<T> {
    fn kind(&self) -> &'static str {
        "shared value"
    }

    fn is_in_use(&self, scheduler: &Scheduler) -> bool {
        self.watchers.0.iter().any(|&one| scheduler.exists(one))
    }
}

impl<T: Send + 'static> Shared<T> {
    pub(super) fn new(runtime: &mut Runtime, value: T) -> Self {
        let watchers = Watchers::default();
        Self(Handle::new(runtime, |_| State { value, watchers }))
    }

    /// A copy of the value.
    pub fn get(self) -> T
    where
        T: Clone,
    {
        self.with(T::clone)
    }

    /// Replaces the value.
    pub fn set(self, value: T) {
        drop(self.update(|old| mem::replace(old, value)));
    }

    /// Reads the value.
    #[inline]
    pub fn with<R>(self, read: impl FnOnce(&T) -> R) -> R {
        self.0.lend(|state| read(&state.value))
    }

    /// Changes the value. Each process that waits on it then checks its condition.
    #[inline]
    pub fn update<R>(self, change: impl FnOnce(&mut T) -> R) -> R {
        self.0.lend(|state| {
            state.watchers.wake();
            change(&mut state.value)
        })
    }

    /// Waits until `condition` holds, which it then does as the process goes on.
    ///
    /// It is checked at once, and at this process's next turn after each change. So it misses a value
    /// that was replaced before that turn: for a passing moment, use a [`Signal`](super::Signal).
    pub async fn until(self, mut condition: impl FnMut(&T) -> bool) {
        while !self.with(&mut condition) {
            let enlist = |wait| {
                self.0
                    .with(|state, scheduler| scheduler.watch(&mut state.watchers, wait))
            };
            watch(self.0.runtime, Target::Object(self.0.id.index()), enlist).await;
        }
    }
}
