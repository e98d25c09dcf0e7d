//! The run loop, which both oracles share.

use super::Seen;
use super::timeline::{Slot, Timeline};
use crate::Outcome;
use crate::oracle::api::{Counts, Fault, Note, Pace, Reply, Runner};
use crate::oracle::clock::Clock;

/// What tells the two oracles apart.
pub trait Plain {
    type Time: Clock;
    type Item;
    type Arrival;

    fn line(&self) -> &Timeline<Self::Item, Self::Arrival, Self::Time>;
    fn line_mut(&mut self) -> &mut Timeline<Self::Item, Self::Arrival, Self::Time>;
    /// How much is pending, apart from outside events.
    fn held(&self) -> usize;
    fn begin_window(&mut self) {}
    /// Runs one batch. Only a step has `results`.
    fn batch(&mut self, slot: Slot<Self::Time>, results: Option<&mut Vec<Note<Self::Time>>>);
    /// Whether a batch is only partly done, as in a snapshot that a serial event took.
    fn is_in_batch(&self) -> bool {
        false
    }
    fn finish_batch(&mut self) {}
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
        let (end, most_windows) = match pace {
            Pace::Run | Pace::Step => (None, u64::MAX),
            Pace::Until(end) => (Some(end), u64::MAX),
            Pace::While(end, windows) => (Some(end), windows),
        };
        let is_step = matches!(pace, Pace::Step);
        let before_end = |time: T| end.is_none_or(|end| time < end);
        // The windows that this call has run all or a part of.
        let mut windows = 0;
        if self.is_in_batch() && before_end(self.line().now) {
            self.finish_batch();
            windows += 1;
        }
        let (outcome, seen) = loop {
            let line = self.line_mut();
            let next = line.next().filter(|&(time, _)| before_end(time));
            let goes_on = next.is_some_and(|(time, _)| line.windows.goes_on_at(time));
            let has_stepped = is_step && windows > 0;
            if !goes_on || has_stepped {
                if let Some(first) = line.failures.first() {
                    line.seen
                        .mark(Seen::SeveralFailures, line.failures.len() > 1);
                    return Err(Box::new(Fault {
                        event: None,
                        ..first.clone()
                    }));
                } else if std::mem::take(&mut line.stop) {
                    break (Outcome::Stopped, Seen::Stopped);
                } else if has_stepped {
                    break (Outcome::Paused, Seen::Stepped);
                }
            }
            let Some(slot) = next else {
                let Some(end) = end else {
                    break (Outcome::Empty, Seen::Empty);
                };
                line.advance_to(end);
                break (Outcome::Reached, Seen::Reached);
            };
            if goes_on {
                let seen = [Seen::WindowResumed, Seen::WindowOfBatches][usize::from(windows > 0)];
                line.seen.mark(seen, true);
                windows = windows.max(1);
            } else if windows == most_windows {
                break (Outcome::Paused, Seen::Paused);
            } else {
                windows += 1;
                line.windows.begin(slot.0, &mut line.seen);
                self.begin_window();
            }
            self.batch(slot, is_step.then_some(notes));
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
        let line = self.line();
        (self.is_in_batch().then_some(line.now)).or(line.next().map(|(time, _)| time))
    }

    fn pending(&self) -> usize {
        self.held() + self.line().outside.len()
    }

    fn counts(&self) -> Counts {
        self.line().counts
    }
}
