//! Float times in formats that people read, such as JSON.
//!
//! serde_json writes infinity as `null`, and by default may read a number back one unit off in its last
//! place. Text has neither fault. Binary formats get the `f64` itself.

use std::fmt;

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{FloatTime, Time};

/// A time that must come back exactly, as a queue's must to keep its order.
pub(crate) struct Exact<T>(pub(crate) T);

impl<T: Time + Serialize> Serialize for Exact<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (&self.0 as &dyn std::any::Any).downcast_ref::<FloatTime>() {
            // `Debug` gives the shortest text that parses to the same float.
            Some(time) if serializer.is_human_readable() => {
                serializer.collect_str(&format_args!("{time:?}"))
            }
            _ => self.0.serialize(serializer),
        }
    }
}

/// Writes an `f64`. In formats that people read, the infinities are the strings `"inf"` and `"-inf"`.
impl Serialize for FloatTime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.get().is_infinite() && serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_f64(self.get())
        }
    }
}

/// Reads an `f64` that is not NaN, or in formats that people read, a string that has one.
impl<'de> Deserialize<'de> for FloatTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = if deserializer.is_human_readable() {
            deserializer.deserialize_any(NumberOrText)?
        } else {
            f64::deserialize(deserializer)?
        };
        Self::new(time).map_err(Error::custom)
    }
}

struct NumberOrText;

impl Visitor<'_> for NumberOrText {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a time: a number, or a string such as \"0.1\" or \"inf\"")
    }

    fn visit_f64<E: Error>(self, time: f64) -> Result<f64, E> {
        Ok(time)
    }

    fn visit_i64<E: Error>(self, time: i64) -> Result<f64, E> {
        Ok(time as f64)
    }

    fn visit_u64<E: Error>(self, time: u64) -> Result<f64, E> {
        Ok(time as f64)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<f64, E> {
        (text.parse()).map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }
}
