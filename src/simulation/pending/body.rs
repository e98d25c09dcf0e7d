//! What a queue holds: a receiver and a phase in one word, and then an event or a ticket.
//!
//! An enum would need another word for its tag, or else have no room for the receiver of a ticket.
//! Then every sort of a batch and of the mail would look tickets up in their table.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::num::NonZero;

use super::Ticket;
use crate::EntityId;

/// These keep an address from being zero, so that an `Option<Body>` needs no tag.
const PLAIN: NonZero<u64> = NonZero::new(1 << 63).unwrap();
const SPECIAL: NonZero<u64> = NonZero::new(1 << 62).unwrap();

/// It is no larger than a plain event with its address. Anything that needs more is kept in a
/// [`Table`](super::Table), so that only those who use it pay for it.
pub(crate) struct Body<E> {
    address: NonZero<u64>,
    /// An event if the address has `PLAIN`, and otherwise a ticket.
    cargo: Cargo<E>,
}

union Cargo<E> {
    event: ManuallyDrop<E>,
    ticket: Ticket,
}

/// The cargo, where it has room for a tag.
pub(crate) enum Content<E> {
    Plain(E),
    Special(Ticket),
}

impl<E> Body<E> {
    #[inline(always)]
    pub(crate) fn plain(to: EntityId, phase: u8, event: E) -> Self {
        let event = ManuallyDrop::new(event);
        debug_assert!(to <= EntityId::SERIAL);
        Self {
            address: PLAIN | (u64::from(phase) << EntityId::BITS | to.index()),
            cargo: Cargo { event },
        }
    }

    #[inline(always)]
    pub(crate) fn special(to: EntityId, phase: u8, ticket: Ticket) -> Self {
        // Masked, so that no id can set `PLAIN`.
        let id = to.index() & EntityId::SERIAL.index();
        Self {
            address: SPECIAL | (u64::from(phase) << EntityId::BITS | id),
            cargo: Cargo { ticket },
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

    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.address.get() & PLAIN.get() != 0
    }

    #[inline(always)]
    pub(crate) fn content(&self) -> Content<&E> {
        // SAFETY: the address says which field was written.
        unsafe {
            if self.is_plain() {
                Content::Plain(&self.cargo.event)
            } else {
                Content::Special(self.cargo.ticket)
            }
        }
    }

    #[inline(always)]
    pub(crate) fn ticket(&self) -> Option<Ticket> {
        match self.content() {
            Content::Plain(_) => None,
            Content::Special(ticket) => Some(ticket),
        }
    }

    /// Leaves a body that is good for nothing but dropping.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Content<E> {
        let spent = || Self {
            address: NonZero::<u64>::MIN,
            cargo: Cargo {
                ticket: Ticket::NONE,
            },
        };
        match self.content() {
            Content::Special(ticket) => Content::Special(ticket),
            Content::Plain(_) => {
                let mut body = ManuallyDrop::new(std::mem::replace(self, spent()));
                // SAFETY: it holds an event, and is neither used again nor dropped.
                Content::Plain(unsafe { ManuallyDrop::take(&mut body.cargo.event) })
            }
        }
    }
}

impl<E> Drop for Body<E> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_plain() {
            // SAFETY: it holds an event, and is not used again.
            unsafe { ManuallyDrop::drop(&mut self.cargo.event) }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::{Body, Content, Ticket};
    use crate::EntityId;

    #[test]
    fn an_event_is_dropped_once_whether_or_not_it_is_taken() {
        let event = Rc::new(());
        let [mut taken, left] = [(); 2].map(|()| Body::plain(EntityId::SERIAL, 255, event.clone()));
        assert_eq!((left.receiver(), left.phase()), (EntityId::SERIAL, 255));
        assert!(matches!(taken.take(), Content::Plain(_)));
        assert_eq!(Rc::strong_count(&event), 2);
        drop([
            taken,
            left,
            Body::special(EntityId::SERIAL, 255, Ticket::NONE),
        ]);
        assert_eq!(Rc::strong_count(&event), 1);
    }

    #[test]
    fn it_needs_no_tag() {
        assert_eq!(size_of::<Option<Body<u64>>>(), 16);
    }
}
