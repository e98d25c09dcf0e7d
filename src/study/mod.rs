//! Many independent runs of a model, on all cores, with one result on any number of threads.
//!
//! A [`Study`] replicates any model over a grid of parameters. [`Runner`] is the plain loop beneath it.

mod error;
mod grid;
mod plan;
mod results;
mod runner;

pub use error::StudyError;
pub use grid::Append;
pub use plan::Study;
pub use results::Results;
pub use runner::Runner;
