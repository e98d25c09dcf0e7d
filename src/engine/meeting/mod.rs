//! How workers meet, and hand each other mail. `loom-tests` includes this folder as it is.

mod crew;
mod post;

pub(crate) use crew::{Crew, Helper};
pub(crate) use post::{Desk, Post};
