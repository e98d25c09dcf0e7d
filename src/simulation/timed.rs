//! A ready-made world for models that share nothing.

use std::any::type_name;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::model::World;
use crate::time::Time;

/// A [`World`] with no state, which only names a model's type of time and of record.
///
/// ```
/// use cotick::{Context, Entity, FloatTime, Simulation, Timed, after};
///
/// struct Bell;
///
/// impl Entity<Timed<FloatTime, f64>> for Bell {
///     type Event = ();
///
///     fn handle(&mut self, (): (), cx: &mut Context<Self, Timed<FloatTime, f64>>) {
///         cx.emit(cx.now().get());
///     }
/// }
///
/// let mut simulation = Simulation::default();
/// let bell = simulation.spawn(Bell);
/// simulation.send(bell, (), after(1.5))?;
/// simulation.run()?;
/// assert!(simulation.drain_records().eq([1.5]));
/// # Ok::<(), cotick::Error<FloatTime>>(())
/// ```
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(bound = ""))]
pub struct Timed<T, Record = ()>(PhantomData<fn() -> (T, Record)>);

impl<T: Time, Record: Send> World for Timed<T, Record> {
    type Time = T;
    type Record = Record;
}

// Deriving these would ask the same of `Record`.

impl<T, Record> Default for Timed<T, Record> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T, Record> Clone for Timed<T, Record> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, Record> Copy for Timed<T, Record> {}

impl<T, Record> PartialEq for Timed<T, Record> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T, Record> Eq for Timed<T, Record> {}

impl<T, Record> Hash for Timed<T, Record> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<T, Record> fmt::Debug for Timed<T, Record> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(type_name::<Self>())
    }
}
