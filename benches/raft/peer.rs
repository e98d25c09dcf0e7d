//! What both peers need around the protocol: its context, and the conditions of the example's test.

#[path = "../../examples/raft/protocol.rs"]
#[allow(
    clippy::duplicate_mod,
    reason = "here it is compiled against another context"
)]
pub mod protocol;

use std::collections::BTreeMap;
use std::ops::Deref;

use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::message::Entry;
use crate::{bug, message};
use protocol::{Raft, Timer};

pub const NODES: usize = 3;
pub const BUSY_UNTIL: u64 = 3000;
pub const END: u64 = 5500;
pub const REQUEST_GAP: std::ops::Range<u64> = 1..400;

pub trait Node: Sized {
    type Message;
    type Timer;
    type Disk: Default;

    fn receive(&mut self, from: usize, message: Self::Message, cx: &mut NodeContext<Self>);
    fn wake(&mut self, timer: Self::Timer, cx: &mut NodeContext<Self>);
}

pub struct NodeContext<N: Node> {
    id: usize,
    pub now: u64,
    disk: N::Disk,
    random: SmallRng,
    /// By `Timer`, and `u64::MAX` where it is not set.
    pub deadlines: [u64; 2],
    pub outbox: Vec<(usize, N::Message)>,
}

impl NodeContext<Raft> {
    pub fn new(id: usize, seed: u64) -> Self {
        Self {
            id,
            now: 0,
            disk: Default::default(),
            random: SmallRng::seed_from_u64(seed * NODES as u64 + id as u64),
            deadlines: [u64::MAX; 2],
            outbox: Vec::new(),
        }
    }

    pub fn id(&self) -> usize {
        self.id
    }

    pub fn node_count(&self) -> usize {
        NODES
    }

    pub fn peers(&self) -> impl Iterator<Item = usize> + use<> {
        let id = self.id;
        (0..NODES).filter(move |&node| node != id)
    }

    pub fn send(&mut self, to: usize, message: message::Message) {
        self.outbox.push((to, message));
    }

    pub fn set_timer(&mut self, timer: Timer, delay: u64) {
        self.deadlines[timer as usize] = self.now + delay;
    }

    pub fn cancel_timer(&mut self, timer: Timer) {
        self.deadlines[timer as usize] = u64::MAX;
    }

    pub fn disk(&mut self) -> &mut protocol::Durable {
        &mut self.disk
    }

    pub fn rng(&mut self) -> &mut SmallRng {
        &mut self.random
    }

    pub fn mark(&mut self, _: &str) {}

    pub fn next_deadline(&self) -> u64 {
        self.deadlines[0].min(self.deadlines[1])
    }

    pub fn fire_timers(&mut self, raft: &mut Raft) {
        for timer in [Timer::Election, Timer::Heartbeat] {
            if self.deadlines[timer as usize] <= self.now {
                self.cancel_timer(timer);
                raft.wake(timer, self);
            }
        }
    }
}

#[derive(Default)]
pub struct History {
    leaders: BTreeMap<u64, usize>,
    chosen: Vec<Entry>,
}

impl History {
    pub fn check(&mut self, nodes: impl Iterator<Item = (usize, impl Deref<Target = Raft>)>) {
        for (id, raft) in nodes {
            assert!(!raft.is_leader() || *self.leaders.entry(raft.term).or_insert(id) == id);
            let committed = raft.committed();
            let fresh = committed.get(self.chosen.len()..);
            self.chosen.extend_from_slice(fresh.unwrap_or_default());
            assert!(self.chosen.starts_with(committed));
        }
    }
}

pub fn check_end(nodes: [&Raft; NODES]) {
    let leader = nodes.iter().find(|raft| raft.is_leader()).unwrap();
    assert!(nodes.iter().all(|raft| raft.committed() == leader.log));
}
