//! The loops that a user would write without cotick, around the same handler.
//!
//! They order equal times differently, so their digests differ from the engine's.

use super::model::{Node, Phold};
use super::queues::Queue;

/// A receiver and a payload.
pub type Event = (u64, u64);

/// A model with its queue.
pub struct SerialLoop<Q> {
    phold: Phold,
    pub nodes: Vec<Node>,
    queue: Q,
    pub events: u64,
}

impl<Q: Queue<Event>> SerialLoop<Q> {
    pub fn new(phold: Phold) -> Self {
        let mut nodes: Vec<_> = phold.nodes().collect();
        let mut queue = Q::default();
        for (id, node) in (0..).zip(&mut nodes) {
            for _ in 0..phold.events {
                queue.push(node.delay(&phold), (id, 0));
            }
        }
        Self {
            phold,
            nodes,
            queue,
            events: 0,
        }
    }

    pub fn run_until(&mut self, until: u64) {
        let (phold, nodes) = (self.phold, &mut self.nodes[..]);
        let mut events = 0;
        self.queue.run(until, |time, (id, payload)| {
            events += 1;
            let sent = nodes[id as usize].react(&phold, id, time, payload);
            (time.wrapping_add(sent.delay), (sent.to, sent.payload))
        });
        self.events += events;
    }
}
