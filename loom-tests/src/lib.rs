//! Compiles cotick's shipped protocol files against loom, and explores their races.

#![cfg(test)]

mod concurrent;
mod meeting;
mod skiplist;
mod sync;
