//! Studies, their runner and their statistics.

mod runner;
