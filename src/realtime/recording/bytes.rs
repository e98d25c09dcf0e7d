//! The fields of a recording. Numbers are LEB128, a byte string starts with its length, and a time
//! is its ordinal.

use super::error::ReadError;
use crate::time::Time;

pub(super) fn put_numbers<const N: usize>(output: &mut Vec<u8>, numbers: [u64; N]) {
    for mut number in numbers {
        while number >= 0x80 {
            output.push(number as u8 | 0x80);
            number >>= 7;
        }
        output.push(number as u8);
    }
}

pub(super) fn put_bytes(output: &mut Vec<u8>, bytes: &[u8]) {
    put_numbers(output, [bytes.len() as u64]);
    output.extend_from_slice(bytes);
}

/// The fields that have yet to be read. Their checksum has matched, so any fault is an alteration.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Fields<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn number(&mut self) -> Result<u64, ReadError> {
        let mut number = 0_u128;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.0.split_off_first().ok_or(ReadError::Altered)?;
            number |= u128::from(byte & 0x7F) << shift;
            if byte & 0x80 == 0 {
                return number.try_into().map_err(|_| ReadError::Altered);
            }
        }
        Err(ReadError::Altered)
    }

    pub(super) fn bytes(&mut self) -> Result<&'a [u8], ReadError> {
        let length = usize::try_from(self.number()?).unwrap_or(usize::MAX);
        self.0.split_off(..length).ok_or(ReadError::Altered)
    }

    pub(super) fn time<T: Time>(&mut self) -> Result<T, ReadError> {
        T::checked_from_ordinal(self.number()?).ok_or(ReadError::Altered)
    }
}
