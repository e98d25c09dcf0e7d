//! The checkpoint format, as plain rows. It knows nothing of the engine: the `saved` modules turn a
//! run into rows and back. `docs/checkpoints.md` specifies the bytes.

pub(crate) mod action;
mod check;
pub(crate) mod error;
pub(crate) mod file;
pub(crate) mod open;
pub(crate) mod order;
mod reader;
pub(crate) mod rows;
pub(crate) mod ties;
pub(crate) mod upgrade;
mod version1;
pub(crate) mod writer;

use crate::encoding::frames::Magic;

const MAGIC: &Magic = b"\x89cotick\n";
/// The version of the format that is written.
const VERSION: u32 = 2;

/// What every step of saving or loading returns.
pub(crate) type Result<T = ()> = std::result::Result<T, error::CheckpointError>;
