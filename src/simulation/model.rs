//! The traits that a model implements.

use super::Simulation;
use super::context::Context;
use crate::engine::error::Error;
use crate::engine::id::EntityId;
use crate::time::Time;

/// A part of a model that owns its state and handles its events, one at a time and without locks.
///
/// For several kinds of entity in one model, implement it on an enum, or on `Box<dyn YourTrait>`.
/// `W` is the model's [`World`]; the default has `u64` times and no shared state.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity of the world `{W}`",
    note = "an entity with a world needs `Simulation::with_world`, and that world's type in \
            `Entity<_>`, `Context<Self, _>` and `Simulation<_, _>`; it is `()` where left out"
)]
pub trait Entity<W: World = ()>: Send + Sized {
    /// What entities send each other.
    type Event: Send;

    /// Handles one event. Other entities' handlers may be running at the same moment.
    fn handle(&mut self, event: Self::Event, cx: &mut Context<'_, Self, W>);

    /// Handles an event that was sent to [`EntityId::SERIAL`].
    ///
    /// It runs alone, after the parallel batch of its time, phase and round, and may do all that the
    /// simulation's owner can except run it. A model that sends such events must implement this.
    ///
    /// # Errors
    ///
    /// An error ends the run as any handler's failure does. [`Error::handler`] makes one from the
    /// model's own error.
    ///
    /// # Panics
    ///
    /// The default always does, which the run returns as an error.
    fn handle_serial(
        event: Self::Event,
        simulation: &mut Simulation<Self, W>,
    ) -> Result<(), Error<W::Time>> {
        let _ = (event, simulation);
        panic!("an event was sent to `EntityId::SERIAL`, but `handle_serial` is not implemented")
    }

    /// Sees an event that fell due after its entity had despawned, and may emit a record of it.
    ///
    /// Such events are also counted in [`Stats::undelivered`](crate::Stats::undelivered).
    fn undelivered(event: Self::Event, to: EntityId, time: W::Time) -> Option<W::Record> {
        let _ = (event, to, time);
        None
    }
}

/// State that all handlers can read and serial events can change. It also names the model's types.
///
/// A model that has no state to share can name its types with [`Timed`](crate::Timed).
///
/// ```
/// struct Bank {
///     mean_service_time: f64,
/// }
///
/// impl cotick::World for Bank {
///     type Time = cotick::FloatTime;
///     type Record = ();
/// }
/// ```
pub trait World: Sync + Sized {
    /// The model's type of time: an integer, [`FloatTime`](crate::FloatTime) for `f64`, or
    /// [`Nanos`](crate::Nanos) for `Duration`.
    type Time: Time;

    /// What handlers [emit](Context::emit).
    type Record: Send;
}

/// No shared state, `u64` times and no records.
impl World for () {
    type Time = u64;
    type Record = ();
}
