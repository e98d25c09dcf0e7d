//! The clock and the pending events, which both oracles share.

use std::collections::BTreeMap;

use super::window::Windows;
use super::{Coverage, Seen};
use crate::EntityId;
use crate::oracle::api::{Cause, Counts, Date, Fault};
use crate::oracle::clock::Clock;
use crate::oracle::model::Model;

/// A time and a phase.
pub type Slot<T> = (T, u8);

/// A slot and a number that counts up. Entities run in id order, so that alone gives FIFO order.
pub type Place<T> = (Slot<T>, u64);

/// `I` is a pending item, and `A` an outside event.
#[derive(Clone)]
pub struct Timeline<I, A, T: Clock> {
    pub now: T,
    pub phase: u8,
    /// The batches begun at this time and phase.
    rounds: u32,
    round_limit: Option<u32>,
    pub windows: Windows<T>,
    pub items: BTreeMap<Place<T>, I>,
    pub outside: BTreeMap<(T, u64), A>,
    numbers: u64,
    /// What `numbers` was when the last batch began.
    batch_numbers: u64,
    pub stop: bool,
    pub failures: Vec<Fault<T>>,
    pub counts: Counts,
    pub seen: Coverage,
    /// Called before each batch. Tests break the order with it, to see the comparison fail.
    pub tamper: fn(&mut Self, Slot<T>),
}

impl<I, A, T: Clock> Timeline<I, A, T> {
    pub fn new(model: Model) -> Self {
        Self {
            now: model.start(),
            phase: 0,
            rounds: 0,
            round_limit: model.round_limit(),
            windows: Windows::new(model.lookahead::<T>()),
            items: BTreeMap::new(),
            outside: BTreeMap::new(),
            numbers: 0,
            batch_numbers: 0,
            stop: false,
            failures: Vec::new(),
            counts: Counts::default(),
            seen: Coverage::default(),
            tamper: |_, _| {},
        }
    }

    /// Takes from `later` what a restore leaves as it is.
    pub fn keep_from(&mut self, later: Self) {
        (self.outside, self.numbers, self.seen) = (later.outside, later.numbers, later.seen);
    }

    pub fn count_event(&mut self) {
        self.counts.events += 1;
        self.windows.events += 1;
    }

    pub fn number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }

    pub fn push(&mut self, slot: Slot<T>, item: I) -> Place<T> {
        let place = (slot, self.number());
        self.items.insert(place, item);
        place
    }

    pub fn check(&mut self, date: Date<T>) -> Result<Slot<T>, Cause<T>> {
        let (time, phase) = match date {
            Date::At(time, phase) => (time, phase.unwrap_or(0)),
            Date::After(delay, phase) => {
                let time = self.now.try_add(delay).map_err(Cause::Time)?;
                let usual = if time == self.now { self.phase } else { 0 };
                self.seen
                    .mark(Seen::AtOnceInPhase, phase.is_none() && usual > 0);
                (time, phase.unwrap_or(usual))
            }
        };
        let current = (self.now, self.phase);
        match self.round_limit {
            _ if (time, phase) < current => Err(Cause::Past { time, phase }),
            Some(limit) if (time, phase) == current && self.rounds >= limit => {
                Err(Cause::RoundLimit(limit))
            }
            _ => Ok((time, phase)),
        }
    }

    pub fn fault(&self, kind: Cause<T>, entity: Option<EntityId>, event: Option<u64>) -> Fault<T> {
        let time = self.now;
        Fault {
            kind,
            time,
            entity,
            event,
        }
    }

    pub fn fail(&mut self, kind: Cause<T>, entity: Option<EntityId>, event: Option<u64>) {
        self.report(self.fault(kind, entity, event));
    }

    pub fn report(&mut self, fault: Fault<T>) {
        self.seen.mark(Seen::of(&fault.kind), true);
        self.failures.push(fault);
    }

    /// Whether a batch of the current time has run.
    fn has_begun(&self) -> bool {
        self.rounds > 0
    }

    /// Where an outside event for `time` runs: not before the earliest time not yet begun. At the end
    /// of time there is only the next round.
    fn arrival(&self, time: T) -> Slot<T> {
        let earliest = self.now.next().filter(|_| self.has_begun());
        (time, 0).max(earliest.map_or((self.now, self.phase), |next| (next, 0)))
    }

    pub fn next(&self) -> Option<Slot<T>> {
        let inside = self.items.keys().next().map(|&(slot, _)| slot);
        let outside = self
            .outside
            .keys()
            .next()
            .map(|&(time, _)| self.arrival(time));
        inside.into_iter().chain(outside).min()
    }

    /// Takes the outside events of the next batch, which is at `slot`.
    pub fn arrivals(&mut self, slot: Slot<T>) -> Vec<A> {
        (self.tamper)(self, slot);
        let mut arrivals = Vec::new();
        while let Some(&(time, number)) = self.outside.keys().next()
            && self.arrival(time) == slot
        {
            let is_late = time < self.now || time == self.now && self.has_begun();
            self.counts.late += u64::from(is_late);
            self.seen
                .mark(if is_late { Seen::Late } else { Seen::Outside }, true);
            arrivals.extend(self.outside.remove(&(time, number)));
        }
        arrivals
    }

    /// The places at `slot`. What is pushed there after this is for the next round.
    pub fn places(&self, slot: Slot<T>) -> Vec<Place<T>> {
        let items = self.items.range((slot, 0)..=(slot, u64::MAX));
        items.map(|(&place, _)| place).collect()
    }

    pub fn is_in_batch(&self, (slot, number): Place<T>) -> bool {
        slot == (self.now, self.phase) && number <= self.batch_numbers
    }

    pub fn advance_to(&mut self, time: T) {
        if time > self.now {
            (self.now, self.phase, self.rounds, self.batch_numbers) = (time, 0, 0, 0);
        }
    }

    pub fn begin(&mut self, slot: Slot<T>, width: usize) {
        if slot != (self.now, self.phase) {
            (self.now, self.phase, self.rounds) = (slot.0, slot.1, 0);
        }
        self.rounds += 1;
        self.batch_numbers = self.numbers;
        self.seen.mark(Seen::LaterRound, self.rounds > 2);
        self.seen.mark(Seen::LaterPhase, self.phase > 0);
        self.seen.mark(Seen::WideBatch, width > 1000);
        self.seen.mark(Seen::EndOfTime, self.now == T::END);
    }
}
