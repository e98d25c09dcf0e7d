//! Finds effects that undoing a handler would leave behind.
//!
//! Each stretch of batches is run again on a copy from before it, which is then thrown away. That is all
//! that speculation does to a handler, but here it is done to each, and whatever the threads and timing.

use std::fmt::Debug;

use super::difference;
use super::pair::{Comparable, Pair, Stride};
use super::report::{CheckError, Divergence, Variation};
use super::search::compare;
use crate::engine::drive::Outcome;
use crate::engine::moment::Moment;
use crate::simulation::{Entity, Simulation};

pub(super) fn find<'a, M, W, V>(
    build: impl Fn() -> Pair<'a, M, W, V>,
) -> Result<(), CheckError<W::Time>>
where
    M: Entity<W, Event: Clone> + Clone + 'a,
    W: Comparable<Record: Clone> + Clone + 'a,
    V: PartialEq + Debug + 'a,
{
    // The batches that are clean, and then those among which is one that is not.
    let (mut clean, mut suspect) = (0, 0);
    let mut pair = build();
    let mut found = compare(&pair, None);
    let mut found = loop {
        match found {
            Some(found) => break found,
            None if pair.end.is_some() => return pair.verdict(),
            None => clean += std::mem::take(&mut suspect),
        }
        found = run_twice(&mut pair, |pair| {
            suspect += 1;
            pair.has_earned_comparison()
        });
    };
    drop(pair);

    let replay = |skipped, mut batches| {
        let mut pair = build();
        (0..skipped).for_each(|_| pair.advance(Stride::Batch));
        run_twice(&mut pair, |_| {
            batches -= 1;
            batches == 0
        })
    };
    while suspect > 1 {
        let half = suspect / 2;
        if let Some(closer) = replay(clean, half) {
            (found, suspect) = (closer, half);
        } else if let Some(closer) = replay(clean + half, suspect - half) {
            (found, clean, suspect) = (closer, clean + half, suspect - half);
        } else {
            break;
        }
    }
    found.is_exact = suspect <= 1;
    Err(CheckError::Diverged(Box::new(found)))
}

/// Runs batches until `is_enough`, and then again on a copy of the second run.
fn run_twice<M, W, V>(
    pair: &mut Pair<'_, M, W, V>,
    mut is_enough: impl FnMut(&mut Pair<'_, M, W, V>) -> bool,
) -> Option<Divergence<W::Time>>
where
    M: Entity<W, Event: Clone> + Clone,
    W: Comparable<Record: Clone> + Clone,
    V: PartialEq + Debug,
{
    let mut copy = Simulation::from_snapshot(&pair.runs[1].snapshot()).threads(1);
    let (world, agreed, mut batches) = (copy.world().clone(), pair.batch, 0_u64);
    loop {
        pair.advance(Stride::Batch);
        batches += 1;
        if is_enough(pair) || pair.end.is_some() || pair.sign.is_some() {
            break;
        }
    }
    let views = Vec::from_iter(pair.views(&pair.runs[1]));

    // Serial events are never undone, and may have what effects they like.
    let last = pair.batch.map(|batch| (batch.time, batch.phase));
    for _ in 0..batches {
        let next = copy.discard_serial_events();
        let is_within = next != Moment::NEVER && Some((next.time(), next.phase())) <= last;
        if !is_within || copy.step() != Ok(Outcome::Paused) {
            break;
        }
    }
    // A copy has the world to itself, but speculating workers share theirs.
    let in_world = difference::in_world(&world, copy.world());
    drop(copy);

    let in_entity = difference::in_entities(views.into_iter(), pair.views(&pair.runs[1]));
    let (entity, difference) = match (in_entity, in_world) {
        (Some((entity, difference)), _) => (Some(entity), difference),
        (None, Some(difference)) => (None, difference),
        (None, None) => return compare(pair, agreed),
    };
    let (variation, batch, is_exact) = (Variation::Undone, pair.batch, false);
    Some(Divergence {
        variation,
        agreed,
        batch,
        is_exact,
        entity,
        difference,
    })
}
