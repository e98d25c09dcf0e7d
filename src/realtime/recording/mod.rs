//! What a run needs to be repeated.

mod bytes;
pub(super) mod error;
pub(super) mod file;
mod format;
mod header;
pub(super) mod inputs;
mod store;
mod version1;
mod writer;

use crate::time::Time;

/// The inputs that a [`Pacer`](super::Pacer) admitted, each with the time at which it took effect,
/// and the checksums of its ticks. [`Replay`](super::Replay) runs it again.
///
/// It has only what came through a [`Handle`](super::Handle), and nothing that was done to the model
/// or put in its queue directly. It grows with each input, and by 24 bytes with each checksum.
/// [`write`](Self::write) and [`read`](Self::read) store it. With the `serde` feature, `save_to` and
/// `load_from` do so without closures.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Recording<I, T = u64> {
    pub(super) name: String,
    pub(super) setup: Vec<u8>,
    pub(super) start: T,
    /// The end of the last tick that has begun.
    pub(super) end: T,
    pub(super) ticks: u64,
    pub(super) inputs: Vec<(T, I)>,
    pub(super) checks: Vec<Check<T>>,
    #[cfg_attr(feature = "serde", serde(skip))]
    interrupted: bool,
}

/// The checksum of the state at the end of a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Check<T> {
    pub(super) tick: u64,
    pub(super) end: T,
    pub(super) checksum: u64,
}

/// What happens to a recording, apart from gaining inputs. A file is a log of these.
#[derive(Clone, Copy)]
pub(super) enum Change<T> {
    /// A tick has begun. A replay runs it even if it never completes, and so meets its failure.
    Begin {
        end: T,
    },
    Check(Check<T>),
    /// All ticks before the one numbered `ticks` are complete.
    Complete {
        end: T,
        ticks: u64,
    },
    /// A rollback has undone the tick numbered `ticks`, and all later ones.
    Undo {
        end: T,
        ticks: u64,
    },
}

impl<I, T: Time> Recording<I, T> {
    pub(super) fn new(name: String, setup: Vec<u8>, start: T) -> Self {
        Self {
            name,
            setup,
            start,
            end: start,
            ticks: 0,
            inputs: Vec::new(),
            checks: Vec::new(),
            interrupted: false,
        }
    }

    pub(super) fn apply(&mut self, change: Change<T>) {
        match change {
            Change::Begin { end } => self.end = end,
            Change::Check(check) => self.checks.push(check),
            Change::Complete { end, ticks } => (self.end, self.ticks) = (end, ticks),
            Change::Undo { end, ticks } => {
                let inputs = self.inputs.partition_point(|&(time, _)| time < end);
                let checks = self.checks.partition_point(|check| check.end <= end);
                self.inputs.truncate(inputs);
                self.checks.truncate(checks);
                (self.end, self.ticks) = (end, if end == self.start { 0 } else { ticks });
            }
        }
    }

    /// The name that was given to [`Pacer::record`](super::Pacer::record).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The set-up that was given with it.
    pub fn setup(&self) -> &[u8] {
        &self.setup
    }

    /// The number of the first tick that was not completed.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// Whether it was read from a file that its pacer did not finish: the process was killed or is
    /// still running, or the recording [failed](super::RecordError). It has the ticks that were written.
    pub fn is_interrupted(&self) -> bool {
        self.interrupted
    }

    /// The inputs in order, each with the time at which it took effect.
    pub fn inputs(&self) -> &[(T, I)] {
        &self.inputs
    }

    /// The first tick after which two runs had different checksums, of those that both have one for.
    /// It takes O(*n* log *n*).
    pub fn first_difference(&self, other: &Self) -> Option<u64> {
        let differs = |ours: &&Check<T>| {
            let same_time = (other.checks).binary_search_by_key(&ours.end, |theirs| theirs.end);
            same_time.is_ok_and(|index| other.checks[index].checksum != ours.checksum)
        };
        self.checks.iter().find(differs).map(|check| check.tick)
    }
}
