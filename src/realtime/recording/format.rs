//! Version 2 of the format: a log, in the frames that checkpoints use.
//!
//! The first frame holds the header and the inputs' encoding. Each later one holds whole entries,
//! which begin with their kind:
//!
//! | kind | entry | fields |
//! |---|---|---|
//! | 0 | inputs | time, block |
//! | 1 | a tick has begun | its end |
//! | 2 | a checksum | tick, end, checksum |
//! | 3 | ticks are complete | their end, the next tick |
//! | 4 | ticks were undone | their start, the first of them |
//!
//! A file that is still being written has a magic number of its own, until its end mark is on disk.
//! That tells a file whose writer was killed, which is read as far as it goes, from one that was cut.

use std::io::{self, BufWriter, Read, Write};

use super::bytes::{Fields, put_bytes, put_numbers};
use super::error::ReadError;
use super::inputs::{Decode, Encode, Encoding};
use super::{Change, Check, Recording, header};
use crate::encoding::frames::{FrameError, FrameReader, FrameWriter, Magic};
use crate::time::Time;

pub(super) const FINISHED: &Magic = b"cotickRC";
pub(super) const UNFINISHED: &Magic = b"cotickRO";
const VERSION: u32 = 2;

const INPUTS: u64 = 0;
const BEGIN: u64 = 1;
const CHECK: u64 = 2;
const COMPLETE: u64 = 3;
const UNDO: u64 = 4;

/// A recording in memory is written in frames of about this many bytes.
const FRAME_BYTES: usize = 1 << 16;

/// Writes all that comes before the entries.
pub(super) fn start<I, T: Time, W: Write>(
    file: W,
    magic: &Magic,
    recording: &Recording<I, T>,
    encoding: Encoding,
) -> io::Result<FrameWriter<BufWriter<W>>> {
    let mut frame = Vec::new();
    header::put(&mut frame, recording);
    put_numbers(&mut frame, [encoding as u64]);
    let mut frames = FrameWriter::start(BufWriter::new(file), magic, VERSION)?;
    frames.write(&frame)?;
    Ok(frames)
}

/// Appends the entry for `inputs`, which have one time, unless there are none.
pub(super) fn put_inputs<I, T: Time>(
    entries: &mut Vec<u8>,
    inputs: &[(T, I)],
    encoder: &mut (impl Encode<I, T> + ?Sized),
) -> io::Result<()> {
    if let Some((time, _)) = inputs.first() {
        let mut block = Vec::new();
        encoder.encode(inputs, &mut block)?;
        put_numbers(entries, [INPUTS, time.ordinal()]);
        put_bytes(entries, &block);
    }
    Ok(())
}

pub(super) fn put_change<T: Time>(entries: &mut Vec<u8>, change: Change<T>) {
    match change {
        Change::Begin { end } => put_numbers(entries, [BEGIN, end.ordinal()]),
        Change::Check(check) => {
            let end = check.end.ordinal();
            put_numbers(entries, [CHECK, check.tick, end, check.checksum]);
        }
        Change::Complete { end, ticks } => put_numbers(entries, [COMPLETE, end.ordinal(), ticks]),
        Change::Undo { end, ticks } => put_numbers(entries, [UNDO, end.ordinal(), ticks]),
    }
}

/// Writes a whole recording.
pub(super) fn write<I, T: Time>(
    file: impl Write,
    recording: &Recording<I, T>,
    mut encoder: impl Encode<I, T>,
) -> io::Result<()> {
    let mut frames = start(file, FINISHED, recording, encoder.encoding())?;
    let mut entries = Vec::new();
    let mut write_if_over = |bytes: usize, entries: &mut Vec<u8>| {
        if entries.len() > bytes {
            frames.write(entries)?;
            entries.clear();
        }
        io::Result::Ok(())
    };
    for inputs in recording.inputs.chunk_by(|a, b| a.0 == b.0) {
        put_inputs(&mut entries, inputs, &mut encoder)?;
        write_if_over(FRAME_BYTES, &mut entries)?;
    }
    for &check in &recording.checks {
        put_change(&mut entries, Change::Check(check));
        write_if_over(FRAME_BYTES, &mut entries)?;
    }
    let (end, ticks) = (recording.end, recording.ticks);
    put_change(&mut entries, Change::Complete { end, ticks });
    write_if_over(0, &mut entries)?;
    frames.finish().map(drop)
}

/// Reads all of `file`, which must start with `magic`.
pub(super) fn read<I, T: Time, D: Decode<I, T>>(
    mut file: impl Read,
    magic: &Magic,
    name: &str,
    mut decoder: D,
) -> Result<Recording<I, T>, ReadError> {
    let mut frames = match FrameReader::start(&mut file, magic)? {
        (frames, VERSION) => frames,
        (_, ..VERSION) => return Err(ReadError::Altered),
        (_, newer) => return Err(ReadError::Newer(newer.into())),
    };
    let mut frame = Vec::new();
    frames.read(&mut frame)?;
    let mut fields = Fields(&frame);
    let mut recording = header::read(&mut fields, name)?;
    if fields.number()? != D::ENCODING as u64 {
        return Err(ReadError::WrongEncoding);
    }
    loop {
        match frames.read(&mut frame) {
            Ok(true) => read_entries(Fields(&frame), &mut recording, &mut decoder)?,
            Ok(false) => break,
            Err(FrameError::Truncated) if magic == UNFINISHED => {
                recording.interrupted = true;
                return Ok(recording);
            }
            Err(error) => return Err(error.into()),
        }
    }
    match file
        .take(1)
        .read_to_end(&mut frame)
        .map_err(ReadError::Io)?
    {
        0 => Ok(recording),
        _ => Err(ReadError::Altered),
    }
}

fn read_entries<I, T: Time>(
    mut fields: Fields<'_>,
    recording: &mut Recording<I, T>,
    decoder: &mut impl Decode<I, T>,
) -> Result<(), ReadError> {
    while !fields.is_empty() {
        let change = match fields.number()? {
            INPUTS => {
                let (time, block) = (fields.time()?, fields.bytes()?);
                decoder.decode(block, time, &mut recording.inputs)?;
                continue;
            }
            BEGIN => Change::Begin {
                end: fields.time()?,
            },
            CHECK => Change::Check(Check {
                tick: fields.number()?,
                end: fields.time()?,
                checksum: fields.number()?,
            }),
            COMPLETE => Change::Complete {
                end: fields.time()?,
                ticks: fields.number()?,
            },
            UNDO => Change::Undo {
                end: fields.time()?,
                ticks: fields.number()?,
            },
            _ => return Err(ReadError::Altered),
        };
        recording.apply(change);
    }
    Ok(())
}
