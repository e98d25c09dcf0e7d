//! Many independent runs of a model, on all cores, with one result on any number of threads.

mod runner;

pub use runner::Runner;
