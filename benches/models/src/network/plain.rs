//! The plain code: a heap, with or without a ring of buckets in front of it.

use std::collections::BinaryHeap;

use super::nodes::{Event, Io, Node, starts, totals};
use crate::keyed::Keyed;
use crate::suite::Run;

/// The key is time, receiver and sequence number, which is cotick's order, so the results are equal.
type Item = Keyed<u128, Event>;

/// With `RING`, near events go in buckets of 64 ns, which is less than any packet's delay.
struct Plain<const RING: bool> {
    now: u64,
    sent: u64,
    heap: BinaryHeap<Item>,
    ring: Vec<Vec<Item>>,
}

const BUCKETS: u64 = 2048;

impl<const RING: bool> Io for Plain<RING> {
    fn now(&self) -> u64 {
        self.now
    }

    #[inline(always)]
    fn send(&mut self, to: u32, event: Event, at: u64) {
        self.sent += 1;
        let item = Item {
            key: (at as u128) << 64 | ((to as u64) << 40 | self.sent) as u128,
            event,
        };
        if RING && (1..BUCKETS).contains(&(at / 64 - self.now / 64)) {
            self.ring[(at / 64 % BUCKETS) as usize].push(item);
        } else {
            self.heap.push(item);
        }
    }
}

pub fn run<const RING: bool>(nodes: &[Node], end: u64) -> Run<[u64; 4]> {
    let mut io = Plain::<RING> {
        now: 0,
        sent: 0,
        heap: BinaryHeap::new(),
        ring: vec![Vec::new(); BUCKETS as usize],
    };
    starts(nodes).for_each(|(id, time)| io.send(id, Event::Start, time));
    let mut nodes = nodes.to_vec();
    let mut handle = |item: Item, io: &mut Plain<RING>| {
        io.now = (item.key >> 64) as u64;
        nodes[(item.key as u64 >> 40) as usize].on(item.event, io);
    };
    let due = |io: &mut Plain<RING>, before: u128| {
        if io.heap.peek()?.key < before {
            io.heap.pop()
        } else {
            None
        }
    };
    let run = Run::of(|| {
        let mut batch = Vec::new();
        for bucket in 0..if RING { end / 64 } else { 0 } {
            std::mem::swap(&mut batch, &mut io.ring[(bucket % BUCKETS) as usize]);
            batch.sort_unstable_by_key(|item| item.key);
            for item in batch.drain(..) {
                while let Some(early) = due(&mut io, item.key) {
                    handle(early, &mut io);
                }
                handle(item, &mut io);
            }
            while let Some(late) = due(&mut io, ((bucket + 1) as u128 * 64) << 64) {
                handle(late, &mut io);
            }
        }
        while let Some(item) = due(&mut io, (end as u128) << 64) {
            handle(item, &mut io);
        }
    });
    run.giving(totals(nodes.iter()))
}
