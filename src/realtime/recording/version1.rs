//! Reads version 1 of the format.
//!
//! | part | size |
//! |---|---|
//! | `cotickRC` | 8 bytes |
//! | version, and the body's length | 8 bytes each, little-endian |
//! | body | that length |
//! | the body's [`Checksum`] | 8 bytes, little-endian |
//!
//! The body holds the header, the end, the number of ticks, the inputs (time, bytes) and the checks
//! (tick, time, checksum). Each list starts with its length.

use std::hash::Hasher;
use std::io::Read;

use super::bytes::Fields;
use super::error::ReadError;
use super::{Check, Recording, header};
use crate::realtime::checksum::Checksum;
use crate::time::Time;

/// The magic number and the version. Later versions have a checksum where this has its last zeros.
pub(super) const START: &[u8; 16] = b"cotickRC\x01\0\0\0\0\0\0\0";

/// Reads what follows [`START`].
pub(super) fn read<I, T: Time>(
    file: impl Read,
    name: &str,
    mut decode: impl FnMut(&[u8]) -> Option<I>,
) -> Result<Recording<I, T>, ReadError> {
    let body = checked_body(file)?;
    let mut body = Fields(&body);
    let mut recording = header::read(&mut body, name)?;
    (recording.end, recording.ticks) = (body.time()?, body.number()?);
    for index in 0..body.number()? {
        let (time, input) = (body.time()?, decode(body.bytes()?));
        let input = input.ok_or(ReadError::Input(index))?;
        recording.inputs.push((time, input));
    }
    for _ in 0..body.number()? {
        recording.checks.push(Check {
            tick: body.number()?,
            end: body.time()?,
            checksum: body.number()?,
        });
    }
    body.is_empty()
        .then_some(recording)
        .ok_or(ReadError::Altered)
}

fn checked_body(mut file: impl Read) -> Result<Vec<u8>, ReadError> {
    let mut up_to = |count| {
        let mut bytes = Vec::new();
        let read = file.by_ref().take(count).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(ReadError::Io)
    };
    let word = |bytes: Vec<u8>| {
        let bytes = bytes.try_into().map_err(|_| ReadError::Truncated);
        bytes.map(u64::from_le_bytes)
    };
    let length = word(up_to(8)?)?;
    let body = up_to(length)?;
    let mut checksum = Checksum::default();
    checksum.write(&body);
    let intact = word(up_to(8)?)? == checksum.finish() && up_to(1)?.is_empty();
    intact.then_some(body).ok_or(ReadError::Altered)
}
