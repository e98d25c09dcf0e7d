//! What a queue holds: a receiver and a phase in one word, and then an event or a reference to one.
//!
//! An enum would need another word for its tag, or else have no room for the receiver of a reference.
//! Then every sort of a batch and of the mail would look references up in their table.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::num::NonZero;

use crate::engine::id::EntityId;

/// These keep an address from being zero, so that an `Option<Body>` needs no tag.
const PLAIN: NonZero<u64> = NonZero::new(1 << 63).unwrap();
const STORED: NonZero<u64> = NonZero::new(1 << 62).unwrap();
/// Marks a reference to a cancel or a multicast.
const BATCH_WIDE: u64 = 1 << 61;
/// Marks one of the events that a multicast to all entities has become.
const FOR_ALL: u64 = 1 << 60;

/// Refers to an item in its worker's [`Table`](super::table::Table).
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(crate) struct SlotRef {
    pub(super) slot: u32,
    pub(super) generation: u32,
}

impl SlotRef {
    /// Fills the place of a reference that is never looked at.
    pub(crate) const NONE: Self = Self {
        slot: 0,
        generation: 0,
    };
}

/// It is no larger than a plain event with its address. Anything that needs more is kept in a
/// table, so that only those who use it pay for it.
pub(crate) struct Body<E> {
    address: NonZero<u64>,
    /// An event if the address has `PLAIN`, and otherwise a reference.
    payload: Payload<E>,
}

union Payload<E> {
    event: ManuallyDrop<E>,
    reference: SlotRef,
}

/// The payload, where it has room for a tag.
pub(crate) enum Content<E> {
    Plain(E),
    Stored(SlotRef),
}

impl<E> Body<E> {
    #[inline(always)]
    pub(crate) fn plain(to: EntityId, phase: u8, event: E) -> Self {
        debug_assert!(to <= EntityId::SERIAL);
        // A small event is written as a whole word. Reading a word that was written in part stalls.
        let mut payload = Payload {
            reference: SlotRef::NONE,
        };
        payload.event = ManuallyDrop::new(event);
        Self {
            address: PLAIN | (u64::from(phase) << EntityId::BITS | to.index()),
            payload,
        }
    }

    #[inline(always)]
    pub(crate) fn stored(to: EntityId, phase: u8, reference: SlotRef, batch_wide: bool) -> Self {
        // Masked, so that no id can set `PLAIN`.
        let id = to.index() & EntityId::SERIAL.index();
        let kind = STORED | if batch_wide { BATCH_WIDE } else { 0 };
        Self {
            address: kind | (u64::from(phase) << EntityId::BITS | id),
            payload: Payload { reference },
        }
    }

    #[inline(always)]
    pub(crate) fn receiver(&self) -> EntityId {
        EntityId::new(self.address.get() & EntityId::SERIAL.index())
    }

    #[inline(always)]
    pub(crate) fn phase(&self) -> u8 {
        (self.address.get() >> EntityId::BITS) as u8
    }

    /// Whether it refers, or did before a cancel, to a cancel or a multicast.
    #[inline(always)]
    pub(crate) fn is_batch_wide(&self) -> bool {
        self.address.get() & BATCH_WIDE != 0
    }

    /// Marks it as sent to all entities, so that it is not missed if its own has gone.
    pub(crate) fn for_all(mut self) -> Self {
        self.address |= FOR_ALL;
        self
    }

    #[inline(always)]
    pub(crate) fn is_for_all(&self) -> bool {
        self.address.get() & FOR_ALL != 0
    }

    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.address.get() & PLAIN.get() != 0
    }

    #[inline(always)]
    pub(crate) fn content(&self) -> Content<&E> {
        // SAFETY: the address says which field was written.
        unsafe {
            if self.is_plain() {
                Content::Plain(&self.payload.event)
            } else {
                Content::Stored(self.payload.reference)
            }
        }
    }

    #[inline(always)]
    pub(crate) fn slot(&self) -> Option<SlotRef> {
        match self.content() {
            Content::Plain(_) => None,
            Content::Stored(reference) => Some(reference),
        }
    }

    /// Leaves a body that is good for nothing but dropping.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Self {
        let spent = Self {
            address: NonZero::<u64>::MIN,
            payload: Payload {
                reference: SlotRef::NONE,
            },
        };
        std::mem::replace(self, spent)
    }

    /// Moves the event out of a plain body, which is then good for nothing but dropping.
    ///
    /// It does not return an `Option`, whose tag would share the event's bytes. The compiler would then
    /// copy the event in overlapping pieces, which stalls the processor.
    #[inline(always)]
    pub(crate) fn take_event(&mut self) -> E {
        assert!(self.is_plain());
        // SAFETY: it holds an event, which it gives up by becoming a reference at once.
        let event = unsafe { ManuallyDrop::take(&mut self.payload.event) };
        (self.address, self.payload.reference) = (NonZero::<u64>::MIN, SlotRef::NONE);
        event
    }
}

impl<E: Clone> Clone for Body<E> {
    #[inline(always)]
    fn clone(&self) -> Self {
        let payload = match self.content() {
            Content::Plain(event) => Payload {
                event: ManuallyDrop::new(event.clone()),
            },
            Content::Stored(reference) => Payload { reference },
        };
        Self {
            address: self.address,
            payload,
        }
    }
}

impl<E> Drop for Body<E> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_plain() {
            // SAFETY: it holds an event, and is not used again.
            unsafe { ManuallyDrop::drop(&mut self.payload.event) }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::{Body, EntityId, SlotRef};

    #[test]
    fn an_event_is_dropped_once_whether_or_not_it_is_taken() {
        let event = Rc::new(());
        let [mut taken, left] = [(); 2].map(|()| Body::plain(EntityId::SERIAL, 255, event.clone()));
        assert_eq!((left.receiver(), left.phase()), (EntityId::SERIAL, 255));
        drop(taken.take().take_event());
        assert_eq!(Rc::strong_count(&event), 2);
        drop([
            taken,
            left,
            Body::stored(EntityId::SERIAL, 255, SlotRef::NONE, true),
        ]);
        assert_eq!(Rc::strong_count(&event), 1);
    }

    #[test]
    fn it_needs_no_tag() {
        assert_eq!(size_of::<Option<Body<u64>>>(), 16);
    }
}
