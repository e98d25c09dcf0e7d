//! What the checkpoints of simulations and executors share. `docs/checkpoints.md` has the format.

mod blocks;
mod error;
mod file;
mod identity;
mod order;
mod values;

pub use error::CheckpointError;
pub(crate) use error::ensure;
pub(crate) use file::{read_whole, replace};
pub(crate) use identity::{Identity, Kind, shape};
pub(crate) use order::in_order;
pub(crate) use values::{Reader, Writer, copy};

/// What every step of saving or loading returns.
pub(crate) type Result<T = ()> = std::result::Result<T, CheckpointError>;
