//! Studies, their runner and their statistics.

mod runner;
mod studies;
