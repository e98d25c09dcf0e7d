//! The queues of hand-written event loops: those of `cotick phold`, and one more.

#[path = "../../src/bin/cotick/phold/queues.rs"]
mod queues;

use dary_heap::QuaternaryHeap;

pub use queues::{Buckets, Heap, Queue};
use queues::{Stamped, heap};

heap!(Quaternary, QuaternaryHeap, "4-ary heap");
