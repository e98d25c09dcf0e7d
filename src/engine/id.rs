//! The names of entities and groups.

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

    /// The receiver in the key of a multicast. All entities' ids are below it.
    pub(crate) const MULTICAST: Self = Self(Self::SERIAL.0 - 1);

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
            Self::MULTICAST => f.write_str("a group"),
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

/// Names a list of entities that [multicasts](crate::Context::multicast) are sent to.
///
/// [`Simulation::group`](crate::Simulation::group) makes one. It is a plain number that is the same on any
/// threads, so it can be part of an entity's state, and is valid in copies of its simulation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(transparent))]
pub struct Group(u64);

impl Group {
    /// Every entity that is alive when the event is due. A handler's child joins after the batch of
    /// its first event.
    pub const ALL: Self = Self(u64::MAX);

    /// The group in place `index` of the table, after `generation` others there have been freed.
    pub(crate) const fn new(index: u32, generation: u32) -> Self {
        Self((generation as u64) << 32 | index as u64)
    }

    pub(crate) const fn index(self) -> u32 {
        self.0 as u32
    }

    pub(crate) const fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ALL => f.write_str("Group::ALL"),
            Self(number) => write!(f, "Group({number})"),
        }
    }
}
