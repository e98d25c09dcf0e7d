//! What the nodes of one run share: the clock, the pending events, the faults, and what is noted down.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::fault::Fault;
use super::instant;
use super::node::{Milestone, Node, NodeContext};
use super::script::Script;
use super::system::System;
use super::timeline::Timeline;
use crate::queue::SortedEventQueue;

type Call<N> = Box<dyn FnOnce(&mut N, &mut NodeContext<N>)>;

pub(super) enum Event<N: Node> {
    /// The script's fault of this index begins, if true, or ends.
    Fault(usize, bool),
    /// The workload of this index is due at this node, and must also be scheduled again.
    Workload(usize, usize),
    /// For this node. It waits while the node is paused, and is lost while it is down.
    Input(usize, Input<N>),
}

pub(super) enum Input<N: Node> {
    Start,
    /// From this node.
    Message(usize, N::Message),
    Wake(N::Timer),
    /// Of the workload of this index.
    Request(usize),
    Call(Call<N>),
}

pub(super) struct Shared<N: Node> {
    pub(super) system: Arc<System<N>>,
    pub(super) instant: u64,
    pub(super) queue: SortedEventQueue<Event<N>>,
    pub(super) script: Script,
    /// The faults on links that last, as indices into the script.
    pub(super) lasting: Vec<usize>,
    pub(super) keeps_timeline: bool,
    pub(super) timeline: Timeline,
    /// The situations that the run has reached, once each.
    pub(super) marks: Vec<&'static str>,
    /// Those of the current event, each with its node.
    pub(super) milestones: Vec<(usize, Milestone)>,
    /// The first that the current event's handler has failed with.
    pub(super) error: Option<String>,
}

impl<N: Node> Shared<N> {
    pub(super) fn new(system: Arc<System<N>>, seed: u64, keeps_timeline: bool) -> Self {
        let faults = Vec::new();
        Self {
            system,
            instant: 0,
            queue: SortedEventQueue::new(),
            script: Script { seed, faults },
            lasting: Vec::new(),
            keeps_timeline,
            timeline: Timeline::default(),
            marks: Vec::new(),
            milestones: Vec::new(),
            error: None,
        }
    }

    #[inline]
    pub(super) fn now(&self) -> u64 {
        instant::tick(self.instant)
    }

    /// An event for an earlier instant of the current tick comes next.
    #[inline]
    pub(super) fn schedule(&mut self, event: Event<N>, instant: u64) {
        self.queue.enqueue(event, instant.max(self.instant));
    }

    #[inline]
    pub(super) fn faults_on(
        &self,
        from: usize,
        to: usize,
    ) -> impl Iterator<Item = &(Fault, Range<u64>)> {
        let lasting = self.lasting.iter().map(|&index| &self.script.faults[index]);
        lasting.filter(move |(fault, _)| fault.affects(from, to))
    }

    #[cold]
    pub(super) fn fail(&mut self, error: impl fmt::Display) {
        self.error.get_or_insert_with(|| error.to_string());
    }
}

/// Adds a line to the timeline, and formats nothing unless one is kept.
macro_rules! trace {
    ($shared:expr, $topic:ident, $($text:tt)*) => {
        if $shared.keeps_timeline {
            let text = format!($($text)*);
            $shared.timeline.push($shared.now(), Topic::$topic, text);
        }
    };
}
pub(super) use trace;
