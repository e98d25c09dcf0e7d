//! Something that happens, which any number of processes wait for.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::runtime::RuntimeId;
use super::scheduler::Target;
use super::task::Watchers;
use super::wait::watch;

/// Something that happens, with a value, such as a reply or the start of a shift.
///
/// [`Env::signal`](super::Env::signal) makes one. It stays fired until it is [reset](Self::reset).
/// Unlike other handles it is not `Copy`, and is freed with its last clone, so a model may make one for
/// each job.
pub struct Signal<T = ()> {
    runtime: RuntimeId,
    latest: Arc<Mutex<Arc<Mutex<Firing<T>>>>>,
}

/// One firing, past or to come. Those who wait for it keep it, so no reset or later firing hides it.
struct Firing<T> {
    value: Option<T>,
    watchers: Watchers,
}

impl<T> Default for Firing<T> {
    fn default() -> Self {
        let (value, watchers) = (None, Watchers::default());
        Self { value, watchers }
    }
}

impl<T: Clone + Send> Signal<T> {
    pub(super) fn new(runtime: RuntimeId) -> Self {
        let latest = Arc::default();
        Self { runtime, latest }
    }

    fn latest(&self) -> Arc<Mutex<Firing<T>>> {
        self.runtime.with(|_| Arc::clone(&self.latest.lock()))
    }

    /// Wakes all who wait, with `value`. Later waits end at once with it.
    #[doc(alias = "succeed")]
    pub fn fire(&self, value: T) {
        self.reset();
        let firing = self.latest();
        let mut firing = firing.lock();
        firing.value = Some(value);
        firing.watchers.wake();
    }

    /// Has later waits wait for the next firing. Those that it has woken still get their value.
    pub fn reset(&self) {
        let firing = self.latest();
        if firing.lock().value.is_some() {
            *self.latest.lock() = Arc::default();
        }
    }

    /// Whether it has fired since it was made or reset.
    pub fn has_fired(&self) -> bool {
        self.latest().lock().value.is_some()
    }

    /// Waits until it has fired, and gives a copy of the value.
    pub fn wait(&self) -> impl Future<Output = T> + Send + use<T> {
        let (runtime, firing) = (self.runtime, self.latest());
        async move {
            loop {
                if let Some(value) = &firing.lock().value {
                    return value.clone();
                }
                let enlist = |wait| firing.lock().watchers.add(wait);
                watch(runtime, Target::Signal, enlist).await;
            }
        }
    }
}

impl<T> Clone for Signal<T> {
    fn clone(&self) -> Self {
        let (runtime, latest) = (self.runtime, Arc::clone(&self.latest));
        Self { runtime, latest }
    }
}

impl<T> fmt::Debug for Signal<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signal").finish_non_exhaustive()
    }
}
