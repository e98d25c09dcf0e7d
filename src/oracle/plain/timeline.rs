//! The clock, the pending events and the run loop, which both oracles share.

use std::collections::BTreeMap;

use crate::{EntityId, ErrorKind, Outcome, Time};

use super::{Coverage, Seen};
use crate::oracle::api::{Clock, Counts, Date, Fault, Note, Pace, Reply, Runner};

/// A time and a phase.
pub type Slot<T> = (T, u8);

/// A slot and a number that counts up. Entities run in id order, so that alone gives FIFO order.
pub type Place<T> = (Slot<T>, u64);

/// `I` is a pending item, and `A` an outside event.
pub struct Timeline<I, A, T> {
    pub now: T,
    pub phase: u8,
    /// The batches begun at this time and phase.
    rounds: u32,
    round_limit: u32,
    pub items: BTreeMap<Place<T>, I>,
    outside: BTreeMap<(T, u64), A>,
    numbers: u64,
    /// What `numbers` was when the last batch began.
    batch_numbers: u64,
    pub stop: bool,
    failures: Vec<Fault<T>>,
    pub counts: Counts,
    pub seen: Coverage,
    /// Called before each batch. Tests break the order with it, to see the comparison fail.
    pub tamper: fn(&mut Self, Slot<T>),
}

impl<I, A, T: Clock> Timeline<I, A, T> {
    pub fn new(round_limit: u32) -> Self {
        Self {
            now: T::ZERO,
            phase: 0,
            rounds: 0,
            round_limit,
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

    pub fn number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }

    pub fn push(&mut self, slot: Slot<T>, item: I) -> Place<T> {
        let place = (slot, self.number());
        self.items.insert(place, item);
        place
    }

    pub fn check(&self, date: Date<T>) -> Result<Slot<T>, ErrorKind<T>> {
        let (time, phase) = match date {
            Date::At(time, phase) => (time, phase),
            Date::After(delay, phase) => (self.now.try_add(delay).map_err(ErrorKind::Time)?, phase),
        };
        let current = (self.now, self.phase);
        if (time, phase) < current {
            Err(ErrorKind::Past { time, phase })
        } else if (time, phase) == current && self.rounds >= self.round_limit {
            Err(ErrorKind::RoundLimit(self.round_limit))
        } else {
            Ok((time, phase))
        }
    }

    pub fn fault(
        &self,
        kind: ErrorKind<T>,
        entity: Option<EntityId>,
        event: Option<u64>,
    ) -> Fault<T> {
        let time = self.now;
        Fault {
            kind,
            time,
            entity,
            event,
        }
    }

    pub fn fail(&mut self, kind: ErrorKind<T>, entity: Option<EntityId>, event: Option<u64>) {
        self.report(self.fault(kind, entity, event));
    }

    pub fn report(&mut self, fault: Fault<T>) {
        let seen = match fault.kind {
            ErrorKind::Past { .. } => Seen::Past,
            ErrorKind::Time(_) => Seen::BadTime,
            ErrorKind::UnknownEntity(_) => Seen::UnknownEntity,
            ErrorKind::Lookahead { .. } => Seen::BrokenLookahead,
            ErrorKind::RoundLimit(_) => Seen::RoundLimit,
            ErrorKind::Period => Seen::BadPeriod,
            ErrorKind::ForeignKey => Seen::ForeignKey,
            _ => Seen::Panic,
        };
        self.seen.mark(seen, true);
        self.failures.push(fault);
    }

    /// Where an outside event for `time` runs: not before the earliest time not yet begun.
    fn arrival(&self, time: T) -> Slot<T> {
        let begun = self.phase > 0 || self.rounds > 0;
        (time.max(if begun { self.now.next() } else { self.now }), 0)
    }

    fn next(&self) -> Option<Slot<T>> {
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
            self.counts.late += u64::from(time < slot.0);
            self.seen.mark(
                if time < slot.0 {
                    Seen::Late
                } else {
                    Seen::Outside
                },
                true,
            );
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

    pub fn begin(&mut self, slot: Slot<T>, width: usize) {
        if slot != (self.now, self.phase) {
            (self.now, self.phase, self.rounds) = (slot.0, slot.1, 0);
        }
        self.rounds += 1;
        self.batch_numbers = self.numbers;
        self.seen.mark(Seen::LaterRound, self.rounds > 2);
        self.seen.mark(Seen::LaterPhase, self.phase > 0);
        self.seen.mark(Seen::WideBatch, width > 1000);
    }
}

/// What tells the two oracles apart.
pub trait Plain {
    type Time: Clock;
    type Item;
    type Arrival;

    fn line(&self) -> &Timeline<Self::Item, Self::Arrival, Self::Time>;
    fn line_mut(&mut self) -> &mut Timeline<Self::Item, Self::Arrival, Self::Time>;
    fn lookahead(&self) -> Option<<Self::Time as Time>::Delay>;
    /// Runs one batch, and says whether it ends the window. Only a step has `results`.
    fn batch(
        &mut self,
        slot: Slot<Self::Time>,
        results: Option<&mut Vec<Note<Self::Time>>>,
    ) -> bool;
    fn end_window(&mut self) {}
}

impl<A, T: Clock, P: Plain<Time = T, Arrival = A>> Runner<A, T> for P {
    type Ticket = (T, u64);

    fn enqueue(&mut self, arrival: A, time: T) -> (T, u64) {
        let line = self.line_mut();
        let ticket = (time, line.number());
        line.outside.insert(ticket, arrival);
        ticket
    }

    fn withdraw(&mut self, ticket: (T, u64)) -> Option<A> {
        let line = self.line_mut();
        let arrival = line.outside.remove(&ticket);
        line.seen.mark(Seen::Withdrawn, arrival.is_some());
        arrival
    }

    fn go(&mut self, pace: Pace<T>, notes: &mut Vec<Note<T>>) -> Reply<Outcome, T> {
        self.line_mut().failures.clear();
        if std::mem::take(&mut self.line_mut().stop) {
            return Ok(Outcome::Stopped);
        }
        let (end, mut windows) = match pace {
            Pace::Run | Pace::Step => (None, u64::MAX),
            Pace::Until(end) => (Some(end), u64::MAX),
            Pace::While(end, windows) => (Some(end), windows),
        };
        let is_step = matches!(pace, Pace::Step);
        let before_end = |&(time, _): &Slot<T>| end.is_none_or(|end| time < end);
        let (outcome, seen) = loop {
            let line = self.line_mut();
            let Some(first) = line.next().filter(before_end) else {
                let Some(end) = end else {
                    break (Outcome::Empty, Seen::Empty);
                };
                if end > line.now {
                    (line.now, line.phase, line.rounds) = (end, 0, 0);
                }
                break (Outcome::Reached, Seen::Reached);
            };
            if windows == 0 {
                break (Outcome::Paused, Seen::Paused);
            }
            windows -= 1;

            let lookahead = self.lookahead().filter(|_| !is_step);
            let horizon = lookahead.and_then(|delay| first.0.try_add(delay).ok());
            let in_window = |&(time, _): &Slot<T>| horizon.is_some_and(|horizon| time < horizon);
            let mut slot = first;
            while !self.batch(slot, is_step.then_some(notes))
                && let Some(next) = self.line().next().filter(before_end).filter(in_window)
            {
                self.line_mut().seen.mark(Seen::WindowOfBatches, true);
                slot = next;
            }
            self.end_window();

            let line = self.line_mut();
            if let Some(first) = line.failures.first() {
                line.seen
                    .mark(Seen::SeveralFailures, line.failures.len() > 1);
                return Err(Box::new(Fault {
                    event: None,
                    ..first.clone()
                }));
            } else if std::mem::take(&mut line.stop) {
                break (Outcome::Stopped, Seen::Stopped);
            } else if is_step {
                break (Outcome::Paused, Seen::Stepped);
            }
        };
        self.line_mut().seen.mark(seen, true);
        Ok(outcome)
    }

    fn failures(&mut self) -> Vec<Fault<T>> {
        std::mem::take(&mut self.line_mut().failures)
    }

    fn clock(&self) -> T {
        self.line().now
    }

    fn next_time(&mut self) -> Option<T> {
        self.line().next().map(|(time, _)| time)
    }

    fn pending(&self) -> usize {
        self.line().items.len() + self.line().outside.len()
    }

    fn counts(&self) -> Counts {
        self.line().counts
    }
}
