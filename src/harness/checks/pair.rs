//! Two runs of one model, moved on together.

use std::fmt::Debug;

use super::difference;
use super::report::{Batch, CheckError, Variation};
use crate::engine::drive::Outcome;
use crate::engine::error::Error;
use crate::engine::id::EntityId;
use crate::simulation::{Entity, Simulation, World};

/// The entities that one event pays to have compared.
const ENTITIES_PER_EVENT: u64 = 32;
/// So much of a printed world counts as one entity.
const CHARACTERS_PER_ENTITY: u64 = 16;

/// A world that the checks can compare, along with its records.
pub(super) trait Comparable: World<Record: PartialEq + Debug> + PartialEq + Debug {}

impl<W: World<Record: PartialEq + Debug> + PartialEq + Debug> Comparable for W {}

/// How far the runs move at a time. A window keeps the parallelism of a real run, and so its races.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stride {
    Window,
    Batch,
}

pub(super) struct Pair<'a, M: Entity<W>, W: World, V> {
    /// The plain run, on one thread, and then the other.
    pub(super) runs: [Simulation<M, W>; 2],
    until: W::Time,
    view: &'a dyn Fn(&M) -> V,
    pub(super) variation: Variation,
    /// The events that have been spent on comparisons.
    spent: u64,
    /// The events at which the world was last measured, and its printed length then.
    world_size: (u64, u64),
    /// The last batch that either has run.
    pub(super) batch: Option<Batch<W::Time>>,
    /// Whether the last move is known to have been `batch` alone.
    pub(super) moved_one_batch: bool,
    /// The first difference that showed without a look at the entities or the world.
    pub(super) sign: Option<String>,
    /// Set once both have ended alike.
    pub(super) end: Option<Result<(), Error<W::Time>>>,
}

impl<'a, M: Entity<W>, W: Comparable, V: PartialEq + Debug> Pair<'a, M, W, V> {
    pub(super) fn new(
        runs: [Simulation<M, W>; 2],
        variation: Variation,
        until: W::Time,
        view: &'a dyn Fn(&M) -> V,
    ) -> Self {
        Self {
            runs,
            until,
            view,
            variation,
            spent: 0,
            world_size: (0, 0),
            batch: None,
            moved_one_batch: false,
            sign: None,
            end: None,
        }
    }

    fn events(&self) -> u64 {
        self.runs[0].stats().events
    }

    /// The result of a check whose runs have ended alike.
    pub(super) fn verdict(&self) -> Result<(), CheckError<W::Time>> {
        match &self.end {
            Some(Err(error)) => Err(CheckError::Failed(error.clone())),
            _ if self.events() == 0 => Err(CheckError::NoEvents),
            _ => Ok(()),
        }
    }

    /// Whether enough events have run, since this last said so, to pay for a comparison.
    pub(super) fn has_earned_comparison(&mut self) -> bool {
        let (events, plain) = (self.events(), &self.runs[0]);
        if events >= 2 * self.world_size.0 {
            self.world_size = (events, difference::printed_length(plain.world()));
        }
        // This variation also copies the pending events.
        let copied = if self.variation == Variation::Undone {
            plain.pending()
        } else {
            0
        };
        let size =
            (plain.entity_count() + copied) as u64 + self.world_size.1 / CHARACTERS_PER_ENTITY;
        let has_earned = (events - self.spent) * ENTITIES_PER_EVENT >= size;
        if has_earned {
            self.spent = events;
        }
        has_earned
    }

    /// Moves both runs on, in time that does not grow with the number of entities.
    pub(super) fn advance(&mut self, stride: Stride) {
        let batches = self.runs[0].stats().batches;
        let [plain, other] = self
            .runs
            .each_mut()
            .map(|run| advance(run, stride, self.until));
        let batches = self.runs[0].stats().batches - batches;
        self.moved_one_batch = stride == Stride::Batch
            || batches == 1 && plain == Ok(Outcome::Paused) && other == plain;
        let [last, other_last] = self.runs.each_ref().map(last_batch);
        let [records, other_records] = self
            .runs
            .each_mut()
            .map(|run| Vec::from_iter(run.drain_records()));
        // Where only one has gone on to a later batch, the other's is the one that it left out.
        let fresh = [last, other_last]
            .into_iter()
            .filter(|&last| last > self.batch);
        self.batch = fresh.min().unwrap_or(self.batch);

        let sign = if plain != other {
            Some(format!("the run returns {other:?}, not {plain:?}"))
        } else if last != other_last {
            Some("only one of the runs has that batch".into())
        } else if let Variation::ShuffledTies(_) = self.variation {
            difference::in_unordered_records(records, other_records)
        } else {
            difference::in_records(records, other_records)
        };
        self.sign = self.sign.take().or(sign);
        self.end = (plain != Ok(Outcome::Paused)).then(|| plain.map(drop));
    }

    /// Compares all entities and the world, and describes the first difference that has shown.
    pub(super) fn difference(&self) -> Option<(Option<EntityId>, String)> {
        let [plain, other] = &self.runs;
        if let Some((id, text)) = difference::in_entities(self.views(plain), self.views(other)) {
            return Some((Some(id), text));
        }
        let in_world = difference::in_world(plain.world(), other.world());
        Some((None, in_world.or_else(|| self.sign.clone())?))
    }

    pub(super) fn views(&self, run: &Simulation<M, W>) -> impl Iterator<Item = (EntityId, V)> {
        run.entities().map(|(id, entity)| (id, (self.view)(entity)))
    }
}

/// `Paused` means that there may be more to run.
fn advance<M: Entity<W>, W: World>(
    run: &mut Simulation<M, W>,
    stride: Stride,
    until: W::Time,
) -> Result<Outcome, Error<W::Time>> {
    match run.next_time() {
        Some(next) if next < until && stride == Stride::Batch => run.step(),
        Some(next) if next < until => run.run_while(until, || false),
        _ => Ok(Outcome::Reached),
    }
}

/// After the last window, the clock has moved on, and this is the first batch at its time instead.
fn last_batch<M: Entity<W>, W: World>(run: &Simulation<M, W>) -> Option<Batch<W::Time>> {
    let open = run.open_moment();
    let round = open.round().saturating_sub(1);
    (run.stats().windows > 0).then(|| Batch {
        time: open.time(),
        phase: open.phase(),
        round,
    })
}
