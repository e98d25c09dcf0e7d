//! The harness for users' own systems.

mod checks;
mod effects;
mod exploring;
mod faults;
mod limits;
mod probe;
