//! Reads a model's values, as they are or as older types that are then converted.

use std::fmt;

use serde::de::DeserializeOwned;

use super::Result;
use super::error::CheckpointError;
use super::rows::Subject;
use super::version1::shape::shape;
use crate::encoding::codec::Decoder;
use crate::time::Time;

/// How to turn the values in a checkpoint of an earlier model into those of this one.
///
/// It is for [`Simulation::upgrade`](crate::Simulation::upgrade), which has an example, and
/// [`Executor::upgrade`](crate::Executor::upgrade). The old types need only `Deserialize`. Each value
/// is converted as it is read, and a kind of value that has no conversion loads as it is.
///
/// `E`, `M`, `W` and `R` are the new event, entity, world and record.
#[must_use]
pub struct Upgrade<'a, E, M = (), W = (), R = ()> {
    /// `None` keeps the checkpoint's.
    pub(super) model_version: Option<u32>,
    pub(super) events: Conversion<'a, E>,
    pub(super) entities: Conversion<'a, M>,
    pub(super) world: Conversion<'a, W>,
    pub(super) records: Conversion<'a, R>,
}

impl<'a, E, M, W, R> Upgrade<'a, E, M, W, R> {
    /// An upgrade that converts nothing yet. What it loads has this
    /// [model version](crate::Simulation::model_version).
    pub fn to_version(model_version: u32) -> Self {
        Self {
            model_version: Some(model_version),
            ..Self::none()
        }
    }

    pub(crate) fn none() -> Self {
        Self {
            model_version: None,
            events: Conversion(None),
            entities: Conversion(None),
            world: Conversion(None),
            records: Conversion(None),
        }
    }

    /// Converts each pending event, those in the concurrent queue too. Its time, place and key stay.
    pub fn events<Old: DeserializeOwned>(mut self, convert: impl FnMut(Old) -> E + 'a) -> Self {
        self.events = Conversion::new(convert);
        self
    }

    /// Converts each entity, in id order. Its id, events and random stream stay.
    pub fn entities<Old: DeserializeOwned>(mut self, convert: impl FnMut(Old) -> M + 'a) -> Self {
        self.entities = Conversion::new(convert);
        self
    }

    /// Converts the world, before anything else. The type of time cannot change.
    pub fn world<Old: DeserializeOwned>(mut self, convert: impl FnOnce(Old) -> W + 'a) -> Self {
        let mut convert = Some(convert);
        self.world = Conversion::new(move |old| convert.take().expect("there is one world")(old));
        self
    }

    /// Converts each record that had not been drained.
    pub fn records<Old: DeserializeOwned>(mut self, convert: impl FnMut(Old) -> R + 'a) -> Self {
        self.records = Conversion::new(convert);
        self
    }
}

impl<E, M, W, R> fmt::Debug for Upgrade<'_, E, M, W, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upgrade")
            .field("model_version", &self.model_version)
            .finish_non_exhaustive()
    }
}

/// The bytes that a value comes next in.
pub(super) enum Source<'a, 'de> {
    Codec(&'a mut Decoder<'de>),
    /// Version 1.
    Postcard(&'a mut &'de [u8]),
}

type Taken<V> = std::result::Result<V, Box<dyn std::error::Error>>;

impl Source<'_, '_> {
    #[inline]
    fn take<V: DeserializeOwned>(self) -> Taken<V> {
        match self {
            Self::Codec(block) => Ok(block.take()?),
            Self::Postcard(bytes) => {
                let (value, rest) = postcard::take_from_bytes(bytes).map_err(|e| e.to_string())?;
                *bytes = rest;
                Ok(value)
            }
        }
    }
}

/// How one kind of value is read.
pub(super) struct Conversion<'a, V>(Option<FromOld<'a, V>>);

struct FromOld<'a, V> {
    shape: fn() -> String,
    take: Box<Take<'a, V>>,
}

type Take<'a, V> = dyn FnMut(Source<'_, '_>) -> Taken<V> + 'a;

impl<'a, V> Conversion<'a, V> {
    fn new<Old: DeserializeOwned>(mut convert: impl FnMut(Old) -> V + 'a) -> Self {
        Self(Some(FromOld {
            shape: shape::<Old>,
            take: Box::new(move |source| source.take().map(&mut convert)),
        }))
    }
}

impl<V: DeserializeOwned> Conversion<'_, V> {
    #[inline]
    pub(super) fn take<T: Time>(&mut self, source: Source<'_, '_>, what: Subject<T>) -> Result<V> {
        let value = match &mut self.0 {
            None => source.take(),
            Some(old) => (old.take)(source),
        };
        value.map_err(|error| CheckpointError::WrongModel(format!("{what}: {error}")))
    }

    /// The shape of the type that is read, and whether that is an old one.
    pub(super) fn shape(&self) -> (String, bool) {
        match &self.0 {
            None => (shape::<V>(), false),
            Some(old) => ((old.shape)(), true),
        }
    }
}
