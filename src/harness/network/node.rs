//! What a protocol implements, and what its handlers can do.

use std::fmt::{self, Debug};
use std::panic::Location;

use super::choice::{Choice, Choices, Purpose};
use super::instant::{self, Stage};
use super::timers::Timers;
use crate::simulation::Random;

/// One machine's part of a protocol. Nodes are numbered from 0, and time is in ticks.
///
/// A handler runs whole and takes no time: a crash falls between two handlers. It must take time and
/// chance from its context alone, or failures will not replay.
pub trait Node: Debug + Sized + 'static {
    /// What nodes send each other.
    type Message: Clone + Debug;

    /// The names of a node's timers.
    type Timer: Ord + Clone + Debug;

    /// What survives a crash.
    type Disk: Default + Debug;

    /// Handles a message from the node `from`.
    fn receive(&mut self, from: usize, message: Self::Message, cx: &mut NodeContext<Self>);

    /// Handles a timer that is due. The default does nothing.
    fn wake(&mut self, timer: Self::Timer, cx: &mut NodeContext<Self>) {
        let _ = (timer, cx);
    }
}

/// A node's view of the world: the clock, the network, its timers, its disk and its random numbers.
pub struct NodeContext<N: Node> {
    pub(super) id: usize,
    nodes: usize,

    pub(super) instant: u64,
    pub(super) disk: N::Disk,
    pub(super) key: Choice,
    /// The stream of the tick in which it was last used.
    random: Option<(u64, Random)>,
    pub(super) timers: Timers<N::Timer>,
    timer_ties: Choices,
    /// The user's own faults that last at this node.
    pub(super) faults: Vec<&'static str>,
    pub(super) outputs: Vec<Output<N>>,
    /// Where the handler last used its disk.
    pub(super) disk_use: Option<&'static Location<'static>>,
}

/// A point in a handler, after which a fault is more likely than usual to matter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::harness) enum Milestone {
    Mark(&'static str),
    DiskUse(&'static Location<'static>),
}

/// What a handler has asked for, to be done when it returns.
pub(super) enum Output<N: Node> {
    Send(usize, N::Message),
    Wake(N::Timer, u64),
    Mark(&'static str),
    Fail(String),
}

impl<N: Node> NodeContext<N> {
    pub(super) fn new(id: usize, nodes: usize, seed: Choice) -> Self {
        let key = seed.about(Purpose::Node).with(id as u64);
        Self {
            id,
            nodes,
            instant: 0,
            disk: N::Disk::default(),
            key,
            random: None,
            timers: Timers::new(),
            timer_ties: Choices::new(key.about(Purpose::Timer)),
            faults: Vec::new(),
            outputs: Vec::new(),
            disk_use: None,
        }
    }

    /// This node's number.
    pub fn id(&self) -> usize {
        self.id
    }

    /// How many nodes there are, whether they are up or not.
    pub fn node_count(&self) -> usize {
        self.nodes
    }

    /// The numbers of all other nodes. The iterator does not borrow the context.
    pub fn peers(&self) -> impl Iterator<Item = usize> + use<N> {
        let id = self.id;
        (0..self.nodes).filter(move |&node| node != id)
    }

    /// The current tick.
    pub fn now(&self) -> u64 {
        instant::tick(self.instant)
    }

    /// Sends a message. Without faults it arrives once, after those sent on its link before it.
    /// Sending to a node that does not exist fails the run.
    #[inline]
    pub fn send(&mut self, to: usize, message: N::Message) {
        self.outputs.push(Output::Send(to, message));
    }

    /// Has [`Node::wake`] called once, `delay` ticks from now. If this timer is set already, it is moved.
    #[inline]
    pub fn set_timer(&mut self, timer: N::Timer, delay: u64) {
        let tie = Stage::Ordinary(self.timer_ties.next(self.now()).0);
        let due = instant::of(self.now().saturating_add(delay), tie).max(self.instant);
        if self.timers.set(&timer, due) {
            self.outputs.push(Output::Wake(timer, due));
        }
    }

    /// Stops a timer, if it is set.
    pub fn cancel_timer(&mut self, timer: N::Timer) {
        self.timers.cancel(&timer);
    }

    /// What this node has made durable. A write is safe at once, so model a slow disk by writing from
    /// a timer. Seeds aim some of their faults at the moments after this is called.
    #[track_caller]
    pub fn disk(&mut self) -> &mut N::Disk {
        self.disk_use = Some(Location::caller());
        &mut self.disk
    }

    /// Random numbers, which depend only on the seed, the node, the tick, and the draws in this tick.
    #[inline]
    pub fn rng(&mut self) -> &mut Random {
        let now = self.now();
        self.random.take_if(|(tick, _)| *tick != now);
        let fresh = || (now, Random::new(self.key.with(now).0, ""));
        &mut self.random.get_or_insert_with(fresh).1
    }

    /// Whether the user's own [fault](crate::harness::Scenario::node_fault) of this name lasts at this node.
    ///
    /// A name that the scenario lacks gives `false`, so one node can serve scenarios with different faults.
    /// To catch a misspelt name, [`mark`](Self::mark) the branch and require it with
    /// [`must_reach`](crate::harness::Scenario::must_reach).
    pub fn has_fault(&self, name: &str) -> bool {
        self.faults.contains(&name)
    }

    /// Notes that the run has reached a situation. It is counted in the
    /// [`Coverage`](crate::harness::Coverage), and shown in a failure's timeline. Seeds aim some of
    /// their faults at the moments after it.
    pub fn mark(&mut self, situation: &'static str) {
        self.outputs.push(Output::Mark(situation));
    }

    /// Fails the run with an error or a message, once the handler returns. A panic fails it too.
    pub fn fail(&mut self, error: impl fmt::Display) {
        self.outputs.push(Output::Fail(error.to_string()));
    }
}

impl<N: Node> Debug for NodeContext<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NodeContext")
            .field("id", &self.id)
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
