//! Letters between ranks, as bytes. They last for one exchange, and are not a stored format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Abroad, Content, Item, Letter};
use crate::engine::Moment;
use crate::{EntityId, Time};

/// Anything that can travel.
pub(crate) trait Wire: Serialize + DeserializeOwned {}

impl<V: Serialize + DeserializeOwned> Wire for V {}

/// How a periodic event is copied once it has left the process that captured its `clone`.
pub(super) fn copier<E: Wire>() -> fn(&E) -> E {
    crate::checkpoint::copy
}

/// A message is a list of these: each worker's letter to the rank in turn.
#[derive(Serialize, Deserialize)]
enum Line<I> {
    /// Starts a letter, and gives the batch that sent it all, or `NEVER`.
    Letter(Moment),
    /// The batch that sent the next item, in a letter of several.
    Stamp(Moment),
    Item(u64, u8, I),
}

fn write<I: Serialize>(line: &Line<I>, message: &mut Vec<u8>) -> postcard::Result<()> {
    postcard::to_io(line, message).map(drop)
}

impl<E: Wire, T: Time<Delay: Wire>> Abroad<E, T> {
    /// Empties the outgoing letter onto the end of each receiver's `rank`'s message.
    pub(crate) fn send(
        &mut self,
        messages: &mut [Vec<u8>],
        rank: impl Fn(EntityId) -> usize,
    ) -> postcard::Result<()> {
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
        for mut entry in entries.drain(..) {
            let (to, phase) = (entry.value.receiver(), entry.value.phase());
            let item = match entry.value.take() {
                Content::Plain(event) => Item::Plain(to, event),
                Content::Special(_) => {
                    Item::Special(enclosures.next().expect("the special is enclosed"))
                }
            };
            let rank = rank(to);
            let message = &mut messages[rank];
            if !std::mem::replace(&mut begun[rank], true) {
                write(&Line::<()>::Letter(*batch), message)?;
            }
            if let Some(stamp) = stamps.next() {
                write(&Line::<()>::Stamp(stamp), message)?;
            }
            write(&Line::Item(entry.time, phase, item), message)?;
        }
        Ok(())
    }

    /// Reads one rank's message into the workers' incoming letters, from number `*letters` on.
    pub(crate) fn receive<S>(
        mut message: &[u8],
        letters: &mut usize,
        workers: &mut [S],
        abroad: impl for<'a> Fn(&'a mut [S], EntityId) -> &'a mut Self,
    ) -> postcard::Result<()> {
        let (mut batch, mut stamp) = (Moment::NEVER, None);
        while !message.is_empty() {
            let line: Line<Item<E, T>>;
            (line, message) = postcard::take_from_bytes(message)?;
            match line {
                Line::Letter(sent) => (batch, *letters) = (sent, *letters + 1),
                Line::Stamp(sent) => stamp = Some(sent),
                Line::Item(time, phase, item) => {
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
