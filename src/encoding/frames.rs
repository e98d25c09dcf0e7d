//! The framing: a magic number, a version, frames of bytes, and an empty frame to mark the end.
//!
//! Every field is followed by the CRC-32 of all fields so far, so a frame that is lost, repeated or
//! moved is noticed too. The checksums are left out of the sum: a CRC over its own value is a
//! constant, which would forget all that came before.
//!
//! A writer only appends, so a file whose writer was killed yields each frame that is whole.

use std::io::{self, Read, Write};

use crc32fast::Hasher;

/// The first bytes of a file, which say what kind it is.
pub(crate) type Magic = [u8; 8];

/// Why the next frame could not be read.
#[derive(Debug)]
pub(crate) enum FrameError {
    Io(io::Error),
    /// The data starts with another magic number.
    Foreign,
    /// The data ends before the end mark.
    Truncated,
    /// A checksum does not match.
    Altered,
}

/// Appends frames to an output.
pub(crate) struct FrameWriter<W> {
    output: W,
    sum: Hasher,
}

impl<W: Write> FrameWriter<W> {
    pub(crate) fn start(mut output: W, magic: &Magic, version: u32) -> io::Result<Self> {
        output.write_all(magic)?;
        let sum = Hasher::new();
        let mut writer = Self { output, sum };
        writer.field(&version.to_le_bytes())?;
        Ok(writer)
    }

    /// Appends a frame, unless it is empty.
    pub(crate) fn write(&mut self, frame: &[u8]) -> io::Result<()> {
        match frame {
            [] => Ok(()),
            _ => self.frame(frame),
        }
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    /// Appends the end mark, and flushes.
    pub(crate) fn finish(mut self) -> io::Result<W> {
        self.frame(&[])?;
        self.output.flush()?;
        Ok(self.output)
    }

    fn frame(&mut self, frame: &[u8]) -> io::Result<()> {
        self.field(&(frame.len() as u64).to_le_bytes())?;
        self.field(frame)
    }

    fn field(&mut self, field: &[u8]) -> io::Result<()> {
        self.sum.update(field);
        self.output.write_all(field)?;
        let sum = self.sum.clone().finalize();
        self.output.write_all(&sum.to_le_bytes())
    }
}

/// Reads frames, and never a byte past the end mark.
pub(crate) struct FrameReader<R> {
    input: R,
    sum: Hasher,
}

impl<R: Read> FrameReader<R> {
    /// Also returns the version, which is for the caller to judge.
    pub(crate) fn start(input: R, magic: &Magic) -> Result<(Self, u32), FrameError> {
        let sum = Hasher::new();
        let mut reader = Self { input, sum };
        let mut buffer = Vec::new();
        let read = reader.fill(magic.len() as u64, &mut buffer);
        if !magic.starts_with(&buffer) {
            return Err(FrameError::Foreign);
        }
        read?;
        let version = u32::from_le_bytes(reader.fixed_field(&mut buffer)?);
        Ok((reader, version))
    }

    /// Replaces `frame` with the next one, once it has been checked. Returns `false` for the end mark.
    pub(crate) fn read(&mut self, frame: &mut Vec<u8>) -> Result<bool, FrameError> {
        let len = u64::from_le_bytes(self.fixed_field(frame)?);
        self.field(len, frame)?;
        Ok(len > 0)
    }

    #[cfg(feature = "serde")]
    pub(crate) fn into_input(self) -> R {
        self.input
    }

    fn fixed_field<const N: usize>(&mut self, buffer: &mut Vec<u8>) -> Result<[u8; N], FrameError> {
        self.field(N as u64, buffer)?;
        Ok(std::array::from_fn(|at| buffer[at]))
    }

    fn field(&mut self, len: u64, field: &mut Vec<u8>) -> Result<(), FrameError> {
        self.fill(len.saturating_add(4), field)?;
        let (content, sum) = field.split_at(field.len() - 4);
        self.sum.update(content);
        if sum != self.sum.clone().finalize().to_le_bytes() {
            return Err(FrameError::Altered);
        }
        field.truncate(content.len());
        Ok(())
    }

    /// The buffer grows with what arrives, and not with what `len` claims.
    fn fill(&mut self, len: u64, buffer: &mut Vec<u8>) -> Result<(), FrameError> {
        buffer.clear();
        let read = self.input.by_ref().take(len).read_to_end(buffer);
        if (read.map_err(FrameError::Io)? as u64) < len {
            return Err(FrameError::Truncated);
        }
        Ok(())
    }
}
