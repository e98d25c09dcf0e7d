//! The fields with which every version of the format begins: the name, the type of time, the
//! set-up and the start.

use std::any::TypeId;

use super::Recording;
use super::bytes::{Fields, put_bytes, put_numbers};
use super::error::ReadError;
use crate::time::{FloatTime, Nanos, Time};

pub(super) fn put<I, T: Time>(output: &mut Vec<u8>, recording: &Recording<I, T>) {
    put_bytes(output, recording.name.as_bytes());
    put_bytes(output, time_name::<T>().as_bytes());
    put_bytes(output, &recording.setup);
    put_numbers(output, [recording.start.ordinal()]);
}

/// Returns a recording with no ticks yet.
pub(super) fn read<I, T: Time>(
    fields: &mut Fields<'_>,
    name: &str,
) -> Result<Recording<I, T>, ReadError> {
    for expected in [name, time_name::<T>()] {
        let found = fields.bytes()?;
        if found != expected.as_bytes() {
            return Err(ReadError::WrongModel {
                expected: expected.into(),
                found: String::from_utf8_lossy(found).into(),
            });
        }
    }
    let (setup, start) = (fields.bytes()?, fields.time()?);
    Ok(Recording::new(name.into(), setup.into(), start))
}

/// These names are stored, and differ from those in checkpoints. `type_name` may change with the compiler.
fn time_name<T: Time>() -> &'static str {
    macro_rules! names {
        ($($time:ty)*) => { [$((TypeId::of::<$time>(), concat!(stringify!($time), " times"))),*] };
    }
    let names = names!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize Nanos FloatTime);
    let name = names.into_iter().find(|&(id, _)| id == TypeId::of::<T>());
    name.expect("`Time` is sealed, and all its types are listed")
        .1
}
