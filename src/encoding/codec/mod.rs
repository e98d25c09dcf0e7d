//! Users' values as CBOR (RFC 8949), which `minicbor` reads and writes.
//!
//! Values are shaped as in JSON: a struct is a map by field name, and a variant goes by its name. So
//! serde's attributes work, and types may change between writing and reading.
//!
//! The mapping from serde is ours, since the ready-made ones read `Some(None)` and `Some(())` back as
//! `None`, and spell out every name in every value. Here a *block* of values starts with an array of
//! the names that they use, and refers to those by number, as Packed CBOR does.

mod decode;
mod encode;
mod error;
mod names;
#[cfg(test)]
mod tests;
mod unsigned;

use std::cell::Cell;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use decode::Decoder;
pub(crate) use encode::Encoder;
pub(crate) use error::CodecError;

/// The simple values below this refer to the first names of a block.
const SHORT_NAMES: u8 = 20;
/// Tags the number of any later name.
const NAME_TAG: u8 = 6;
/// Tags the content of a `Some` that would otherwise read as `None`, or as such a `Some`.
const SOME_TAG: u8 = 7;

/// The first bytes of some CBOR items.
const NULL: u8 = 0xF6;
const SOME: u8 = 0xC0 | SOME_TAG;

/// How deeply a value may nest, so that no input can overflow the stack. Each collection, struct,
/// variant and `Some` is a level. Writing has the same limit, so what is written can be read.
const MAX_DEPTH: u32 = 512;

/// Stands in for `clone` where a type need not have it. It panics if the value does not come back.
pub(crate) fn copy<V: Serialize + DeserializeOwned>(value: &V) -> V {
    thread_local! {
        /// Kept for its memory.
        static SPARE: Cell<Option<Box<Encoder>>> = const { Cell::new(None) };
    }
    let mut encoder = SPARE.take().unwrap_or_default();
    let copy = encoder.round_trip(value);
    SPARE.set(Some(encoder));
    copy.unwrap_or_else(|error| panic!("an event could not be copied through serde: {error}"))
}

/// The value of a block that has just one.
pub(crate) fn from_bytes<V: DeserializeOwned>(block: &[u8]) -> Result<V, CodecError> {
    let mut decoder = Decoder::new(block)?;
    let value = decoder.take()?;
    match decoder.is_empty() {
        true => Ok(value),
        false => Err(CodecError::new("there is more after the value")),
    }
}
