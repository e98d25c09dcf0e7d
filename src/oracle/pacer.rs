//! Chooses the calls that run a model, and so where it pauses.

use super::api::{Note, Pace, Runner};
use super::clock::Clock;
use super::dice::Dice;
use super::model::{Feature, Model};
use crate::Outcome;

pub struct Pacer {
    model: Model,
    dice: Dice,
}

impl Pacer {
    pub fn new(model: Model, seed: u64) -> Self {
        let dice = Dice(seed);
        Self { model, dice }
    }

    /// Runs to the end of a stage, and may call `meddle` in the pauses. What an unattended model notes
    /// does not depend on those pauses.
    pub fn run_stage<A, T: Clock, R: Runner<A, T>>(
        &mut self,
        stage: u64,
        runner: &mut R,
        notes: &mut Vec<Note<T>>,
        mut meddle: impl FnMut(&mut R),
    ) {
        let Self { model, dice } = self;
        let unattended = model.is_unattended();
        let end = model.later(model.start(), (stage + 1) * (3 + model.seed % 13));
        let repeats = model.has(Feature::Periodic) || model.has(Feature::Flood);
        let has_an_end = model.has(Feature::EndOfTime) && !model.has(Feature::Executor);
        let to_the_end = stage + 1 == model.stages && (!repeats || has_an_end);
        // Only the timing of threads decides where a speculative window ends.
        let speculates = model.has(Feature::Speculate) && model.reach() == 0;
        let mut failures = Vec::new();
        let mut meddlings = if unattended { 0 } else { 16 };
        loop {
            let early = model.later(runner.clock(), dice.below(3)).min(end);
            // A step could pass the end of the stage.
            let may_step = |runner: &mut R| runner.next_time().is_some_and(|next| next < end);
            let (pace, is_last) = match dice.below(8) {
                _ if !model.has(Feature::Pauses) => (None, true),
                0..3 if !unattended || may_step(runner) => (Some(Pace::Step), false),
                3 | 4 if speculates && !unattended => (Some(Pace::While(end, u64::MAX)), false),
                3 | 4 => (Some(Pace::While(end, 1 + dice.below(4))), false),
                5 | 6 => (Some(Pace::Until(early)), false),
                _ => (None, true),
            };
            let whole = if to_the_end {
                Pace::Run
            } else {
                Pace::Until(end)
            };
            let result = runner.go(pace.unwrap_or(whole), notes);
            let done = is_last && matches!(result, Ok(Outcome::Empty | Outcome::Reached));
            // Failures that are left must not come back after the next run.
            if unattended || !dice.one_in(4) {
                failures.extend(runner.failures().into_iter().map(Box::new));
            }
            if !unattended {
                notes.extend([Note::Returned(result), Note::Now(runner.clock())]);
                notes.extend(failures.drain(..).map(Note::Failed));
                // Looking may tidy up inside, so some pauses go without.
                if dice.one_in(2) {
                    notes.push(Note::Pending(runner.pending()));
                }
                if dice.one_in(3) {
                    notes.push(Note::Next(runner.next_time()));
                }
            }
            if done {
                break;
            } else if meddlings > 0 && dice.one_in(2) {
                meddlings -= 1;
                meddle(runner);
            }
        }
        notes.extend(failures.into_iter().map(Note::Failed));
        notes.push(Note::Counts(runner.counts()));
    }
}
