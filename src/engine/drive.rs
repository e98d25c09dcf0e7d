//! The one loop: find the next stretch, admit its outside events, run it.

#[cfg(test)]
mod tests;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::core::{Core, Ranked};
use super::error::{Error, ErrorKind};
use super::moment::Moment;
use super::window::Stretch;
use crate::time::Time;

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

/// The condition of a `run_while`, if there is one.
pub(crate) struct Condition<'a> {
    go_on: Option<&'a mut dyn FnMut() -> bool>,
    has_failed: bool,
    /// Held until the workers are back in order.
    panic: Option<Box<dyn Any + Send>>,
}

impl Condition<'_> {
    #[inline(always)]
    pub(crate) fn is_set(&self) -> bool {
        self.go_on.is_some()
    }

    /// Whether the next window may run. Ask once for each, when nothing else can hold it back.
    #[inline(always)]
    pub(crate) fn holds(&mut self) -> bool {
        match catch_unwind(AssertUnwindSafe(|| {
            self.go_on.as_mut().is_none_or(|go_on| go_on())
        })) {
            Ok(true) => return true,
            Ok(false) => {}
            Err(panic) => self.panic = Some(panic),
        }
        self.has_failed = true;
        false
    }

    /// Whether it has asked for a pause, after which it is not asked again.
    #[inline(always)]
    pub(crate) fn has_failed(&self) -> bool {
        self.has_failed
    }
}

/// The workers, as the loop sees them.
pub(crate) trait Backend {
    type Time: Time;
    type Event;
    type Arrival: Send;

    fn core(&mut self) -> &mut Core<Self::Arrival, Self::Event, Self::Time>;

    /// Gets the threads and workers ready.
    fn prepare(&mut self) -> Result<(), String>;

    /// Goes on with a batch that a copy of the state was taken in the middle of, and says whether any
    /// event was left.
    fn resume(&mut self) -> bool {
        false
    }

    /// The least moment of a pending event, or `NEVER`.
    fn next(&mut self) -> Moment;

    /// Gets ready for a stretch from the batch `first`, which may be the first of its window, and
    /// returns the last batch that the workers can run before they need the caller.
    fn begin(&mut self, _first: Moment, _opens_window: bool) -> Moment {
        Moment::NEVER
    }

    /// Takes an outside event for the stretch that is about to run, and returns a new bound as
    /// `begin` does. They come in order.
    fn admit(&mut self, due: Moment, arrival: Self::Arrival) -> Moment;

    /// Runs the stretch, and brings the core up to date. It may go on to further windows, up to
    /// the batch `onward`, while `condition` holds and no outside event is due.
    fn run(&mut self, stretch: Stretch, onward: Moment, condition: &mut Condition<'_>);

    /// Ends a run.
    fn finish(&mut self) {}
}

/// Runs windows up to `limit`. `go_on` is asked before each one but the first.
#[inline]
pub(crate) fn drive<B: Backend>(
    backend: &mut B,
    limit: Limit<B::Time>,
    go_on: Option<&mut dyn FnMut() -> bool>,
) -> Result<Outcome, Error<B::Time>> {
    let prepared = (backend.core().clock.rules.validate()).and_then(|()| backend.prepare());
    let core = backend.core();
    prepared.map_err(|reason| core.error(ErrorKind::Setup(reason), None))?;
    core.failures = Vec::new();
    // One that came with a failure has not been reported yet.
    if std::mem::take(&mut core.stop) {
        return Ok(Outcome::Stopped);
    }

    let mut condition = Condition {
        go_on,
        has_failed: false,
        panic: None,
    };
    let outcome = run_stretches(backend, limit, &mut condition);
    backend.finish();
    if let Some(panic) = condition.panic {
        resume_unwind(panic);
    }

    let core = backend.core();
    if !core.failures.is_empty() {
        Ranked::sort(&mut core.failures);
        Err(core.failures[0].value.error.clone())
    } else if std::mem::take(&mut core.stop) {
        Ok(Outcome::Stopped)
    } else {
        Ok(outcome)
    }
}

#[inline(always)]
fn run_stretches<B: Backend>(
    backend: &mut B,
    limit: Limit<B::Time>,
    condition: &mut Condition<'_>,
) -> Outcome {
    let end = match limit {
        Limit::Before(time) => Moment::start_of(time),
        _ => Moment::NEVER,
    };
    let mut started = backend.core().clock.open < end && backend.resume();
    if started && matches!(limit, Limit::OneBatch) {
        return Outcome::Paused;
    }
    loop {
        let outside = backend.core().next_arrival();
        let held = backend.next();
        let core = backend.core();
        let first = held.min(outside).max(core.clock.open);
        let opens_window = !core.clock.window.contains(first);
        if core.must_return() && (opens_window || first >= end) {
            return Outcome::Stopped;
        } else if first >= end {
            let Limit::Before(_) = limit else {
                return Outcome::Empty;
            };
            core.clock.open = core.clock.open.max(end);
            return Outcome::Reached;
        } else if opens_window {
            if started && !condition.holds() {
                return Outcome::Paused;
            }
            core.clock.window.open(first.time(), &core.clock.rules);
        }
        started = true;

        let mut stretch = Stretch::new(&core.clock.window, first);
        let mut onward = match limit {
            Limit::OneBatch => first,
            _ => end.previous(),
        };
        onward = onward.min(backend.begin(first, opens_window));
        stretch.last = stretch.last.min(onward);
        if outside <= stretch.last {
            admit(backend, &mut stretch);
            onward = stretch.last;
        } else if backend.core().must_return() {
            onward = stretch.last;
        }
        backend.run(stretch, onward, condition);
        if matches!(limit, Limit::OneBatch) || condition.has_failed() {
            return Outcome::Paused;
        }
    }
}

/// Moves the stretch's outside events to the workers. A serial one ends it.
#[inline(never)]
fn admit<B: Backend>(backend: &mut B, stretch: &mut Stretch) {
    let Some(inbox) = backend.core().inbox.get().cloned() else {
        return;
    };
    let take = |due, arrival| backend.admit(due, arrival);
    let admitted = inbox.admit(stretch.first, stretch.last, take);
    stretch.last = admitted.last;
    backend.core().stats.late += admitted.late;
}

/// The span of one worker's part of a window.
#[cfg(feature = "tracing")]
pub(crate) fn window_span<T: Time>(worker: usize, first: Moment) -> tracing::span::EnteredSpan {
    tracing::trace_span!("window", worker, time = ?first.time::<T>()).entered()
}
