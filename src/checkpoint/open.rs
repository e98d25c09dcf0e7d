//! A checkpoint between its header and the rest.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;

use super::check::Checker;
use super::error::{CheckpointError, ensure};
use super::file::naming;
use super::reader::Reader;
use super::rows::{Head, Header, Kind, Row};
use super::upgrade::Upgrade;
use super::{MAGIC, Result, VERSION, version1};
use crate::encoding::codec;
use crate::encoding::frames::FrameReader;
use crate::time::Time;

/// A checkpoint that is open but not yet loaded, so that its model version can choose how.
///
/// [`Simulation::from_checkpoint`](crate::Simulation::from_checkpoint) loads it as it is, and
/// [`Simulation::upgrade`](crate::Simulation::upgrade), which has an example, converts it. An
/// [`Executor`](crate::Executor) has the same two.
pub struct Checkpoint<R = File> {
    frames: FrameReader<R>,
    header: Header,
    /// Present in version 1 of the format, whose header does not fill its frame.
    version1: Option<version1::Start>,
    /// Whether the input must end with the checkpoint.
    is_whole_input: bool,
}

/// Replaces its argument with the next frame, and returns `false` at the end.
pub(super) type Frames<'a> = &'a mut dyn FnMut(&mut Vec<u8>) -> Result<bool>;

/// A version of the format, after its header.
pub(super) trait Format<E, M, W, R, T: Time> {
    fn head(&mut self, types: &mut Upgrade<'_, E, M, W, R>) -> Result<Head<E, W, T>>;

    /// Reads up to the checkpoint's end.
    fn rows(
        &mut self,
        types: &mut Upgrade<'_, E, M, W, R>,
        sink: impl FnMut(Row<E, M, R, T>) -> Result,
    ) -> Result;
}

impl Checkpoint {
    /// Opens the checkpoint at `path`, and reads only its header.
    ///
    /// # Errors
    ///
    /// If reading fails, or the file does not start as a checkpoint that this library can read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|error| naming(path, error))?;
        Ok(Self {
            is_whole_input: true,
            ..Self::from_reader(file)?
        })
    }
}

impl<I: Read> Checkpoint<I> {
    /// As [`open`](Checkpoint::open), from any reader. It needs no buffer, and loading leaves it at
    /// the checkpoint's end.
    ///
    /// # Errors
    ///
    /// As `open`.
    pub fn from_reader(input: I) -> Result<Self> {
        let (mut frames, version) = FrameReader::start(input, MAGIC)?;
        if version > VERSION {
            return Err(CheckpointError::Newer(version));
        }
        ensure(version > 0, "there is no version 0")?;
        let mut frame = Vec::new();
        ensure(frames.read(&mut frame)?, "a part is missing")?;
        let (header, version1) = match version {
            1 => version1::start(frame).map(|(header, start)| (header, Some(start)))?,
            _ => (codec::from_bytes(&frame)?, None),
        };
        Ok(Self {
            frames,
            header,
            version1,
            is_whole_input: false,
        })
    }

    /// The [model version](crate::Simulation::model_version) of the run that was saved. It is 0 if
    /// that had none.
    pub fn model_version(&self) -> u32 {
        self.header.model_version
    }

    /// Makes a run from the head with `start`, and gives it each row with `add`. Both have been checked.
    pub(crate) fn load<S, E, M, W, R, T>(
        mut self,
        kind: Kind,
        types: Upgrade<'_, E, M, W, R>,
        start: impl FnOnce(Head<E, W, T>) -> Result<S>,
        add: impl FnMut(&mut S, Row<E, M, R, T>) -> Result,
    ) -> Result<S>
    where
        E: DeserializeOwned,
        M: DeserializeOwned,
        W: DeserializeOwned,
        R: DeserializeOwned,
        T: Time<Delay: DeserializeOwned> + DeserializeOwned,
    {
        let header = self.header;
        if header.kind != kind {
            return Err(CheckpointError::WrongKind);
        } else if header.time != T::NAME {
            let (saved, expected) = (header.time, T::NAME.into());
            return Err(CheckpointError::WrongTime { saved, expected });
        }
        let frames: Frames<'_> = &mut |frame| Ok(self.frames.read(frame)?);
        let run = match self.version1 {
            None => read(Reader { frames, header }, kind, types, start, add),
            Some(first) => read(first.reader(frames, kind), kind, types, start, add),
        }?;
        let mut rest = self.frames.into_input().take(1);
        if self.is_whole_input && io::copy(&mut rest, &mut io::sink())? > 0 {
            return Err(CheckpointError::Altered);
        }
        Ok(run)
    }
}

fn read<S, E, M, W, R, T: Time>(
    mut format: impl Format<E, M, W, R, T>,
    kind: Kind,
    mut types: Upgrade<'_, E, M, W, R>,
    start: impl FnOnce(Head<E, W, T>) -> Result<S>,
    mut add: impl FnMut(&mut S, Row<E, M, R, T>) -> Result,
) -> Result<S> {
    let mut head = format.head(&mut types)?;
    head.model_version = types.model_version.unwrap_or(head.model_version);
    let mut checker = Checker::new(kind, &head)?;
    let mut run = start(head)?;
    format.rows(&mut types, |row| {
        checker.check(&row)?;
        add(&mut run, row)
    })?;
    Ok(run)
}

impl<R> fmt::Debug for Checkpoint<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint")
            .field("kind", &self.header.kind)
            .field("time", &self.header.time)
            .field("model_version", &self.header.model_version)
            .finish_non_exhaustive()
    }
}
