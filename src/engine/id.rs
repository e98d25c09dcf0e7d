//! The names of entities.

use std::fmt;

/// Names an entity of a [`Simulation`](crate::Simulation).
///
/// Ids count up from 0 in the order of spawning, so a model can compute them. They are never reused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct EntityId(u64);

impl EntityId {
    /// The address of serial events, which run alone, in
    /// [`Entity::handle_serial`](crate::Entity::handle_serial).
    pub const SERIAL: Self = Self((1 << Self::BITS) - 1);

    /// Every id in use fits in this many bits, which leaves room to pack it with others.
    pub(crate) const BITS: u32 = 48;

    /// The id of the entity that is spawned `index`th.
    #[inline]
    pub const fn new(index: u64) -> Self {
        Self(index)
    }

    /// How many entities were spawned before this one.
    #[inline]
    pub const fn index(self) -> u64 {
        self.0
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::SERIAL => f.write_str("the serial handler"),
            Self(index) => write!(f, "entity {index}"),
        }
    }
}

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::SERIAL => f.write_str("EntityId::SERIAL"),
            Self(index) => write!(f, "EntityId({index})"),
        }
    }
}
