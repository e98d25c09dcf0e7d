//! A random model, in a few numbers that can be printed, read back and made smaller.

use serde::{Deserialize, Serialize};

use super::clock::{Clock, Era};
use super::dice::{Dice, digest};
use crate::EntityId;

listed! {
    /// What a model may do. Each model leaves some out, since one feature can hide another's bug.
    pub enum Feature {
        /// It runs on an `Executor`, and has no entities.
        Executor,
        FloatTime,
        Lookahead,
        /// It avoids all that may depend on the lookahead or on pauses.
        Portable,
        Rounds,
        RoundLimit,
        Phases,
        /// Delays of very different lengths.
        LongDelays,
        Keys,
        /// Nearly every handler sets a distant timeout and cancels the last.
        Timeouts,
        Periodic,
        Spawn,
        Despawn,
        /// Entities despawn and spawn so often that most ids are dead.
        Turnover,
        Serial,
        Records,
        Streams,
        Stop,
        BadCalls,
        Panics,
        Outside,
        Pauses,
        /// The owner does nothing in a pause, so other pauses must give the same result.
        Unattended,
        /// With `Lookahead`, it is far longer than the run, or the longest that there is.
        HugeLookahead,
        StartAt,
        /// It starts so late that floats round by a good part of a tick.
        Rounding,
        /// It runs into the end of its time type.
        EndOfTime,
        /// Some delays are the longest that there is.
        Infinity,
        Reserve,
        Groups,
        Colocate,
        Speculate,
        Snapshots,
        Checkpoints,
        /// It calls `time_of` and `pending_events`.
        Inspect,
        Trace,
        /// Ties are shuffled. The contract does not say how, so one thread stands in for the oracle.
        Shuffle,
        /// So many periodic multicasts that windows must shrink. No random model has it, as it is slow.
        Flood,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Model {
    pub seed: u64,
    /// The entities, and the chains of events, at the start.
    pub width: u64,
    /// The most events in one chain.
    pub fuel: u64,
    /// The stretches of time that it runs for. The owner acts before each.
    pub stages: u64,
    /// A bit for each [`Feature`].
    pub features: u64,
}

impl Model {
    pub fn random(seed: u64) -> Self {
        let mut dice = Dice(digest(seed));
        let (width, fuel) = match dice.below(12) {
            0 => (300 + dice.below(2200), 4 + dice.below(8)),
            1..4 => (20 + dice.below(100), 10 + dice.below(30)),
            _ => (1 + dice.below(12), 10 + dice.below(60)),
        };
        let density = dice.pick(&[3, 6, 6, 9]);
        let mut model = Self {
            seed,
            width,
            fuel,
            stages: 1 + dice.below(5),
            features: 0,
        };
        for &feature in Feature::ALL {
            let tenths = match feature {
                Feature::Flood => 0,
                Feature::Rounding | Feature::EndOfTime | Feature::Shuffle => 1,
                Feature::Executor | Feature::Unattended | Feature::HugeLookahead => 2,
                Feature::Infinity | Feature::Trace => 2,
                Feature::Portable | Feature::Turnover | Feature::StartAt => 3,
                Feature::FloatTime | Feature::Snapshots => 4,
                Feature::Checkpoints => 2,
                Feature::Lookahead | Feature::Speculate => 5,
                _ => density,
            };
            model = model.with(feature, dice.below(10) < tenths);
        }
        model
    }

    pub fn has(self, feature: Feature) -> bool {
        self.features >> feature as u64 & 1 == 1
    }

    pub fn with(mut self, feature: Feature, on: bool) -> Self {
        self.features &= !(1 << feature as u64);
        self.features |= u64::from(on) << feature as u64;
        self
    }

    /// Whether its result must be the same with no lookahead. Near the limits of a time type, the
    /// lookahead decides which calls are errors.
    pub fn is_portable(self) -> bool {
        let limits = [
            Feature::Executor,
            Feature::HugeLookahead,
            Feature::Rounding,
            Feature::EndOfTime,
            Feature::Infinity,
        ];
        self.has(Feature::Portable) && !limits.iter().any(|&limit| self.has(limit))
    }

    /// Whether its result must be the same with other pauses. An executor gives results only in steps.
    pub fn is_unattended(self) -> bool {
        self.is_portable() || self.has(Feature::Unattended) && !self.has(Feature::Executor)
    }

    /// Whether it makes calls that only a lookahead forbids.
    pub fn is_reckless(self) -> bool {
        self.has(Feature::BadCalls) && !self.is_portable()
    }

    /// The least ticks before an entity affects another.
    pub fn reach(self) -> u64 {
        if !self.has(Feature::Lookahead) || self.has(Feature::Executor) {
            0
        } else if self.has(Feature::HugeLookahead) {
            [1 << 40, u64::MAX][self.seed as usize % 2]
        } else {
            [1, 2, 3, 4, 7][self.seed as usize % 5]
        }
    }

    pub fn lookahead<T: Clock>(self) -> Option<T::Delay> {
        (self.reach() > 0).then(|| self.ticks::<T>(self.reach()))
    }

    fn era(self) -> Era {
        if self.has(Feature::Executor) {
            Era::Zero
        } else if self.has(Feature::EndOfTime) {
            Era::Last(2 + self.seed % 23)
        } else if self.has(Feature::Rounding) {
            Era::Coarse(43 + (self.seed % 9) as u32)
        } else if self.has(Feature::StartAt) {
            Era::Offset(1 + self.seed % 31)
        } else {
            Era::Zero
        }
    }

    pub fn start<T: Clock>(self) -> T {
        T::start(self.era())
    }

    pub fn ticks<T: Clock>(self, count: u64) -> T::Delay {
        T::ticks(self.era(), count)
    }

    /// The time that is `ticks` after `time`, or else the end of time.
    pub fn later<T: Clock>(self, time: T, ticks: u64) -> T {
        time.plus(self.ticks::<T>(ticks)).unwrap_or(T::END)
    }

    /// The entities whose events are traced. Some of them have yet to be spawned.
    pub fn traced(self) -> impl Iterator<Item = EntityId> {
        let ids = (0..self.width + 8).map(EntityId::new);
        (ids.chain([EntityId::SERIAL]))
            .filter(move |id| self.has(Feature::Trace) && digest((self.seed, id.index())) % 2 == 0)
    }

    pub fn features(self) -> Vec<Feature> {
        Feature::ALL
            .iter()
            .copied()
            .filter(|&feature| self.has(feature))
            .collect()
    }

    /// No chain of events is long enough to meet the default.
    pub fn round_limit(self) -> Option<u32> {
        (self.has(Feature::RoundLimit)).then_some(1 + (self.seed % 3) as u32)
    }
}
