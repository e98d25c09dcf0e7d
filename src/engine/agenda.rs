//! A worker's local sorted queue.

use super::moment::Moment;
use crate::queue::calendar::{Calendar, Entry};

/// Values by (time, phase), FIFO among equals: a calendar for each phase in use.
#[derive(Clone)]
pub(crate) struct Agenda<V> {
    /// Phase 0, kept apart so that a model without phases never searches for it.
    pub(super) main: Calendar<V>,
    pub(super) phases: Vec<(u8, Calendar<V>)>,
}

impl<V> Default for Agenda<V> {
    fn default() -> Self {
        Self {
            main: Calendar::default(),
            phases: Vec::new(),
        }
    }
}

impl<V> Agenda<V> {
    #[inline(always)]
    pub(crate) fn phase_mut(&mut self, phase: u8) -> &mut Calendar<V> {
        if phase == 0 {
            &mut self.main
        } else {
            self.later_phase(phase)
        }
    }

    #[inline(always)]
    pub(crate) fn main(&self) -> &Calendar<V> {
        &self.main
    }

    fn later_phase(&mut self, phase: u8) -> &mut Calendar<V> {
        let index = self
            .phases
            .iter()
            .position(|(known, _)| *known == phase)
            .unwrap_or_else(|| {
                self.phases.push((phase, Calendar::default()));
                self.phases.len() - 1
            });
        &mut self.phases[index].1
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, due: Moment, value: V) {
        self.phase_mut(due.phase()).push(due.ordinal(), value);
    }

    /// The least moment that has a value, or `NEVER`.
    #[inline(always)]
    pub(crate) fn next(&self) -> Moment {
        first(0, &self.main).min(self.next_phased())
    }

    /// As `next`, without phase 0.
    #[inline(always)]
    pub(crate) fn next_phased(&self) -> Moment {
        let firsts = self
            .phases
            .iter()
            .map(|(phase, calendar)| first(*phase, calendar));
        firsts.fold(Moment::NEVER, Moment::min)
    }

    /// Appends the values of `moment`'s time and phase, before which there must be none.
    #[inline(always)]
    pub(crate) fn take(&mut self, moment: Moment, batch: &mut Vec<Entry<V>>) {
        let calendar = self.phase_mut(moment.phase());
        if calendar.min_time() == Some(moment.ordinal()) {
            calendar.take_first(batch);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.main.len()
            + self
                .phases
                .iter()
                .map(|(_, calendar)| calendar.len())
                .sum::<usize>()
    }

    /// The values, FIFO within each moment but otherwise in no order.
    pub(crate) fn iter_unordered(&self) -> impl Iterator<Item = (Moment, &V)> {
        let later = self
            .phases
            .iter()
            .map(|(phase, calendar)| (*phase, calendar));
        let calendars = [(0, &self.main)].into_iter().chain(later);
        calendars.flat_map(|(phase, calendar)| {
            let entries = calendar.iter_unordered();
            entries.map(move |entry| (Moment::new(entry.time, phase), &entry.value))
        })
    }

    pub(crate) fn calendars_mut(&mut self) -> impl Iterator<Item = (u8, &mut Calendar<V>)> {
        let later = self
            .phases
            .iter_mut()
            .map(|(phase, calendar)| (*phase, calendar));
        [(0, &mut self.main)].into_iter().chain(later)
    }
}

#[inline(always)]
fn first<V>(phase: u8, calendar: &Calendar<V>) -> Moment {
    match calendar.min_time() {
        Some(time) => Moment::new(time, phase),
        None => Moment::NEVER,
    }
}
