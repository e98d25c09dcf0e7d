//! Running a recording again.

use std::iter::{self, Peekable};
use std::{fmt, vec};

use super::model::{Model, admit};
use super::recording::{Check, Recording};
use crate::engine::drive::Outcome;
use crate::engine::error::Error;
use crate::time::Time;

/// Runs a [`Recording`] at full speed, on any number of threads, to the state that the live run had.
///
/// ```
/// use cotick::realtime::{Checksum, ManualClock, Pacer, Rate, Replay};
/// use cotick::{Context, Entity, EntityId, Simulation};
///
/// #[derive(Hash)]
/// struct Score(u32);
///
/// impl Entity for Score {
///     type Event = u32;
///
///     fn handle(&mut self, points: u32, _: &mut Context<Self>) {
///         self.0 += points;
///     }
/// }
///
/// let build = || {
///     let mut world = Simulation::new();
///     world.spawn(Score(0));
///     world
/// };
/// let checksum = |world: &Simulation<Score>| Checksum::of(world.entities());
///
/// let game = Pacer::fixed(build(), Rate::hz(60.0)?).clock(ManualClock::new());
/// let mut game = game.checksum(checksum).record("scores", []);
/// game.handle().send((EntityId::new(0), 7))?;
/// game.tick()?;
///
/// let recording = game.recording().unwrap().clone();
/// let mut world = build().threads(4);
/// Replay::new(recording).checksum(checksum).run(&mut world)?;
/// assert_eq!(world[EntityId::new(0)].0, 7);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Replay<M: Model> {
    /// Until the model has been seen to be there.
    start: Option<M::Time>,
    end: M::Time,
    inputs: Peekable<vec::IntoIter<(M::Time, M::Input)>>,
    checks: Peekable<vec::IntoIter<Check<M::Time>>>,
    checksum: Option<fn(&M) -> u64>,
    /// Whether ticks were completed, and none with a checksum.
    unchecked: bool,
}

impl<M: Model> Replay<M> {
    /// A replay that is at the start of `recording`.
    pub fn new(recording: Recording<M::Input, M::Time>) -> Self {
        Self {
            unchecked: recording.ticks > 0 && recording.checks.is_empty(),
            start: Some(recording.start),
            end: recording.end,
            inputs: recording.inputs.into_iter().peekable(),
            checks: recording.checks.into_iter().peekable(),
            checksum: None,
        }
    }

    /// Compares `checksum` with the recorded one, after each tick that has one. Without this call,
    /// nothing is compared.
    #[must_use]
    pub fn checksum(mut self, checksum: fn(&M) -> u64) -> Self {
        self.checksum = Some(checksum);
        self
    }

    /// Runs `model`, which must be in the state where the recording began, to the recording's end.
    /// That includes a tick which the live run began and never completed, so a crash comes again.
    /// It costs what the live run's ticks did, without their sleeps.
    ///
    /// # Errors
    ///
    /// As [`ReplayError`] lists. After a failure or a difference, calling this again goes on.
    pub fn run(&mut self, model: &mut M) -> Result<(), ReplayError<M::Time>> {
        self.run_until(model, self.end)
    }

    /// As [`run`](Self::run), but no further than `time`: to seek, or to look at the model on the way.
    ///
    /// # Errors
    ///
    /// As `run`.
    pub fn run_until(&mut self, model: &mut M, time: M::Time) -> Result<(), ReplayError<M::Time>> {
        if self.unchecked && self.checksum.is_some() {
            return Err(ReplayError::NoChecksums);
        }
        if let Some(recorded) = self.start.filter(|&start| start != model.now()) {
            let found = model.now();
            return Err(ReplayError::Start { recorded, found });
        }
        self.start = None;
        let end = time.min(self.end);
        loop {
            let input = self.inputs.peek().map(|&(time, _)| time);
            let check = self.checksum.and(self.checks.peek()).map(|check| check.end);
            let next = input.into_iter().chain(check).fold(end, Ord::min);
            // The live run finished the tick of a stop, too.
            while model.run_while(next, || true)? != Outcome::Reached {}

            if let Some(checksum) = self.checksum
                && let Some(check) = self.checks.next_if(|check| check.end == next)
            {
                let (tick, recorded, found) = (check.tick, check.checksum, checksum(model));
                if found != recorded {
                    return Err(ReplayError::Differs {
                        tick,
                        recorded,
                        found,
                    });
                }
            } else if next == end {
                return Ok(());
            } else {
                let inputs = iter::from_fn(|| self.inputs.next_if(|&(time, _)| time == next));
                admit(model, inputs);
            }
        }
    }
}

impl<M: Model> fmt::Debug for Replay<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("end", &self.end)
            .field("inputs_left", &self.inputs.len())
            .finish_non_exhaustive()
    }
}

/// Why a [`Replay`] did not reach its end.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplayError<T = u64> {
    /// The model is not at the time where the recording began. Nothing has run.
    Start {
        /// Where the recording began.
        recorded: T,
        /// The model's time.
        found: T,
    },
    /// The replay was given a checksum, but the recording has none to compare it with. Nothing has run.
    NoChecksums,
    /// The state differs from the live run's. The model is at the end of that tick.
    Differs {
        /// The first tick with another checksum.
        tick: u64,
        /// The live run's checksum.
        recorded: u64,
        /// The replay's.
        found: u64,
    },
    /// A handler failed. With the same model, it did in the live run too.
    Run(Error<T>),
}

impl<T> From<Error<T>> for ReplayError<T> {
    fn from(error: Error<T>) -> Self {
        Self::Run(error)
    }
}

impl<T: Time> fmt::Display for ReplayError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start { recorded, found } => write!(
                f,
                "the recording begins at time {recorded:?}, but the model is at {found:?}"
            ),
            Self::NoChecksums => f.write_str(
                "the recording has no checksums to compare: it was made without `Pacer::checksum`",
            ),
            Self::Differs {
                tick,
                recorded,
                found,
            } => write!(
                f,
                "the replay parts from the recording in tick {tick}: \
                 its checksum is {found:016x}, not {recorded:016x}"
            ),
            Self::Run(error) => fmt::Display::fmt(error, f),
        }
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl<T: Time> fmt::Debug for ReplayError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Time> std::error::Error for ReplayError<T> {}
