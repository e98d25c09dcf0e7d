//! Statistics that processes share.

use super::handle::{Handle, impl_handle};
use super::objects::Object;
use super::runtime::{Runtime, checked};
use crate::statistics::{Level, Tally};

/// A [`Tally`] that processes share. [`Env::tally`](super::Env::tally) makes one.
pub struct SharedTally(Handle<Tally>);

impl_handle!(SharedTally);

impl SharedTally {
    pub(super) fn new(runtime: &mut Runtime) -> Self {
        Self(Handle::new(runtime, |_| Tally::new()))
    }

    /// Adds an observation, which must be finite.
    #[inline]
    pub fn record(self, value: f64) {
        checked("observation", value, value.is_finite());
        self.0.with(|tally, _| tally.record(value));
    }

    /// A copy of its statistics.
    pub fn get(self) -> Tally {
        self.0.with(|tally, _| tally.clone())
    }
}

impl Object for Tally {
    fn kind(&self) -> &'static str {
        "tally"
    }

    fn reset_statistics(&mut self, _: f64) {
        self.reset();
    }
}

/// A time-weighted [`Level`] that processes share. [`Env::level`](super::Env::level) makes one.
pub struct SharedLevel(Handle<Level>);

impl_handle!(SharedLevel);

impl SharedLevel {
    pub(super) fn new(runtime: &mut Runtime, value: f64) -> Self {
        Self(Handle::new(runtime, |now| Level::new(now, finite(value))))
    }

    /// Gives it `value` from now on, which must be finite.
    pub fn set(self, value: f64) {
        self.0
            .with(|level, scheduler| level.set(scheduler.now.float, finite(value)));
    }

    /// Adds `change`, which may be negative, to its value.
    pub fn change_by(self, change: f64) {
        (self.0).with(|level, scheduler| {
            level.set(scheduler.now.float, finite(level.value() + change))
        });
    }

    /// A copy of its statistics up to now.
    pub fn get(self) -> Level {
        self.0.with(|&mut mut level, scheduler| {
            level.advance(scheduler.now.float);
            level
        })
    }
}

fn finite(value: f64) -> f64 {
    checked("level", value, value.is_finite())
}

impl Object for Level {
    fn kind(&self) -> &'static str {
        "level"
    }

    fn reset_statistics(&mut self, now: f64) {
        self.reset(now);
    }
}
