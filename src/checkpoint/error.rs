//! Why a checkpoint was not saved or loaded.

use std::{fmt, io};

use super::VERSION;
use crate::encoding::frames::FrameError;

/// Why a checkpoint was not saved or loaded. After a failed save the run can go on as before.
#[non_exhaustive]
pub enum CheckpointError {
    /// Reading or writing failed.
    Io(io::Error),
    /// The data does not start as a checkpoint does.
    NotACheckpoint,
    /// The checkpoint has this version of the format, which is newer than this library.
    Newer(u32),
    /// The checkpoint ends early.
    Truncated,
    /// A checksum does not match, or the file goes on after the checkpoint's end.
    Altered,
    /// An executor's checkpoint was loaded as a simulation, or the other way round.
    WrongKind,
    /// The checkpoint has another type of time.
    WrongTime {
        /// The type in the checkpoint.
        saved: String,
        /// The type that it was loaded as.
        expected: String,
    },
    /// A value does not fit the type that it was loaded as. This names the entity, event or record,
    /// and the field.
    WrongModel(String),
    /// The checksums match, but no run could be in the state that is described, for this reason.
    Inconsistent(&'static str),
    /// A value of the model's, described here, failed to serialize.
    Unsavable(String),
    /// A serial handler tried to save. Its batch is only half run: it can `stop` the run instead,
    /// and leave the saving to the caller.
    InSerialEvent,
}

/// Checks something that holds in every run.
#[inline]
pub(crate) fn ensure(holds: bool, otherwise: &'static str) -> super::Result {
    if holds {
        Ok(())
    } else {
        Err(CheckpointError::Inconsistent(otherwise))
    }
}

impl fmt::Display for CheckpointError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::NotACheckpoint => f.write_str("this is not a cotick checkpoint"),
            Self::Newer(version) => write!(
                f,
                "the checkpoint has format version {version}, which is newer than the version \
                 {VERSION} that this cotick reads"
            ),
            Self::Truncated => f.write_str("the checkpoint is cut short"),
            Self::Altered => {
                f.write_str("the checkpoint has been altered, and does not match its checksums")
            }
            Self::WrongKind => f.write_str(
                "the checkpoint is of the wrong kind: a `Simulation` and an `Executor` cannot \
                 load each other's",
            ),
            Self::WrongTime { saved, expected } => write!(
                f,
                "the checkpoint's type of time is `{saved}`, not `{expected}`"
            ),
            Self::WrongModel(how) => write!(f, "the checkpoint does not fit the model: {how}"),
            Self::Inconsistent(how) => write!(f, "the checkpoint is inconsistent: {how}"),
            Self::Unsavable(why) => write!(f, "the model cannot be saved: {why}"),
            Self::InSerialEvent => f.write_str(
                "a serial handler cannot save its own simulation; `stop` the run, and save when it \
                 has returned",
            ),
        }
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for CheckpointError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for CheckpointError {}

impl From<io::Error> for CheckpointError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<FrameError> for CheckpointError {
    fn from(error: FrameError) -> Self {
        match error {
            FrameError::Io(error) => Self::Io(error),
            FrameError::Foreign => Self::NotACheckpoint,
            FrameError::Truncated => Self::Truncated,
            FrameError::Altered => Self::Altered,
        }
    }
}
