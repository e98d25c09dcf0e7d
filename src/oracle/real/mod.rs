//! Runs the models on the real `Simulation` and `Executor`.

pub mod executor;
mod simulation;
pub mod stage;

use super::api::{Cause, Counts, Date, Fault};
use super::clock::Clock;
use crate::{Error, ErrorKind, Failure, Stats, When, after, at};

impl<T: Clock> From<Date<T>> for When<T> {
    fn from(date: Date<T>) -> Self {
        let (when, phase) = match date {
            Date::At(time, phase) => (at(time), phase),
            Date::After(delay, phase) => (after(delay), phase),
        };
        phase.map_or(when, |phase| when.phase(phase))
    }
}

fn cause<T: Clock>(kind: &ErrorKind<T>) -> Cause<T> {
    match *kind {
        ErrorKind::Past { time, phase } => Cause::Past { time, phase },
        ErrorKind::Time(error) => Cause::Time(error),
        ErrorKind::UnknownEntity(id) => Cause::UnknownEntity(id),
        ErrorKind::UnknownGroup(_) => Cause::UnknownGroup,
        ErrorKind::Lookahead { time, .. } => Cause::Lookahead { time },
        ErrorKind::RoundLimit(limit) => Cause::RoundLimit(limit),
        ErrorKind::Panic(ref message) => Cause::Panic(message.clone()),
        ErrorKind::Handler(ref error) => Cause::Handler(error.to_string()),
        ErrorKind::Period => Cause::Period,
        ErrorKind::ForeignKey => Cause::ForeignKey,
        ErrorKind::Overlap { .. } => Cause::Overlap,
        ErrorKind::NotReserved(id) => Cause::NotReserved(id),
        _ => Cause::Other(kind.to_string()),
    }
}

fn fault<T: Clock>(error: Error<T>) -> Box<Fault<T>> {
    Box::new(Fault {
        kind: cause(error.kind()),
        time: error.time(),
        entity: error.entity(),
        event: None,
    })
}

fn refusal<E, T: Clock>(failure: Failure<E, T>, tag: fn(E) -> u64) -> Fault<T> {
    let event = failure.event.map(tag);
    Fault {
        event,
        ..*fault(failure.error)
    }
}

fn counts(stats: &Stats) -> Counts {
    Counts {
        events: stats.events,
        late: stats.late,
        undelivered: stats.undelivered,
    }
}

/// A condition for `run_while` that lets this many windows run.
fn for_windows(mut windows: u64) -> impl FnMut() -> bool {
    move || {
        windows -= 1;
        windows > 0
    }
}
