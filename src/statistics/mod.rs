//! Statistics for any model: of observations, of values that last, and of replications.
//!
//! These are plain values, so an entity can own them. Processes share them through
//! [`Env::tally`](crate::process::Env::tally) and [`Env::level`](crate::process::Env::level).

mod estimate;
mod level;
mod tally;

pub use estimate::Estimate;
pub(crate) use estimate::is_confidence;
pub use level::Level;
pub use tally::Tally;
