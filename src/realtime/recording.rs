//! What a run needs to be repeated.

use super::Tick;
use crate::Time;

/// The inputs that a [`Pacer`](super::Pacer) admitted, each with the time at which it took effect,
/// and the checksums of its ticks. [`Replay`](super::Replay) runs it again.
///
/// It has only what came through a [`Handle`](super::Handle), and nothing that was done to the model
/// or put in its queue directly. It grows with each input, and by 24 bytes with each checksum.
/// [`write`](Self::write) and [`read`](Self::read) store it, and so does serde, with that feature.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Recording<I, T = u64> {
    pub(super) name: String,
    pub(super) setup: Vec<u8>,
    pub(super) start: T,
    pub(super) end: T,
    pub(super) ticks: u64,
    pub(super) inputs: Vec<(T, I)>,
    pub(super) checks: Vec<Check<T>>,
}

/// The checksum of the state at the end of a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Check<T> {
    pub(super) tick: u64,
    pub(super) end: T,
    pub(super) checksum: u64,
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
        }
    }

    pub(super) fn add_tick(&mut self, tick: &Tick, end: T) {
        (self.ticks, self.end) = (tick.number + 1, end);
        self.checks.extend(tick.checksum.map(|checksum| Check {
            tick: tick.number,
            end,
            checksum,
        }));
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
