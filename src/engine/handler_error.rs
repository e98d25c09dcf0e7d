//! A model's own error, in a form that a run can clone, compare and send between ranks.

use std::error::Error;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// The error that a handler failed with. [`Error::source`] on the run's error gives the original too.
///
/// Two are equal if their messages are. Only the message is serialised, so only that reaches
/// another rank.
#[derive(Debug)]
// It is never changed, so no panic can leave it half updated.
pub struct HandlerError(AssertUnwindSafe<Arc<dyn Error + Send + Sync>>);

impl HandlerError {
    pub(crate) fn new(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(AssertUnwindSafe(error.into().into()))
    }

    /// The original error, which `downcast_ref` turns back into its own type.
    pub fn get_ref(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.0.0
    }
}

impl Clone for HandlerError {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

impl PartialEq for HandlerError {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Eq for HandlerError {}

impl fmt::Display for HandlerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.get_ref(), f)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for HandlerError {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for HandlerError {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::new)
    }
}
