//! A random model, in a few numbers that can be printed, read back and made smaller.

use super::api::Clock;
use super::dice::{Dice, digest};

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
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
                Feature::Executor => 2,
                Feature::Portable | Feature::FloatTime | Feature::Turnover => 3,
                Feature::Lookahead => 5,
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

    /// The least ticks before an entity affects another.
    pub fn reach(self) -> u64 {
        if self.has(Feature::Lookahead) && !self.has(Feature::Executor) {
            1 + self.seed % 4
        } else {
            0
        }
    }

    pub fn lookahead<T: Clock>(self) -> Option<T::Delay> {
        (self.reach() > 0).then(|| T::ticks(self.reach()))
    }

    pub fn features(self) -> Vec<Feature> {
        Feature::ALL
            .iter()
            .copied()
            .filter(|&feature| self.has(feature))
            .collect()
    }

    pub fn round_limit(self) -> u32 {
        if self.has(Feature::RoundLimit) {
            1 + (self.seed % 3) as u32
        } else {
            1_000_000
        }
    }
}
