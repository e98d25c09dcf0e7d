//! What a snapshot holds: entities, events, and who holds which. Nothing here calls a handler.

pub(super) mod body;
pub(super) mod columns;
pub(super) mod group;
mod ids;
pub(super) mod item;
pub(super) mod layout;
pub(super) mod multicast;
pub(super) mod owner;
pub(super) mod partition;
pub(super) mod queue;
pub(super) mod roster;
#[cfg(feature = "serde")]
mod saved;
pub(super) mod table;
