//! How a study can fail.

use std::error::Error;
use std::fmt;

/// Why a [`Study`](super::Study) has no results.
#[non_exhaustive]
pub enum StudyError {
    /// It could not start, for this reason.
    Setup(String),
    /// A replication failed: the first in order, on any number of threads.
    #[non_exhaustive]
    Replication {
        /// Its point, such as `counters = 2, rate = 0.9`.
        point: String,
        /// Its number, from 0.
        replication: u64,
        /// The seed that repeats it.
        seed: u64,
        /// The model's error, its panic's message, or what was wrong with its measures.
        source: Box<dyn Error + Send + Sync>,
    },
}

impl fmt::Display for StudyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setup(reason) => f.write_str(reason),
            Self::Replication {
                point,
                replication,
                seed,
                source,
            } => {
                write!(f, "replication {replication}, with seed {seed}")?;
                if !point.is_empty() {
                    write!(f, " and {point}")?;
                }
                write!(f, ": {source}")
            }
        }
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for StudyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for StudyError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Setup(_) => None,
            Self::Replication { source, .. } => Some(&**source),
        }
    }
}
