//! The one place from which the library takes the system's clock.
//!
//! `wasm32-unknown-unknown` has no clock, and `std`'s panics there. Timings only steer placement and
//! fill statistics, so on that target they all read zero. Callers must cope with a zero duration.

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
pub(crate) use std::time::Instant;

/// A clock that stands still.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instant;

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
impl Instant {
    pub(crate) fn now() -> Self {
        Self
    }

    pub(crate) fn elapsed(&self) -> std::time::Duration {
        std::time::Duration::ZERO
    }
}

/// Whether a thread can sleep, and has a clock to time that by.
pub(crate) const CAN_SLEEP: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));
