//! Cancels events, and clears away the entries that they leave in the queue.

use super::LocalQueue;
use crate::engine::agenda::Agenda;
use crate::engine::error::{Fault, catch};
use crate::engine::id::EntityId;
use crate::queue::calendar::Entry;
use crate::simulation::key::{Hint, Name};
use crate::simulation::state::body::Body;
use crate::simulation::state::item::Action;
use crate::time::Time;

/// Cancelled entries may outnumber live ones by this many before they are swept out.
pub(super) const SWEEP_SLACK: usize = 256;

impl<E, T: Time> LocalQueue<E, T> {
    #[inline(always)]
    pub(crate) fn cancel(&mut self, name: Name, hint: Hint) -> Option<Action<E, T>> {
        let action = self.table.cancel(name, hint)?;
        self.limit_stale(name);
        Some(action)
    }

    /// Keeps cancelled entries from piling up. Call it when that of `name` has become one.
    ///
    /// A short queue drops it at once. Every later push would have to move it, and the queue would soon be long.
    #[inline(always)]
    pub(crate) fn limit_stale(&mut self, name: Name) {
        let table = &mut self.table;
        let is_gone = !table.is_journaling()
            && (self.agenda.phase_mut(0))
                .remove_if_small(|entry| entry.time == name.ordinal() && table.shed(&entry.value));
        if !is_gone && self.table.counts().stale > self.sweep_above {
            self.sweep_if_due();
        }
    }

    /// Puts `body` in the short queue of phase 0 in place of the stale entry of `old`, or hands it back.
    #[inline(always)]
    pub(crate) fn replace_stale(
        &mut self,
        old: Name,
        time: u64,
        body: Body<E>,
    ) -> Result<(), Body<E>> {
        let is_old =
            |entry: &Entry<_>| entry.time == old.ordinal() && self.table.shed(&entry.value);
        self.agenda.phase_mut(0).replace_short(is_old, time, body)
    }

    /// Drops the cancelled entries at the sorted head of phase 0, and says whether there were any.
    #[inline(always)]
    pub(crate) fn shed_head(&mut self) -> bool {
        let (calendar, mut has_shed) = (self.agenda.phase_mut(0), false);
        while calendar
            .upcoming(0)
            .is_some_and(|body| self.table.shed(body))
        {
            calendar.pop_sorted();
            has_shed = true;
        }
        has_shed
    }

    /// Carries out the cancels in a batch that is about to run, and returns any panics from dropping
    /// their events.
    pub(crate) fn apply_cancels(&mut self, batch: &[Entry<Body<E>>]) -> Vec<(EntityId, Fault<T>)> {
        let mut faults = Vec::new();
        for reference in batch.iter().filter_map(|entry| entry.value.slot()) {
            if let Some((name, &Action::Cancel(hint))) = self.table.get(reference) {
                let action = self.cancel(name, hint);
                faults.extend(
                    catch(|| drop(action))
                        .err()
                        .map(|fault| (name.entity(), fault)),
                );
            }
        }
        faults
    }

    pub(super) fn shed_cancelled(&mut self) {
        for (_, calendar) in self.agenda.calendars_mut() {
            // One live event makes the least time right. A batch skips the cancelled ones beside it.
            if (calendar.any_first()).is_some_and(|entry| !self.table.is_cancelled(&entry.value)) {
                continue;
            }
            while (calendar.first()).is_some_and(|entry| self.table.shed(&entry.value)) {
                calendar.pop();
            }
        }
    }

    /// Each sweep removes half of what it looks at, so it costs O(1) for each cancel.
    #[inline(never)]
    pub(crate) fn sweep_if_due(&mut self) {
        if self.table.is_journaling() {
            return;
        }
        let allowance = |agenda: &Agenda<_>| agenda.len() / 2 + SWEEP_SLACK;
        let stale = self.table.counts().stale;
        self.unswept = self.unswept.min(stale);
        if stale - self.unswept > allowance(&self.agenda) {
            for (_, calendar) in self.agenda.calendars_mut() {
                calendar.extract_if(|entry| self.table.shed(&entry.value), drop);
            }
            self.unswept = self.table.counts().stale;
        }
        self.sweep_above = self.unswept + allowance(&self.agenda);
    }
}
