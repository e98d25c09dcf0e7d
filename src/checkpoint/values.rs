//! Items, in postcard. An item is a head of ours and then values of the model's, all in one block.

use std::io::{Read, Write};

use postcard::ser_flavors::Flavor;
use serde::Serialize;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use super::blocks::{Sink, Source};
use super::{CheckpointError, Result, ensure};

/// A block ends with the item that takes it to this length.
const BLOCK: usize = 1 << 16;

/// Values up to this length are decoded again as they are saved. A larger one could double the
/// memory of a model that is mostly one value.
const MOST_REHEARSED: usize = 1 << 20;

pub(crate) struct Writer<'a> {
    sink: Sink<'a>,
    block: Vec<u8>,
}

impl<'a> Writer<'a> {
    pub(crate) fn start(output: &'a mut dyn Write) -> Result<Self> {
        Ok(Self {
            sink: Sink::start(output)?,
            block: Vec::new(),
        })
    }

    /// Starts an item.
    #[inline]
    pub(crate) fn head(&mut self, head: &impl Serialize) -> Result {
        if self.block.len() >= BLOCK {
            self.sink.block(&self.block)?;
            self.block.clear();
        }
        self.encode(head, "the engine's state")
    }

    /// Starts an item of a list.
    #[inline]
    pub(crate) fn element(&mut self, head: &impl Serialize) -> Result {
        self.head(&Some(head))
    }

    pub(crate) fn end_list(&mut self) -> Result {
        self.head(&None::<()>)
    }

    /// Adds a value to the item. Postcard writes some types that it cannot read, such as untagged
    /// enums, and that must come out now and not when the checkpoint is needed.
    #[inline]
    pub(crate) fn value<V: Serialize + DeserializeOwned>(
        &mut self,
        value: &V,
        what: &str,
    ) -> Result {
        let start = self.block.len();
        self.encode(value, what)?;
        let bytes = &self.block[start..];
        if bytes.len() <= MOST_REHEARSED
            && !matches!(postcard::take_from_bytes::<V>(bytes), Ok((_, [])))
        {
            return Err(CheckpointError::Unsavable(format!(
                "{what} does not deserialize from what it serializes to; untagged and internally \
                 tagged enums and `skip_serializing_if` are not supported"
            )));
        }
        Ok(())
    }

    #[inline]
    fn encode(&mut self, value: &impl Serialize, what: &str) -> Result {
        postcard::serialize_with_flavor(value, Append(&mut self.block)).map_err(|error| {
            CheckpointError::Unsavable(format!("{what} failed to serialize ({error})"))
        })
    }

    pub(crate) fn finish(mut self) -> Result {
        self.sink.block(&self.block)?;
        self.sink.finish()
    }
}

struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

pub(crate) struct Reader<'a> {
    source: Source<'a>,
    block: Vec<u8>,
    /// How much of the block has been decoded.
    at: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn start(input: &'a mut dyn Read) -> Result<Self> {
        Ok(Self {
            source: Source::start(input)?,
            block: Vec::new(),
            at: 0,
        })
    }

    /// Starts an item. In a list, `H` is an `Option`.
    #[inline]
    pub(crate) fn head<H: DeserializeOwned>(&mut self) -> Result<H> {
        self.refill()?;
        ensure(!self.block.is_empty(), "a part is missing")?;
        self.decode()
            .map_err(|_| CheckpointError::Inconsistent("a time, tag or number is not valid"))
    }

    /// The item's next value.
    #[inline]
    pub(crate) fn value<V: DeserializeOwned>(&mut self, what: &str) -> Result<V> {
        self.decode().map_err(|error| {
            CheckpointError::WrongModel(format!("{what} failed to deserialize ({error})"))
        })
    }

    pub(crate) fn finish(mut self) -> Result {
        self.refill()?;
        ensure(self.block.is_empty(), "there is more after the last part")
    }

    #[inline]
    fn refill(&mut self) -> Result {
        if self.at == self.block.len() {
            self.at = 0;
            self.source.block(&mut self.block)?;
        }
        Ok(())
    }

    #[inline]
    fn decode<V: DeserializeOwned>(&mut self) -> postcard::Result<V> {
        let (value, rest) = postcard::take_from_bytes(&self.block[self.at..])?;
        self.at = self.block.len() - rest.len();
        Ok(value)
    }
}

/// Stands in for `clone` in a periodic event that was loaded, so that loading needs no `Clone`.
/// The event has made this same trip once already.
pub(crate) fn copy<E: Serialize + DeserializeOwned>(event: &E) -> E {
    postcard::to_extend(event, SmallVec::<[u8; 64]>::new())
        .and_then(|bytes| postcard::from_bytes(&bytes))
        .expect("a periodic event from a checkpoint is copied by serializing it")
}
