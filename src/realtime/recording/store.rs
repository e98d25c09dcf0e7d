//! The calls that write and read a whole recording.

use std::io::{self, BufReader, Read, Write};

use super::error::ReadError;
use super::format::{self, FINISHED, UNFINISHED};
#[cfg(feature = "serde")]
use super::inputs::BySerde;
use super::inputs::{ByClosure, Decode};
use super::{Recording, version1};
use crate::time::Time;

/// Storing, with serde.
#[cfg(feature = "serde")]
impl<I, T: Time> Recording<I, T> {
    /// Writes the recording, in a format that later versions of cotick will read. `file` needs no
    /// buffering.
    ///
    /// # Errors
    ///
    /// The first error of `file`, or `InvalidData` for an input that fails to serialize.
    pub fn save_to(&self, file: impl Write) -> io::Result<()>
    where
        I: serde::Serialize,
    {
        format::write(file, self, BySerde::default())
    }

    /// Reads all of `file`, which [`save_to`](Self::save_to) or
    /// [`Pacer::record_to`](crate::realtime::Pacer::record_to) wrote under `name`.
    ///
    /// Fields and variants go by name, so the input's type may have changed as it could with JSON.
    ///
    /// # Errors
    ///
    /// As [`ReadError`] lists.
    pub fn load_from(file: impl Read, name: &str) -> Result<Self, ReadError>
    where
        I: serde::de::DeserializeOwned,
    {
        let version1 = |_: &mut dyn Read, _| Err(ReadError::WrongEncoding);
        Self::read_any_version(file, name, BySerde::default(), version1)
    }
}

/// Storing, with closures that turn one input into bytes and back.
impl<I, T: Time> Recording<I, T> {
    /// Writes the recording, in a format that later versions of cotick will read. `encode` appends one
    /// input to an empty buffer. `file` needs no buffering.
    ///
    /// # Errors
    ///
    /// The first error of `encode` or of `file`.
    pub fn write(
        &self,
        file: impl Write,
        encode: impl FnMut(&I, &mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        format::write(file, self, ByClosure(encode))
    }

    /// Reads all of `file`, which [`write`](Self::write) or
    /// [`Pacer::record_to_with`](crate::realtime::Pacer::record_to_with) wrote under `name`.
    /// `decode` gets each input's bytes, once they are known to be intact.
    ///
    /// Memory grows with the bytes that are really there, whatever lengths the file claims.
    ///
    /// # Errors
    ///
    /// As [`ReadError`] lists.
    pub fn read(
        file: impl Read,
        name: &str,
        decode: impl FnMut(&[u8]) -> Option<I>,
    ) -> Result<Self, ReadError> {
        Self::read_any_version(file, name, ByClosure(decode), |rest, ByClosure(decode)| {
            version1::read(rest, name, decode)
        })
    }

    fn read_any_version<D: Decode<I, T>>(
        file: impl Read,
        name: &str,
        decoder: D,
        read_version1: impl FnOnce(&mut dyn Read, D) -> Result<Self, ReadError>,
    ) -> Result<Self, ReadError> {
        let (mut file, mut start) = (BufReader::new(file), Vec::new());
        let mut head = file.by_ref().take(version1::START.len() as u64);
        head.read_to_end(&mut start).map_err(ReadError::Io)?;
        let recording = if start == version1::START {
            read_version1(&mut file, decoder)?
        } else {
            let magic = if start.starts_with(UNFINISHED) {
                UNFINISHED
            } else {
                FINISHED
            };
            format::read(start.chain(file), magic, name, decoder)?
        };
        let in_order = recording.inputs.is_sorted_by_key(|&(time, _)| time)
            && recording.checks.is_sorted_by_key(|check| check.end);
        in_order.then_some(recording).ok_or(ReadError::Altered)
    }
}
