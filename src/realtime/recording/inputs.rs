//! Inputs as bytes, by the user's closures or by serde. A *block* holds inputs of one time.

use std::io;

use super::bytes::{Fields, put_bytes};
use super::error::ReadError;
#[cfg(feature = "serde")]
use crate::encoding::codec::{Decoder, Encoder};

/// What a file's blocks are. The numbers are stored.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    /// A byte string for each input.
    Closure = 0,
    /// A block of the codec that checkpoints use.
    #[cfg(feature = "serde")]
    Serde = 1,
}

pub(crate) trait Encode<I, T> {
    fn encoding(&self) -> Encoding;

    /// Appends the block of `inputs`, without their times.
    fn encode(&mut self, inputs: &[(T, I)], block: &mut Vec<u8>) -> io::Result<()>;
}

pub(super) trait Decode<I, T> {
    const ENCODING: Encoding;

    /// Appends the inputs of `block` to those that have been read, each with `time`.
    fn decode(&mut self, block: &[u8], time: T, inputs: &mut Vec<(T, I)>) -> Result<(), ReadError>;
}

pub(crate) struct ByClosure<F>(pub(crate) F);

impl<I, T, F: FnMut(&I, &mut Vec<u8>) -> io::Result<()>> Encode<I, T> for ByClosure<F> {
    fn encoding(&self) -> Encoding {
        Encoding::Closure
    }

    fn encode(&mut self, inputs: &[(T, I)], block: &mut Vec<u8>) -> io::Result<()> {
        let mut bytes = Vec::new();
        for (_, input) in inputs {
            bytes.clear();
            self.0(input, &mut bytes)?;
            put_bytes(block, &bytes);
        }
        Ok(())
    }
}

impl<I, T: Copy, F: FnMut(&[u8]) -> Option<I>> Decode<I, T> for ByClosure<F> {
    const ENCODING: Encoding = Encoding::Closure;

    fn decode(&mut self, block: &[u8], time: T, inputs: &mut Vec<(T, I)>) -> Result<(), ReadError> {
        let mut block = Fields(block);
        while !block.is_empty() {
            let input = self.0(block.bytes()?).ok_or(ReadError::Input(inputs.len() as u64))?;
            inputs.push((time, input));
        }
        Ok(())
    }
}

#[cfg(feature = "serde")]
#[derive(Default)]
pub(crate) struct BySerde(Encoder);

#[cfg(feature = "serde")]
impl<I: serde::Serialize, T> Encode<I, T> for BySerde {
    fn encoding(&self) -> Encoding {
        Encoding::Serde
    }

    fn encode(&mut self, inputs: &[(T, I)], block: &mut Vec<u8>) -> io::Result<()> {
        let put = inputs.iter().try_for_each(|(_, input)| self.0.put(input));
        self.0.finish_into(block);
        put.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }
}

#[cfg(feature = "serde")]
impl<I: serde::de::DeserializeOwned, T: Copy> Decode<I, T> for BySerde {
    const ENCODING: Encoding = Encoding::Serde;

    fn decode(&mut self, block: &[u8], time: T, inputs: &mut Vec<(T, I)>) -> Result<(), ReadError> {
        let mut block = Decoder::new(block).map_err(|_| ReadError::Altered)?;
        while !block.is_empty() {
            let input = block.take().map_err(|error| ReadError::InputType {
                index: inputs.len() as u64,
                reason: error.to_string(),
            })?;
            inputs.push((time, input));
        }
        Ok(())
    }
}
