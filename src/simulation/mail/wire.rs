//! Letters between ranks, as bytes. They last for one exchange, and are not a stored format.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Abroad, Content, Item, Letter};
use crate::checkpoint::action::Action as Stored;
use crate::encoding::codec::{self, CodecError, Decoder, Encoder};
use crate::engine::{EntityId, Moment};
use crate::time::Time;

// Mail is each worker's letter to the rank in turn, as lines that start with one of these.
/// Starts a letter, and gives the batch that sent it all, or `NEVER`.
const LETTER: u8 = 0;
/// The batch that sent the next item, in a letter of several.
const STAMP: u8 = 1;
/// An item, with its form added.
const ITEM: u8 = 2;

impl<E, T> Abroad<E, T>
where
    E: Serialize + DeserializeOwned,
    T: Time<Delay: Serialize + DeserializeOwned>,
{
    /// Empties the outgoing letter onto the end of each receiver's `rank`'s message.
    pub(crate) fn send(
        &mut self,
        messages: &mut [Encoder],
        rank: impl Fn(EntityId) -> usize,
    ) -> Result<(), CodecError> {
        let Letter {
            entries,
            batch,
            phased,
            encloses,
            stamps,
            enclosures,
        } = &mut self.outgoing;
        (*phased, *encloses) = (false, false);
        let (mut stamps, mut enclosures) = (stamps.drain(..), enclosures.drain(..));
        let mut begun = smallvec::SmallVec::<[_; 64]>::from_elem(false, messages.len());
        for entry in entries.drain(..) {
            let (to, phase) = (entry.value.receiver(), entry.value.phase());
            let special;
            let stored = match entry.value.content() {
                Content::Plain(event) => Stored::Plain(event),
                Content::Special(_) => {
                    special = enclosures.next().expect("the special is enclosed");
                    special.action.stored(special.name)
                }
            };
            let rank = rank(to);
            let message = &mut messages[rank];
            if !std::mem::replace(&mut begun[rank], true) {
                message.put(&LETTER)?;
                message.put(batch)?;
            }
            if let Some(stamp) = stamps.next() {
                message.put(&STAMP)?;
                message.put(&stamp)?;
            }
            message.put(&(ITEM + stored.form()))?;
            message.put(&entry.time)?;
            message.put(&phase)?;
            message.put(&to.index())?;
            stored.put(entry.time, message)?;
        }
        Ok(())
    }

    /// Reads one rank's message into the workers' incoming letters, from number `*letters` on.
    pub(crate) fn receive<S>(
        message: &[u8],
        letters: &mut usize,
        workers: &mut [S],
        abroad: impl for<'a> Fn(&'a mut [S], EntityId) -> &'a mut Self,
    ) -> Result<(), CodecError> {
        let (mut batch, mut stamp) = (Moment::NEVER, None);
        let message = &mut Decoder::new(message)?;
        while !message.is_empty() {
            match message.take()? {
                LETTER => (batch, *letters) = (message.take()?, *letters + 1),
                STAMP => stamp = Some(message.take()?),
                tag => {
                    let (time, phase, to) = (message.take()?, message.take()?, message.take()?);
                    let stored = Stored::take(tag - ITEM, time, message, Decoder::take)?;
                    let item = Item::restore(to, stored, codec::copy);
                    let incoming = &mut abroad(workers, item.entity()).incoming;
                    if incoming.len() < *letters {
                        incoming.resize_with(*letters, Letter::default);
                    }
                    let letter = &mut incoming[*letters - 1];
                    letter.batch = batch;
                    letter.enclose(Moment::new(time, phase), item);
                    if let Some(stamp) = stamp.take() {
                        letter.stamp(stamp);
                    }
                }
            }
        }
        Ok(())
    }
}
