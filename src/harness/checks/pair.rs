//! Two runs of one model, moved on together.

use std::fmt::Debug;

use super::Batch;
use crate::{Entity, EntityId, Error, Outcome, Simulation, World};

/// How far the runs move at a time. A window keeps the parallelism of a real run, and so its races.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stride {
    Window,
    Batch,
}

type CompareRecords<R> = fn(&[R], &[R]) -> Option<String>;

pub(super) struct Pair<'a, M: Entity<W>, W: World, V> {
    /// The plain run, on one thread, and then the other.
    runs: [Simulation<M, W>; 2],
    until: W::Time,
    view: &'a dyn Fn(&M) -> V,
    compare_records: CompareRecords<W::Record>,
    /// The last batch that either has run.
    pub(super) batch: Option<Batch<W::Time>>,
    /// Whether the last move is known to have been `batch` alone.
    pub(super) moved_one_batch: bool,
    /// The first difference that showed without a look at the entities.
    pub(super) sign: Option<String>,
    /// Set once both have ended alike.
    pub(super) end: Option<Result<(), Error<W::Time>>>,
}

impl<'a, M: Entity<W>, W: World, V: PartialEq + Debug> Pair<'a, M, W, V> {
    pub(super) fn new(
        runs: [Simulation<M, W>; 2],
        until: W::Time,
        view: &'a dyn Fn(&M) -> V,
        compare_records: CompareRecords<W::Record>,
    ) -> Self {
        Self {
            runs,
            until,
            view,
            compare_records,
            batch: None,
            moved_one_batch: false,
            sign: None,
            end: None,
        }
    }

    pub(super) fn events(&self) -> u64 {
        self.runs[0].stats().events
    }

    pub(super) fn entity_count(&self) -> u64 {
        self.runs[0].entity_count() as u64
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
        } else {
            (self.compare_records)(&records, &other_records)
        };
        self.sign = self.sign.take().or(sign);
        self.end = (plain != Ok(Outcome::Paused)).then(|| plain.map(drop));
    }

    /// Compares all entities, and describes the first that differs.
    pub(super) fn first_other_entity(&self) -> Option<(EntityId, String)> {
        let [mut plain, mut other] = self
            .runs
            .each_ref()
            .map(|run| run.entities().map(|(id, entity)| (id, (self.view)(entity))));
        loop {
            match (plain.next(), other.next()) {
                (None, None) => return None,
                (plain, other) if plain == other => {}
                (Some((id, plain)), Some((other_id, other))) if id == other_id => {
                    return Some((id, format!("the view of {id} is {other:?}, not {plain:?}")));
                }
                (plain, other) => {
                    let id = plain.into_iter().chain(other).map(|(id, _)| id).min()?;
                    return Some((id, format!("{id} is alive in only one of them")));
                }
            }
        }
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

pub(super) fn first_other_record<R: PartialEq + Debug>(plain: &[R], other: &[R]) -> Option<String> {
    let longest = plain.len().max(other.len());
    let index = (0..longest).find(|&index| plain.get(index) != other.get(index))?;
    let [plain, other] = [plain, other].map(|records| {
        records
            .get(index)
            .map_or("absent".into(), |record| format!("{record:?}"))
    });
    Some(format!("a record is {other}, not {plain}"))
}
