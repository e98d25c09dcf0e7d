//! Finds where two runs part: one pass with few comparisons, then replays that close in.

use std::fmt::Debug;

use super::pair::{Comparable, Pair, Stride};
use super::report::{Batch, CheckError, Divergence, Variation};
use crate::simulation::Entity;

/// In a replay, the moves between comparisons are this share of the moves so far.
const SHARE: u64 = 4;

/// Checks the pair of each variation, and returns the earliest of their divergences.
pub(super) fn earliest<'a, M: Entity<W> + 'a, W: Comparable + 'a, V: PartialEq + Debug + 'a>(
    variations: impl IntoIterator<Item = Variation>,
    build: impl Fn(Variation) -> Pair<'a, M, W, V>,
) -> Result<(), CheckError<W::Time>> {
    let mut found: Vec<Divergence<W::Time>> = Vec::new();
    let mut verdict = Ok(());
    for variation in variations {
        let mut search = Search::default();
        let mut pair = build(variation);
        let Some(mut divergence) = search.scan(&mut pair) else {
            verdict = verdict.and(pair.verdict());
            continue;
        };
        drop(pair);
        for stride in [Stride::Window, Stride::Batch] {
            divergence = search.close_in(divergence, stride, || build(variation));
        }

        found.push(divergence);
    }
    let place = |found: &Divergence<_>| {
        (
            found.batch,
            !found.is_exact,
            found.entity.is_none(),
            found.entity,
        )
    };
    match found.into_iter().min_by_key(place) {
        Some(divergence) => Err(CheckError::Diverged(Box::new(divergence))),
        None => verdict,
    }
}

/// The moves after which two runs were last seen to agree: so many windows, then so many batches.
#[derive(Default)]
struct Search {
    windows: u64,
    batches: u64,
    /// The moves from there to where they were seen to differ.
    gap: u64,
}

impl Search {
    fn scan<M: Entity<W>, W: Comparable, V: PartialEq + Debug>(
        &mut self,
        pair: &mut Pair<'_, M, W, V>,
    ) -> Option<Divergence<W::Time>> {
        let is_due = |pair: &mut Pair<'_, M, W, V>, _, _| pair.has_earned_comparison();
        compare(pair, None).or_else(|| self.walk(pair, Stride::Window, None, is_due))
    }

    /// Replays until `found` is one `stride` from where the runs agree, or does not show again.
    fn close_in<'a, M: Entity<W> + 'a, W: Comparable + 'a, V: PartialEq + Debug + 'a>(
        &mut self,
        mut found: Divergence<W::Time>,
        stride: Stride,
        build: impl Fn() -> Pair<'a, M, W, V>,
    ) -> Divergence<W::Time> {
        while !found.is_exact && (self.gap > 1 || stride == Stride::Batch) {
            let mut pair = build();
            (0..self.windows).for_each(|_| pair.advance(Stride::Window));
            (0..self.batches).for_each(|_| pair.advance(Stride::Batch));
            let mut replay = Self { gap: 0, ..*self };
            let is_due = |_: &mut Pair<'_, M, W, V>, gap, moves| gap > moves / SHARE;
            let closer = compare(&pair, None)
                .is_none()
                .then(|| replay.walk(&mut pair, stride, found.batch, is_due));
            // A race may part a replay sooner, or never. Anything else is a shorter stretch.
            match closer.flatten().filter(|closer| {
                closer.is_exact || closer.agreed > found.agreed || closer.batch < found.batch
            }) {
                Some(closer) => (found, *self) = (closer, replay),
                None => break,
            }
        }
        found
    }

    /// Moves on until the runs differ, end or have run `last`. It compares them when `is_due`, which
    /// is given the moves since the last comparison and those before it.
    fn walk<M: Entity<W>, W: Comparable, V: PartialEq + Debug>(
        &mut self,
        pair: &mut Pair<'_, M, W, V>,
        stride: Stride,
        last: Option<Batch<W::Time>>,
        mut is_due: impl FnMut(&mut Pair<'_, M, W, V>, u64, u64) -> bool,
    ) -> Option<Divergence<W::Time>> {
        let (mut agreed, mut moves) = (pair.batch, 0);
        loop {
            pair.advance(stride);
            self.gap += 1;
            let is_last = pair.end.is_some() || last.is_some() && pair.batch >= last;
            if !(is_last || pair.sign.is_some() || is_due(pair, self.gap, moves)) {
                continue;
            }
            if let Some(found) = compare(pair, agreed) {
                let is_exact = self.gap == 1 && pair.moved_one_batch;
                return Some(Divergence { is_exact, ..found });
            } else if is_last {
                return None;
            }
            (agreed, moves) = (pair.batch, moves + self.gap);
            *match stride {
                Stride::Window => &mut self.windows,
                Stride::Batch => &mut self.batches,
            } += std::mem::take(&mut self.gap);
        }
    }
}

pub(super) fn compare<M: Entity<W>, W: Comparable, V: PartialEq + Debug>(
    pair: &Pair<'_, M, W, V>,
    agreed: Option<Batch<W::Time>>,
) -> Option<Divergence<W::Time>> {
    let ((entity, difference), batch) = (pair.difference()?, pair.batch);
    Some(Divergence {
        variation: pair.variation,
        agreed,
        batch,
        is_exact: batch.is_none(),
        entity,
        difference,
    })
}
