//! Making what processes share.

use super::Env;
use crate::process::container::Container;
use crate::process::measures::{SharedLevel, SharedTally};
use crate::process::resource::Resource;
use crate::process::shared::Shared;
use crate::process::signal::Signal;
use crate::process::store::Store;

/// What processes share.
impl<M, W> Env<M, W> {
    /// A resource with this many units.
    pub fn resource(self, capacity: u32) -> Resource {
        (self.runtime).with(|runtime| Resource::new(runtime, capacity))
    }

    /// A container that starts at `level`. Its capacity may be infinite.
    pub fn container(self, capacity: f64, level: f64) -> Container {
        (self.runtime).with(|runtime| Container::new(runtime, capacity, level))
    }

    /// An empty store with room for any number of items.
    pub fn store<T: Send + 'static>(self) -> Store<T> {
        self.runtime.with(|runtime| Store::new(runtime, None))
    }

    /// An empty store with room for `capacity` items, which must be at least one.
    pub fn bounded_store<T: Send + 'static>(self, capacity: usize) -> Store<T> {
        (self.runtime).with(|runtime| Store::new(runtime, Some(capacity)))
    }

    /// A signal that has not fired.
    #[doc(alias = "event")]
    pub fn signal<T: Clone + Send>(self) -> Signal<T> {
        Signal::new(self.runtime)
    }

    /// A value for processes to read, change and wait on.
    pub fn shared<T: Send + 'static>(self, value: T) -> Shared<T> {
        self.runtime.with(|runtime| Shared::new(runtime, value))
    }

    /// An empty tally of observations.
    pub fn tally(self) -> SharedTally {
        self.runtime.with(SharedTally::new)
    }

    /// A time-weighted level that has `value` from now on.
    pub fn level(self, value: f64) -> SharedLevel {
        (self.runtime).with(|runtime| SharedLevel::new(runtime, value))
    }

    /// Ends a warm-up: this entity's tallies, levels and [usages](crate::process::Usage) start afresh.
    pub fn reset_statistics(self) {
        self.runtime.with(|runtime| {
            for id in runtime.objects.ids() {
                if let Some(object) = runtime.objects.at(id.index()) {
                    object.reset_statistics(runtime.scheduler.now.float);
                }
            }
        });
    }
}
