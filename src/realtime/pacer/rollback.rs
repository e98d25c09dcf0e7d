//! Going back to a savepoint, to run the ticks since again with other inputs.

use std::fmt;
use std::sync::Arc;

use super::Pacer;
use crate::realtime::history::{Position, Undone};
use crate::realtime::model::{Model, Rollback};
use crate::realtime::recording::Change;
use crate::time::Time;

/// A snapshot of a pacer's model between two ticks, which the pacer can [roll back](Pacer::roll_back) to.
///
/// The pacer keeps a copy of each input since its oldest savepoint, so drop those that you are past.
pub struct Savepoint<M: Rollback> {
    snapshot: M::Snapshot,
    position: Arc<Position<M::Time>>,
}

impl<M: Rollback> Savepoint<M> {
    /// The number of the tick that comes next.
    pub fn tick(&self) -> u64 {
        self.position.tick
    }

    /// The model's state.
    pub fn snapshot(&self) -> &M::Snapshot {
        &self.snapshot
    }
}

impl<M: Rollback> fmt::Debug for Savepoint<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Savepoint")
            .field("tick", &self.position.tick)
            .field("time", &self.position.time)
            .finish_non_exhaustive()
    }
}

/// Rollback.
impl<M: Rollback<Input: Clone>> Pacer<M> {
    /// Takes a snapshot of the model, to roll back to. That works during a replay too.
    ///
    /// # Errors
    ///
    /// [`RollbackError::InTick`].
    pub fn savepoint(&mut self) -> Result<Savepoint<M>, RollbackError<M::Time>> {
        if self.running.is_some() {
            return Err(RollbackError::InTick);
        }
        Ok(Savepoint {
            snapshot: self.model.snapshot(),
            position: self
                .history
                .add_savepoint(self.timetable.next, self.model.now()),
        })
    }

    /// Puts the model back to `savepoint`, and has the ticks since run again with corrected inputs.
    ///
    /// `correct` gets the inputs of those ticks with their times, to add to, change or remove. Each
    /// then takes effect in the first tick that starts at or after its time, in the list's order.
    ///
    /// The next calls of [`tick`](Self::tick) or [`advance`](Self::advance) replay up to the present
    /// without waiting, even in a pause or after a stop. Deadlines, handles and the inputs that wait
    /// are untouched, and recordings come to hold the corrected run. Changes through
    /// [`model_mut`](Self::model_mut) and events from the model's own queue are not replayed.
    ///
    /// # Errors
    ///
    /// As [`RollbackError`] lists. Nothing has changed then.
    pub fn roll_back(
        &mut self,
        savepoint: &Savepoint<M>,
        correct: impl FnOnce(&mut Vec<(M::Time, M::Input)>),
    ) -> Result<(), RollbackError<M::Time>> {
        let Savepoint { snapshot, position } = savepoint;
        if self.running.is_some() {
            return Err(RollbackError::InTick);
        } else if !self.history.has_savepoint(position) {
            return Err(RollbackError::Stale);
        }
        let mut inputs = self.history.inputs_since(position);
        correct(&mut inputs);

        let next = self.timetable.next;
        let ticks = position.tick..self.history.present(next);
        let place = |(time, input)| {
            let tick = self
                .grid
                .tick_for_input(time, ticks.start.saturating_sub(1));
            let undone = ticks
                .contains(&tick)
                .then_some(Undone { tick, time, input });
            undone.ok_or(RollbackError::OutOfRange(time))
        };
        let inputs = Result::from_iter(inputs.into_iter().map(place))?;

        self.model.restore(snapshot);
        self.history.undo(next, position, inputs);
        self.timetable.next = position.tick;
        let (end, ticks) = (position.time, position.tick);
        self.log(&[], &[Change::Undo { end, ticks }]);
        Ok(())
    }
}

impl<M: Model> Pacer<M> {
    /// Whether ticks that a [rollback](Self::roll_back) undid have yet to run again.
    pub fn is_replaying(&self) -> bool {
        self.timetable.next < self.history.present(self.timetable.next)
    }
}

/// Why a pacer took no [`Savepoint`], or did not roll back to one.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RollbackError<T = u64> {
    /// A budget or a failure has interrupted a tick. [`Pacer::tick`] goes on with it.
    InTick,
    /// The savepoint is not in this run's past. It is another pacer's, or a rollback has undone a
    /// tick before it, or a recording has begun since.
    Stale,
    /// A corrected input has this time, which is before the savepoint or in a tick that has never run.
    OutOfRange(T),
}

impl<T: Time> fmt::Display for RollbackError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InTick => f.write_str("a tick has begun: call `tick` until it is complete"),
            Self::Stale => f.write_str(
                "the savepoint is another pacer's, was undone by an earlier rollback, \
                 or is older than the recording",
            ),
            Self::OutOfRange(time) => write!(
                f,
                "the input for time {time:?} is in no tick between the savepoint and the present: \
                 use an older savepoint or, for a tick to come, `Handle::send_at`"
            ),
        }
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl<T: Time> fmt::Debug for RollbackError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Time> std::error::Error for RollbackError<T> {}
