//! The one loop: find the next window, admit its outside events, run it.

#[cfg(test)]
mod tests;

use super::{Core, Error, ErrorKind, Moment, Ranked};
use crate::Time;

/// Why a run returned. In every case it can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// No event is pending.
    Empty,
    /// Every event before the given time has run, and the clock has reached that time.
    Reached,
    /// A handler asked to stop.
    Stopped,
    /// One step has run, or the caller's condition asked for a pause.
    Paused,
}

/// How far a run goes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit<T> {
    Empty,
    Before(T),
    OneBatch,
}

/// The batches that workers run between two meetings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub(crate) first: Moment,
    /// Inclusive.
    pub(crate) last: Moment,
    /// No entity can affect another before this time. It is 0 in a window without lookahead.
    pub(crate) horizon: u64,
}

/// The workers, as the loop sees them.
pub(crate) trait Backend {
    type Time: Time;
    type Event;
    type Arrival: Send;

    fn core(&mut self) -> &mut Core<Self::Arrival, Self::Event, Self::Time>;

    /// Gets the threads and workers ready.
    fn prepare(&mut self) -> Result<(), String>;

    /// The least moment of a pending event, or `NEVER`.
    fn next(&mut self) -> Moment;

    /// The least moment of an event that ends its window, or `NEVER`.
    fn next_serial(&mut self) -> Moment {
        Moment::NEVER
    }

    /// Takes an outside event for the window that is about to run. They come in order.
    fn admit(&mut self, due: Moment, arrival: Self::Arrival);

    /// Runs the window, and brings the core up to date. While no outside event is pending, it
    /// may go on to further windows, up to the batch `onward`.
    fn run(&mut self, window: Window, onward: Option<Moment>);
}

/// Runs windows up to `limit`. `go_on` is asked before each one but the first.
#[inline]
pub(crate) fn drive<B: Backend>(
    backend: &mut B,
    limit: Limit<B::Time>,
    mut go_on: Option<&mut dyn FnMut() -> bool>,
) -> Result<Outcome, Error<B::Time>> {
    let prepared = check_lookahead(backend.core()).and_then(|()| backend.prepare());
    let core = backend.core();
    prepared.map_err(|reason| core.error(ErrorKind::Setup(reason), None))?;
    core.failures.clear();
    // One that came with a failure has not been reported yet.
    if std::mem::take(&mut core.stop) {
        return Ok(Outcome::Stopped);
    }
    let (end, lookahead) = match limit {
        Limit::Empty => (Moment::NEVER, core.lookahead),
        Limit::Before(time) => (Moment::start_of(time), core.lookahead),
        Limit::OneBatch => (Moment::NEVER, None),
    };

    let unwatched = go_on.is_none() && !matches!(limit, Limit::OneBatch);
    let mut started = false;
    loop {
        let outside = next_arrival(backend.core());
        let open = backend.core().open;
        let first = backend.next().min(outside).max(open);
        if first >= end {
            let Limit::Before(_) = limit else {
                return Ok(Outcome::Empty);
            };
            backend.core().open = open.max(end);
            return Ok(Outcome::Reached);
        }
        if started && go_on.as_mut().is_some_and(|go_on| !go_on()) {
            return Ok(Outcome::Paused);
        }
        started = true;

        let mut window = Window::open::<B::Time>(first, lookahead);
        let serial = backend.next_serial();
        window.last = window.last.min(end.previous()).min(serial.max(first));
        if outside <= window.last {
            admit(backend, &mut window);
        }
        let undisturbed = unwatched && serial == Moment::NEVER;
        backend.run(window, undisturbed.then(|| end.previous()));

        let core = backend.core();
        if !core.failures.is_empty() {
            Ranked::sort(&mut core.failures);
            return Err(core.failures[0].value.error.clone());
        } else if std::mem::take(&mut core.stop) {
            return Ok(Outcome::Stopped);
        } else if let Limit::OneBatch = limit {
            return Ok(Outcome::Paused);
        }
    }
}

fn check_lookahead<A, E, T: Time>(core: &Core<A, E, T>) -> Result<(), String> {
    match core.lookahead {
        Some(delay) if !T::ZERO.try_add(delay).is_ok_and(|time| time >= T::ZERO) => Err(format!(
            "the lookahead {delay:?} is negative, NaN or too long for the time type"
        )),
        _ => Ok(()),
    }
}

impl Window {
    #[inline(always)]
    pub(crate) fn open<T: Time>(first: Moment, lookahead: Option<T::Delay>) -> Self {
        let horizon = lookahead.map_or(0, |delay| {
            first
                .time::<T>()
                .try_add(delay)
                .map_or(u64::MAX, T::ordinal)
        });
        if horizon > first.ordinal() {
            Self {
                first,
                last: Moment::new(horizon, 0).previous(),
                horizon,
            }
        } else {
            Self {
                first,
                last: first,
                horizon: 0,
            }
        }
    }
}

/// The batch that would run next, given the least moment of the events that the workers hold.
pub(crate) fn next_moment<A: Send, E, T: Time>(
    core: &Core<A, E, T>,
    held: Moment,
) -> Option<Moment> {
    Some(held.min(next_arrival(core)).max(core.open)).filter(|&next| next != Moment::NEVER)
}

#[inline(always)]
fn next_arrival<A: Send, E, T: Time>(core: &Core<A, E, T>) -> Moment {
    (core.inbox.get()).map_or(Moment::NEVER, |inbox| inbox.next_due(core.open))
}

/// Moves the window's outside events to the workers. A serial one ends the window.
#[inline(never)]
fn admit<B: Backend>(backend: &mut B, window: &mut Window) {
    let Some(inbox) = backend.core().inbox.get().cloned() else {
        return;
    };
    let admitted = inbox.admit(window.first, window.last, |due, arrival| {
        backend.admit(due, arrival);
        backend.next_serial()
    });
    window.last = admitted.last;
    backend.core().stats.late += admitted.late;
}

/// The span of one worker's part of a window.
#[cfg(feature = "tracing")]
pub(crate) fn window_span<T: Time>(worker: usize, first: Moment) -> tracing::span::EnteredSpan {
    tracing::trace_span!("window", worker, time = ?first.time::<T>()).entered()
}
