//! The names of events that can be cancelled.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::EntityId;
use crate::engine::mix;

/// Names a pending event of a [`Simulation`](crate::Simulation), to cancel or reschedule it.
///
/// It is 32 bytes, and the same on any number of threads, so it can be part of an entity's state.
/// Once its event has run or been cancelled, it names nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct EventKey {
    /// The ordinal of the (first) time.
    time: u64,
    /// The receiver's id, under the low half of the serial number.
    receiver: u64,
    /// The sender's id, under the high half of the serial number and the `PERIODIC` bit.
    sender: u64,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) hint: Hint,
}

/// The slot that the event was first given, which saves hashing the key while it stays there. That
/// depends on the workers, so it is no part of a key's value: all hints are equal, and none is saved.
#[derive(Clone, Copy, Eq)]
pub(super) struct Hint {
    pub(super) slot: u32,
    /// Which simulation it is for. A twin of that one has equal keys, but other slots.
    pub(super) instance: u32,
}

impl Hint {
    pub(super) const NONE: u32 = u32::MAX;

    pub(super) fn new_instance() -> u32 {
        static INSTANCES: AtomicU32 = AtomicU32::new(0);
        INSTANCES.fetch_add(1, Relaxed)
    }
}

impl Default for Hint {
    fn default() -> Self {
        Self {
            slot: Self::NONE,
            instance: 0,
        }
    }
}

impl PartialEq for Hint {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for Hint {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

const ID_MASK: u64 = (1 << EntityId::BITS) - 1;
const PERIODIC: u64 = 1 << 63;

impl EventKey {
    /// Takes the sender's next serial number. Those wrap after 2^31, and then the time and the
    /// receiver still tell keys apart.
    #[inline]
    pub(super) fn issue(
        from: EntityId,
        serials: &mut u32,
        to: EntityId,
        time: u64,
        periodic: bool,
    ) -> Self {
        let serial = u64::from(*serials);
        *serials = serials.wrapping_add(1);
        let flag = if periodic { PERIODIC } else { 0 };
        Self {
            time,
            receiver: to.index() & ID_MASK | serial << EntityId::BITS,
            sender: from.index() | (serial >> 16 << EntityId::BITS) & !PERIODIC | flag,
            hint: Hint::default(),
        }
    }

    /// What a refused call returns. It names no event.
    pub(super) fn void(to: EntityId) -> Self {
        Self {
            time: u64::MAX,
            receiver: to.index() & ID_MASK,
            sender: u64::MAX,
            hint: Hint::default(),
        }
    }

    /// No series can start at the last time, as it would have no second occurrence.
    pub(super) fn is_void(self) -> bool {
        self.time == u64::MAX && self.is_periodic()
    }

    /// The entity that the event is for.
    #[inline]
    pub fn entity(self) -> EntityId {
        EntityId::new(self.receiver & ID_MASK)
    }

    /// The key without its hint, unless that is for this instance.
    #[inline]
    pub(super) fn within(mut self, instance: u32) -> Self {
        if self.hint.instance != instance {
            self.hint = Hint::default();
        }
        self
    }

    pub(super) fn ordinal(self) -> u64 {
        self.time
    }

    pub(super) fn is_periodic(self) -> bool {
        self.sender & PERIODIC != 0
    }

    #[inline]
    pub(super) fn fingerprint(self) -> u64 {
        mix(self
            .receiver
            .wrapping_add(self.sender.wrapping_mul(0x9E37_79B9_7F4A_7C15))
            ^ self.time << 24)
    }
}

impl fmt::Debug for EventKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "EventKey({:#018x} for {})",
            self.fingerprint(),
            self.entity()
        )
    }
}
