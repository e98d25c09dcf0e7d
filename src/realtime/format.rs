//! A recording as a file.
//!
//! | part | size |
//! |---|---|
//! | `cotickRC` | 8 bytes |
//! | version, and the body's length | 8 bytes each, little-endian |
//! | body | that length |
//! | the body's [`Checksum`] | 8 bytes, little-endian |
//!
//! Numbers in the body are LEB128, and byte strings and lists start with their length. It holds the
//! name, the time type, the set-up, the start, the end, the number of ticks, the inputs (time,
//! bytes) and the checks (tick, time, checksum). A time is stored as its ordinal.

use std::any::TypeId;
use std::fmt;
use std::hash::Hasher;
use std::io::{self, Read, Write};

use super::recording::Check;
use super::{Checksum, Recording};
use crate::{FloatTime, Nanos, Time};

const MAGIC: &[u8; 8] = b"cotickRC";
const VERSION: u64 = 1;

/// Storing.
impl<I, T: Time> Recording<I, T> {
    /// Writes the recording, in a format that later versions of cotick will read. `encode` appends one
    /// input to an empty buffer. The file is put together in memory, so `file` needs no buffering.
    ///
    /// # Errors
    ///
    /// The first error of `encode` or of `file`.
    pub fn write(
        &self,
        mut file: impl Write,
        mut encode: impl FnMut(&I, &mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut body = Body(Vec::new());
        body.put_bytes(self.name.as_bytes());
        body.put_bytes(time_name::<T>().as_bytes());
        body.put_bytes(&self.setup);
        body.put([self.start.ordinal(), self.end.ordinal(), self.ticks]);
        body.put([self.inputs.len() as u64]);
        let mut encoded = Vec::new();
        for (time, input) in &self.inputs {
            encoded.clear();
            encode(input, &mut encoded)?;
            body.put([time.ordinal()]);
            body.put_bytes(&encoded);
        }
        body.put([self.checks.len() as u64]);
        for check in &self.checks {
            body.put([check.tick, check.end.ordinal(), check.checksum]);
        }

        let Body(body) = body;
        let length = body.len() as u64;
        file.write_all([*MAGIC, VERSION.to_le_bytes(), length.to_le_bytes()].as_flattened())?;
        file.write_all(&body)?;
        file.write_all(&checksum(&body).to_le_bytes())?;
        file.flush()
    }

    /// Reads all of `file` as a recording that was made under `name`. `decode` gets each input's
    /// bytes, once the whole file is known to be intact.
    ///
    /// Memory grows with the bytes that are really there, whatever lengths the file claims.
    ///
    /// # Errors
    ///
    /// As [`ReadError`] lists.
    pub fn read(
        file: impl Read,
        name: &str,
        mut decode: impl FnMut(&[u8]) -> Option<I>,
    ) -> Result<Self, ReadError> {
        let body = unwrap(file)?;
        let mut body = Body(&body[..]);
        for expected in [name, time_name::<T>()] {
            let found = body.bytes()?;
            if found != expected.as_bytes() {
                return Err(ReadError::WrongModel {
                    expected: expected.into(),
                    found: String::from_utf8_lossy(found).into(),
                });
            }
        }
        let mut recording = Self::new(name.into(), body.bytes()?.into(), body.time()?);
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
        let in_order = recording.inputs.is_sorted_by_key(|&(time, _)| time)
            && recording.checks.is_sorted_by_key(|check| check.end);
        let sound = in_order && body.0.is_empty();
        sound.then_some(recording).ok_or(ReadError::Altered)
    }
}

/// The body of a file whose header and checksum are right.
fn unwrap(mut file: impl Read) -> Result<Vec<u8>, ReadError> {
    let mut up_to = |count| {
        let mut bytes = Vec::new();
        let read = file.by_ref().take(count).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(ReadError::Io)
    };
    let word = |bytes: Vec<u8>| {
        let bytes = bytes.try_into().map_err(|_| ReadError::Truncated);
        bytes.map(u64::from_le_bytes)
    };
    if !MAGIC.starts_with(&up_to(8)?) {
        return Err(ReadError::NotARecording);
    }
    match word(up_to(8)?)? {
        0 => return Err(ReadError::Altered),
        VERSION => {}
        newer => return Err(ReadError::Newer(newer)),
    }
    let length = word(up_to(8)?)?;
    let body = up_to(length)?;
    let intact = word(up_to(8)?)? == checksum(&body) && up_to(1)?.is_empty();
    intact.then_some(body).ok_or(ReadError::Altered)
}

fn checksum(body: &[u8]) -> u64 {
    let mut checksum = Checksum::default();
    checksum.write(body);
    checksum.finish()
}

/// Not `type_name`, which may change with the compiler.
fn time_name<T: Time>() -> &'static str {
    macro_rules! names {
        ($($time:ty)*) => { [$((TypeId::of::<$time>(), concat!(stringify!($time), " times"))),*] };
    }
    let names = names!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize Nanos FloatTime);
    let name = names.into_iter().find(|&(id, _)| id == TypeId::of::<T>());
    name.expect("`Time` is sealed, and all its types are listed")
        .1
}

struct Body<B>(B);

impl Body<Vec<u8>> {
    fn put<const N: usize>(&mut self, numbers: [u64; N]) {
        for mut number in numbers {
            while number >= 0x80 {
                self.0.push(number as u8 | 0x80);
                number >>= 7;
            }
            self.0.push(number as u8);
        }
    }

    fn put_bytes(&mut self, bytes: &[u8]) {
        self.put([bytes.len() as u64]);
        self.0.extend_from_slice(bytes);
    }
}

impl<'a> Body<&'a [u8]> {
    fn number(&mut self) -> Result<u64, ReadError> {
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

    fn bytes(&mut self) -> Result<&'a [u8], ReadError> {
        let length = usize::try_from(self.number()?).unwrap_or(usize::MAX);
        self.0.split_off(..length).ok_or(ReadError::Altered)
    }

    fn time<T: Time>(&mut self) -> Result<T, ReadError> {
        let ordinal = self.number()?;
        let time = T::from_ordinal(ordinal);
        // Only a NaN is unequal to itself, and only -0.0 equals zero without having its ordinal.
        let sound = time.ordinal() == ordinal
            && time == T::from_ordinal(ordinal)
            && (time == T::ZERO) == (ordinal == T::ZERO.ordinal());
        sound.then_some(time).ok_or(ReadError::Altered)
    }
}

/// Why a file could not be read as a [`Recording`].
#[non_exhaustive]
pub enum ReadError {
    /// Reading failed.
    Io(io::Error),
    /// It is some other kind of file.
    NotARecording,
    /// It has this version of the format, which came after this version of cotick.
    Newer(u64),
    /// It ends too soon.
    Truncated,
    /// It has been changed since it was written.
    Altered,
    /// It was made under another name, or with another type of time.
    WrongModel {
        /// The name or type that was asked for.
        expected: String,
        /// The one in the file.
        found: String,
    },
    /// `decode` refused the input with this index.
    Input(u64),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => write!(f, "the recording could not be read: {error}"),
            Self::NotARecording => f.write_str("this is not a cotick recording"),
            Self::Newer(version) => write!(
                f,
                "the recording has format {version}, and this cotick reads up to {VERSION}"
            ),
            Self::Truncated => f.write_str("the recording is cut short"),
            Self::Altered => f.write_str("the recording is damaged"),
            Self::WrongModel { expected, found } => {
                write!(f, "the recording is for {found:?}, not for {expected:?}")
            }
            Self::Input(index) => write!(f, "input {index} of the recording cannot be decoded"),
        }
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ReadError {}
