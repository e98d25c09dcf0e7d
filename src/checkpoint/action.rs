//! What can be pending for an entity, and its bytes. Mail between ranks uses the same.

use serde::Serialize;
use serde::de::{DeserializeOwned, Error as _};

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
    /// The number that tells the variants apart. The caller stores it.
    #[inline]
    pub(crate) fn form(&self) -> u8 {
        match self {
            Self::Plain(_) => 0,
            Self::Keyed(..) => 1,
            Self::Periodic(..) => 2,
            Self::Cancel(_) => 3,
            Self::Despawn(_) => 4,
        }
    }

    /// Writes all but the form. `due` is the ordinal of its time.
    #[inline]
    pub(crate) fn put(&self, due: u64, block: &mut Encoder) -> Result<(), CodecError>
    where
        E: Serialize,
        D: Serialize,
    {
        let event = match self {
            Self::Plain(event) => event,
            Self::Keyed(key, event) => key.put(due, block).map(|()| event)?,
            Self::Periodic(key, repeat, event) => {
                key.put(due, block)?;
                block.put(&(&repeat.period, repeat.count))?;
                event
            }
            Self::Cancel(key) | Self::Despawn(key) => return key.put(due, block),
        };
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
        if form == 0 {
            return event(block).map(Self::Plain);
        }
        let key = Key::take(due, block)?;
        match form {
            1 => Ok(Self::Keyed(key, event(block)?)),
            2 => {
                let (period, count) = block.take()?;
                Ok(Self::Periodic(key, Repeat { period, count }, event(block)?))
            }
            3 => Ok(Self::Cancel(key)),
            4 => Ok(Self::Despawn(key)),
            _ => Err(CodecError::custom("an event has an unknown form").into()),
        }
    }
}
