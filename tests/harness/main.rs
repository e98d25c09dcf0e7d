//! The harness for users' own systems.

mod checks;
mod exploring;
mod faults;
mod limits;
mod probe;
