//! What a check finds.

use std::fmt;

use crate::engine::error::Error;
use crate::engine::id::EntityId;
use crate::time::Time;

/// What a check changed between two runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variation {
    /// Nothing. Runs that differ even so use a static, the clock, or the order of a `HashMap`.
    Repeated,
    /// One ran on so many threads.
    Threads(usize),
    /// One had its ties shuffled with this seed.
    ShuffledTies(u64),
    /// One had its handlers run a second time, on a copy that was thrown away, as speculation may.
    Undone,
}

/// Names a batch. Batches run in the order of this type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Batch<T = u64> {
    /// Its time.
    pub time: T,
    /// Its phase.
    pub phase: u8,
    /// How many batches of its time and phase came before it.
    pub round: u64,
}

/// Where two runs of one model part. `Display` also says how they differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence<T = u64> {
    pub(super) variation: Variation,
    pub(super) agreed: Option<Batch<T>>,
    pub(super) batch: Option<Batch<T>>,
    pub(super) is_exact: bool,
    pub(super) entity: Option<EntityId>,
    pub(super) difference: String,
}

impl<T: Time> Divergence<T> {
    /// What was changed between the runs.
    pub fn variation(&self) -> Variation {
        self.variation
    }

    /// The batch after which the runs differ. `None` if they were built differently.
    pub fn batch(&self) -> Option<Batch<T>> {
        self.batch
    }

    /// The least entity that differs then. `None` if only the world, records, failures or times do.
    pub fn entity(&self) -> Option<EntityId> {
        self.entity
    }

    /// Whether the runs were seen to agree just before [`batch`](Self::batch). If not, they parted
    /// somewhere after [`last_agreed`](Self::last_agreed), and did not do so again batch by batch.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// The last batch after which the runs were seen to agree, if any.
    pub fn last_agreed(&self) -> Option<Batch<T>> {
        self.agreed
    }
}

/// Why a check did not pass.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckError<T = u64> {
    /// Two runs differ.
    Diverged(Box<Divergence<T>>),
    /// The model failed, in the same way in both runs, so what follows went unchecked.
    Failed(Error<T>),
    /// No event ran before the given time, so nothing was checked.
    NoEvents,
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Repeated => f.write_str("with nothing changed"),
            Self::Threads(threads) => write!(f, "on {threads} threads"),
            Self::ShuffledTies(_) => f.write_str("with ties shuffled"),
            Self::Undone => f.write_str("with handlers run again and undone"),
        }
    }
}

impl<T: Time> fmt::Display for Batch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { time, phase, round } = self;
        write!(f, "time {time:?}, phase {phase}, round {round}")
    }
}

impl<T: Time> fmt::Display for Divergence<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, the runs part ", self.variation)?;
        match (self.batch, self.agreed) {
            (None, _) => f.write_str("before any batch")?,
            (Some(batch), _) if self.is_exact => write!(f, "at {batch}")?,
            (Some(batch), None) => write!(f, "by {batch}")?,
            (Some(batch), Some(agreed)) => write!(f, "after {agreed} and by {batch}")?,
        }
        write!(f, ": {}", self.difference)
    }
}

impl<T: Time> fmt::Display for CheckError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Diverged(divergence) => divergence.fmt(f),
            Self::Failed(error) => write!(f, "the model failed {error}"),
            Self::NoEvents => f.write_str("no event ran, so nothing was checked"),
        }
    }
}

/// The same as `Display`, since this is what a failing test prints.
impl<T: Time> fmt::Debug for CheckError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Time> std::error::Error for CheckError<T> {}
