//! What can be pending for an entity, and its bytes. Mail between ranks uses the same.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Serialize};

use super::rows::SERIAL;
use crate::encoding::codec::{CodecError, Decoder, Encoder};

/// `E` is an event, and `D` a delay.
pub(crate) enum Action<E, D> {
    Plain(E),
    Keyed(Key, E),
    Periodic(Key, Repeat<D>, E),
    /// Another entity's cancel of this key, on its way.
    Cancel(Key),
    Despawn(Key),
    Multicast(Option<Key>, Members, E),
    /// What sends the later occurrences of a periodic multicast.
    Series(Key, Repeat<D>, Members, E),
}

/// The numbers that tell actions apart.
pub(crate) mod form {
    pub(crate) const PLAIN: u8 = 0;
    pub(crate) const KEYED: u8 = 1;
    pub(crate) const PERIODIC: u8 = 2;
    pub(crate) const CANCEL: u8 = 3;
    pub(crate) const DESPAWN: u8 = 4;
    pub(crate) const MULTICAST: u8 = 5;
    pub(crate) const KEYED_MULTICAST: u8 = 6;
    pub(crate) const SERIES: u8 = 7;
}

/// The ids of a group or a multicast. The serde names are part of the format.
#[derive(Serialize, Deserialize)]
pub(crate) enum Members {
    All,
    /// The start and the end.
    Range(u64, u64),
    /// An ascending list, as the difference of each id from the one before, or from 0.
    Gaps(Vec<u64>),
    /// An earlier list of the checkpoint, by its number among them.
    Again(u64),
}

#[derive(Clone, Copy)]
pub(crate) struct Repeat<D> {
    pub(crate) period: D,
    /// How many occurrences have run.
    pub(crate) count: u64,
}

/// An event's key, without the receiver.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    /// The ordinal of the event's first time.
    pub(crate) time: u64,
    sender: u64,
    /// The low 31 bits of the sender's count of keys, above a bit that marks a periodic event.
    number: u32,
}

const ID_BITS: u32 = SERIAL.count_ones();

impl Key {
    /// The receiver and the rest of a key that serializes to these three numbers.
    #[inline]
    pub(crate) fn from_words([time, receiver, sender]: [u64; 3]) -> (u64, Self) {
        let count = (sender >> ID_BITS << 16 | receiver >> ID_BITS) as u32;
        let key = Self {
            time,
            sender: sender & SERIAL,
            number: count.rotate_left(1),
        };
        (receiver & SERIAL, key)
    }

    /// The inverse of [`from_words`](Self::from_words).
    #[inline]
    pub(crate) fn words(self, to: u64) -> [u64; 3] {
        let count = u64::from(self.number.rotate_right(1));
        let sender = self.sender | count >> 16 << ID_BITS;
        [self.time, to | count << ID_BITS, sender]
    }

    pub(super) fn is_periodic(self) -> bool {
        self.number & 1 == 1
    }

    /// Its time is mostly the `due` one, and then takes one byte.
    fn put(self, due: u64, block: &mut Encoder) -> Result<(), CodecError> {
        block.put(&(self.time ^ due, self.sender, self.number))
    }

    fn take(due: u64, block: &mut Decoder<'_>) -> Result<Self, CodecError> {
        match block.take::<(u64, _, _)>()? {
            (time, sender @ ..=SERIAL, number) => Ok(Self {
                time: time ^ due,
                sender,
                number,
            }),
            _ => Err(CodecError::custom("a key's sender is not an id")),
        }
    }
}

impl<E, D> Action<E, D> {
    /// The caller stores it.
    #[inline]
    pub(crate) fn form(&self) -> u8 {
        match self {
            Self::Plain(_) => form::PLAIN,
            Self::Keyed(..) => form::KEYED,
            Self::Periodic(..) => form::PERIODIC,
            Self::Cancel(_) => form::CANCEL,
            Self::Despawn(_) => form::DESPAWN,
            Self::Multicast(None, ..) => form::MULTICAST,
            Self::Multicast(..) => form::KEYED_MULTICAST,
            Self::Series(..) => form::SERIES,
        }
    }

    /// Writes all but the form. `due` is the ordinal of its time.
    #[inline]
    pub(crate) fn put(&self, due: u64, block: &mut Encoder) -> Result<(), CodecError>
    where
        E: Serialize,
        D: Serialize,
    {
        let (key, repeat, members, event) = match self {
            Self::Plain(event) => return block.put(event),
            Self::Cancel(key) | Self::Despawn(key) => return key.put(due, block),
            Self::Keyed(key, event) => (Some(*key), None, None, event),
            Self::Periodic(key, repeat, event) => (Some(*key), Some(repeat), None, event),
            Self::Multicast(key, members, event) => (*key, None, Some(members), event),
            Self::Series(key, repeat, members, event) => {
                (Some(*key), Some(repeat), Some(members), event)
            }
        };
        key.map_or(Ok(()), |key| key.put(due, block))?;
        repeat.map_or(Ok(()), |repeat| block.put(&(&repeat.period, repeat.count)))?;
        members.map_or(Ok(()), |members| block.put(members))?;
        block.put(event)
    }

    /// Reads what [`put`](Self::put) wrote, and has `event` read the event.
    #[inline]
    pub(crate) fn take<'de, X: From<CodecError>>(
        form: u8,
        due: u64,
        block: &mut Decoder<'de>,
        event: impl FnOnce(&mut Decoder<'de>) -> Result<E, X>,
    ) -> Result<Self, X>
    where
        D: DeserializeOwned,
    {
        if form == form::PLAIN {
            return event(block).map(Self::Plain);
        } else if form == form::MULTICAST {
            return Ok(Self::Multicast(None, block.take()?, event(block)?));
        }
        let key = Key::take(due, block)?;
        let mut repeat = || block.take().map(|(period, count)| Repeat { period, count });
        Ok(match form {
            form::KEYED => Self::Keyed(key, event(block)?),
            form::PERIODIC => Self::Periodic(key, repeat()?, event(block)?),
            form::CANCEL => Self::Cancel(key),
            form::DESPAWN => Self::Despawn(key),
            form::KEYED_MULTICAST => Self::Multicast(Some(key), block.take()?, event(block)?),
            form::SERIES => Self::Series(key, repeat()?, block.take()?, event(block)?),
            _ => return Err(CodecError::custom("an event has an unknown form").into()),
        })
    }
}
