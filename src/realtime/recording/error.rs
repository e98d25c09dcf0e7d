//! Why a recording was not read or written.

use std::{fmt, io};

use crate::encoding::frames::FrameError;

/// Why a file could not be read as a [`Recording`](super::Recording).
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
    /// An input does not fit the type that it was loaded as.
    InputType {
        /// Its index in the recording.
        index: u64,
        /// What does not fit, and in which field.
        reason: String,
    },
    /// Its inputs were encoded by a closure and are being decoded by serde, or the other way round.
    WrongEncoding,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => write!(f, "the recording could not be read: {error}"),
            Self::NotARecording => f.write_str("this is not a cotick recording"),
            Self::Newer(version) => write!(
                f,
                "the recording has format {version}, which is newer than this cotick"
            ),
            Self::Truncated => f.write_str("the recording is cut short"),
            Self::Altered => f.write_str("the recording is damaged"),
            Self::WrongModel { expected, found } => {
                write!(f, "the recording is for {found:?}, not for {expected:?}")
            }
            Self::Input(index) => write!(f, "input {index} of the recording cannot be decoded"),
            Self::InputType { index, reason } => {
                write!(
                    f,
                    "input {index} of the recording cannot be decoded: {reason}"
                )
            }
            Self::WrongEncoding => f.write_str(
                "the recording's inputs have another encoding: `Recording::read` takes those \
                 that a closure wrote, and `Recording::load_from` those that serde wrote",
            ),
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

impl From<FrameError> for ReadError {
    fn from(error: FrameError) -> Self {
        match error {
            FrameError::Io(error) => Self::Io(error),
            FrameError::Foreign => Self::NotARecording,
            FrameError::Truncated => Self::Truncated,
            FrameError::Altered => Self::Altered,
        }
    }
}

/// Why a recording to a file could not start, or ended early. The pacer goes on without it, and
/// the file replays up to the last tick that reached it.
#[non_exhaustive]
pub enum RecordError {
    /// Creating or writing the file failed.
    Io(io::Error),
    /// An input could not be encoded.
    Input(io::Error),
    /// One write has taken 10 seconds, or 32 MiB are waiting for the disk.
    Stalled,
}

impl fmt::Display for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => write!(f, "the recording could not be written: {error}"),
            Self::Input(error) => write!(f, "an input could not be recorded: {error}"),
            Self::Stalled => f.write_str("the recording has ended, as the disk did not keep up"),
        }
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for RecordError {}
