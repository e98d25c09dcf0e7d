//! The framing: a header, then blocks, then an empty block.
//!
//! Every field is followed by the CRC-32 of all fields so far, so a block that is lost, repeated or
//! moved is noticed too. The checksums are left out of the sum: a CRC over its own value is a
//! constant, which would forget all that came before.

use std::io::{Read, Write};

use crc32fast::Hasher;

use super::{CheckpointError, Result, ensure};

const MAGIC: &[u8; 8] = b"\x89cotick\n";
pub(super) const VERSION: u32 = 1;

/// Writes blocks.
pub(super) struct Sink<'a> {
    output: &'a mut dyn Write,
    sum: Hasher,
}

impl<'a> Sink<'a> {
    pub(super) fn start(output: &'a mut dyn Write) -> Result<Self> {
        output.write_all(MAGIC)?;
        let sum = Hasher::new();
        let mut sink = Self { output, sum };
        sink.field(&VERSION.to_le_bytes())?;
        Ok(sink)
    }

    pub(super) fn block(&mut self, block: &[u8]) -> Result {
        self.field(&(block.len() as u64).to_le_bytes())?;
        self.field(block)
    }

    pub(super) fn finish(mut self) -> Result {
        self.block(&[])?;
        Ok(self.output.flush()?)
    }

    fn field(&mut self, field: &[u8]) -> Result {
        self.sum.update(field);
        self.output.write_all(field)?;
        let sum = self.sum.clone().finalize();
        Ok(self.output.write_all(&sum.to_le_bytes())?)
    }
}

/// Reads blocks, and never a byte past the last.
pub(super) struct Source<'a> {
    input: &'a mut dyn Read,
    sum: Hasher,
}

impl<'a> Source<'a> {
    pub(super) fn start(input: &'a mut dyn Read) -> Result<Self> {
        let sum = Hasher::new();
        let mut source = Self { input, sum };
        let mut buffer = Vec::new();
        let magic = source.read(MAGIC.len() as u64, &mut buffer);
        if !MAGIC.starts_with(&buffer) {
            return Err(CheckpointError::NotACheckpoint);
        }
        magic?;
        let version = u32::from_le_bytes(source.fixed_field(&mut buffer)?);
        if version > VERSION {
            return Err(CheckpointError::Newer(version));
        }
        ensure(version > 0, "there is no version 0")?;
        Ok(source)
    }

    /// Replaces `block` with the next one, once it has been checked.
    pub(super) fn block(&mut self, block: &mut Vec<u8>) -> Result {
        let len = u64::from_le_bytes(self.fixed_field(block)?);
        self.field(len, block)
    }

    fn fixed_field<const N: usize>(&mut self, buffer: &mut Vec<u8>) -> Result<[u8; N]> {
        self.field(N as u64, buffer)?;
        Ok(std::array::from_fn(|at| buffer[at]))
    }

    fn field(&mut self, len: u64, field: &mut Vec<u8>) -> Result {
        self.read(len.saturating_add(4), field)?;
        let (content, sum) = field.split_at(field.len() - 4);
        self.sum.update(content);
        if sum != self.sum.clone().finalize().to_le_bytes() {
            return Err(CheckpointError::Altered);
        }
        field.truncate(content.len());
        Ok(())
    }

    /// The buffer grows with what arrives, and not with what `len` claims.
    fn read(&mut self, len: u64, buffer: &mut Vec<u8>) -> Result {
        buffer.clear();
        if (self.input.take(len).read_to_end(buffer)? as u64) < len {
            return Err(CheckpointError::Truncated);
        }
        Ok(())
    }
}
