//! Keeps a dear first batch from running on one thread.
//!
//! A simulation starts on one worker, since most short runs are over before others could start. So its
//! first batches are run in growing parts, with a look at the clock between them. If the rest of one
//! promises to take long, the worker hands it back, to be shared out.

use super::run::{Mode, Runner};
use crate::engine::moment::Moment;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::item::Item;

/// A batch is handed back once it has run for this many nanoseconds, if the rest would take ten times that.
const LEAST_PROBE: f64 = 50_000.0;
const LEAST_REST: f64 = 10.0 * LEAST_PROBE;
/// Events that take fewer nanoseconds than this earn larger parts.
const CHEAP: f64 = 2_000.0;
/// Multicasts with fewer members than this become plain events, so that they can be probed.
pub(super) const MOST_PROBED: u64 = 1 << 12;

/// What is left of a batch that the only worker has handed back.
pub(crate) struct Unfinished<M: Entity<W>, W: World> {
    pub(crate) batch: Moment,
    /// Its events for the entities that have not run, FIFO.
    pub(crate) rest: Vec<Item<M::Event, W::Time>>,
    /// What the others have sent for the next round, which must not join those.
    pub(crate) next_round: Vec<Item<M::Event, W::Time>>,
}

impl<M: Entity<W>, W: World> Runner<'_, '_, M, W> {
    #[inline(always)]
    pub(super) fn may_probe(&self) -> bool {
        matches!(&self.mode, Mode::Alone(solo) if solo.unfinished.is_some())
    }

    /// Holds back all of the batch but its first entity's events.
    #[cold]
    pub(super) fn begin_probe(&mut self) {
        let cx = &mut self.cx;
        // These would not mean the same, or would not move, if the batch were run in two parts.
        let is_special = cx.batch.has_multicasts()
            || cx.rules.is_deep(cx.moment)
            || cx.shared.shuffle.is_some()
            || cx.queue.has_arrivals();
        if cx.batch.entries.len() > 1 && !is_special {
            cx.batch.hold();
            cx.batch.release(1);
        }
    }

    /// Releases more events, or else hands the rest back and returns `false`.
    #[cold]
    pub(super) fn go_on_probing(&mut self) -> bool {
        let (done, left) = (self.events(), self.cx.batch.held());
        let (cx, Mode::Alone(solo)) = (&mut self.cx, &mut self.mode) else {
            return false;
        };
        let (done, nanos) = (done - left as u64, solo.stopwatch.nanos().unwrap_or(0.0));
        let is_dear =
            nanos >= LEAST_PROBE && left > 1 && nanos * left as f64 >= LEAST_REST * done as f64;
        if !is_dear || !cx.batch.can_hand_back() {
            let growth = if nanos < CHEAP * done as f64 { 8 } else { 1 };
            cx.batch.release(growth * (done as usize).max(1));
            return true;
        }

        cx.events = cx.events.wrapping_sub(left as u64);
        let rest = Vec::from_iter(
            cx.batch
                .take_held()
                .filter_map(|body| cx.queue.unstore(body)),
        );
        cx.outbox.empty_into(cx.queue);
        let mut sent = Vec::new();
        cx.queue.take(cx.moment, &mut sent);
        let next_round = Vec::from_iter(
            sent.into_iter()
                .filter_map(|entry| cx.queue.unstore(entry.value)),
        );
        if let Some(unfinished) = &mut solo.unfinished {
            let batch = cx.moment;
            **unfinished = Some(Unfinished {
                batch,
                rest,
                next_round,
            });
        }
        self.next = cx.queue.next();
        false
    }
}
