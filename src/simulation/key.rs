//! The names of events that can be cancelled.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine::id::EntityId;
use crate::mix::mix;

/// Names a pending event of a [`Simulation`](crate::Simulation), to cancel or reschedule it.
///
/// It is 32 bytes, and the same on any number of threads, so it can be part of an entity's state.
/// Once its event has run or been cancelled, it names nothing. It belongs to its simulation and the
/// copies of that. In any other it may name an unrelated event, as an index may in another list.
#[derive(Clone, Copy, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(transparent))]
pub struct EventKey {
    pub(super) name: Name,
    /// The slot that its event was first given, which saves hashing the name while it stays there.
    /// It depends on the workers, so it is no part of a key's value.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) slot: u32,
    /// The simulation that the slot is in, or 0 for none. A copy of it has equal names, but other slots.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) instance: u32,
}

/// The whole value of a key: what is compared, hashed and saved.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename = "EventKey"))]
pub(crate) struct Name {
    /// The ordinal of the (first) time.
    time: u64,
    /// The receiver's id, under the low half of the serial number.
    receiver: u64,
    /// The sender's id, under the high half of the serial number and the `PERIODIC` bit.
    sender: u64,
}

/// Where a key's event may be.
#[derive(Clone, Copy)]
pub(crate) struct Hint {
    pub(super) slot: u32,
    /// Whether the slot was given by this simulation. If so, an event that is neither there nor in the
    /// index has gone.
    pub(super) is_current: bool,
}

impl Hint {
    pub(super) const NONE: Self = Self {
        slot: u32::MAX,
        is_current: false,
    };

    /// For an event that was put in the index when it was scheduled.
    pub(super) const INDEXED: Self = Self {
        is_current: true,
        ..Self::NONE
    };
}

/// A number for a simulation, or for a restored state of one. It is never 0.
pub(super) fn new_instance() -> u32 {
    static INSTANCES: AtomicU32 = AtomicU32::new(1);
    INSTANCES.fetch_add(1, Relaxed).max(1)
}

impl EventKey {
    /// The entity that the event is for. For a multicast, it is an id that no entity has.
    #[inline]
    pub fn entity(self) -> EntityId {
        self.name.entity()
    }

    /// The key of an event that is put in its table's index.
    pub(super) fn indexed(name: Name, instance: u32) -> Self {
        Self {
            name,
            slot: Hint::NONE.slot,
            instance,
        }
    }

    /// Its hint in the simulation `instance`. `None` if its time was before the ordinal `now`.
    #[inline(always)]
    pub(super) fn hint(self, instance: u32, now: u64) -> Option<Hint> {
        (self.name.time >= now || self.name.is_periodic()).then_some(Hint {
            slot: self.slot,
            is_current: self.instance == instance,
        })
    }
}

const ID_MASK: u64 = (1 << EntityId::BITS) - 1;
const PERIODIC: u64 = 1 << 63;

impl Name {
    /// Takes the sender's next serial number. Those wrap after 2^31, and then the time and the
    /// receiver still tell names apart.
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
            receiver: to.index() | serial << EntityId::BITS,
            sender: from.index() | (serial >> 16 << EntityId::BITS) & !PERIODIC | flag,
        }
    }

    /// The name of an event that has no key, which only says who sent it, if that is known.
    pub(super) fn unkeyed(from: Option<EntityId>, to: EntityId) -> Self {
        Self {
            time: 0,
            receiver: to.index(),
            sender: from.unwrap_or(EntityId::MULTICAST).index(),
        }
    }

    pub(super) fn sender(self) -> Option<EntityId> {
        Some(EntityId::new(self.sender & ID_MASK)).filter(|&id| id != EntityId::MULTICAST)
    }

    /// What a refused call returns. It names no event.
    pub(super) fn void(to: EntityId) -> Self {
        Self {
            time: u64::MAX,
            receiver: to.index(),
            sender: u64::MAX,
        }
    }

    /// No series can start at the last time, as it would have no second occurrence.
    pub(super) fn is_void(self) -> bool {
        self.time == u64::MAX && self.is_periodic()
    }

    #[inline]
    pub(super) fn entity(self) -> EntityId {
        EntityId::new(self.receiver & ID_MASK)
    }

    #[inline]
    pub(super) fn ordinal(self) -> u64 {
        self.time
    }

    #[inline]
    pub(super) fn is_periodic(self) -> bool {
        self.sender & PERIODIC != 0
    }

    #[inline]
    pub(super) fn fingerprint(self) -> u64 {
        let ends = self.sender.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        mix(ends.wrapping_add(self.receiver) ^ self.time << 24)
    }
}

#[cfg(feature = "serde")]
impl Name {
    pub(super) fn words(self) -> [u64; 3] {
        [self.time, self.receiver, self.sender]
    }

    pub(super) fn from_words([time, receiver, sender]: [u64; 3]) -> Self {
        Self {
            time,
            receiver,
            sender,
        }
    }
}

impl PartialEq for EventKey {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Hash for EventKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for EventKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, entity) = (self.name.fingerprint(), self.entity());
        write!(f, "EventKey({number:#018x} for {entity})")
    }
}
