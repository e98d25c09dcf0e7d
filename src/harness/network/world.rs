//! What all nodes of a run share: the user's code and settings, and the faults.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::fault::{Fault, FaultKind};
use super::instant::NEVER;
use super::node::{Milestone, Node, NodeContext};
use super::script::Script;
use super::timeline::Line;
use crate::simulation::{Random, World};

const MOST_NODES: usize = 1_000_000;

type Start<N> = Arc<dyn Fn(&mut NodeContext<N>) -> N + Send + Sync>;
type Hook<N> = Arc<dyn Fn(&mut N, &mut NodeContext<N>) + Send + Sync>;
type Alter<M> = Arc<dyn Fn(&mut M, &mut Random) + Send + Sync>;

/// What the user's own fault does.
pub(in crate::harness) enum Effect<N: Node> {
    OnNode(Hook<N>),
    OnMessages(Alter<N::Message>),
}

/// The system under test, which is the same for all seeds.
pub(in crate::harness) struct System<N: Node> {
    pub(in crate::harness) nodes: usize,
    pub(in crate::harness) start: Start<N>,
    pub(in crate::harness) delay: RangeInclusive<u64>,
    /// Each with the mean ticks between its calls at one node.
    pub(in crate::harness) workloads: Vec<(u64, Hook<N>)>,
    pub(in crate::harness) own_faults: Vec<(&'static str, Arc<Effect<N>>)>,
    pub(in crate::harness) busy_for: u64,
    pub(in crate::harness) settle_for: u64,
    pub(in crate::harness) event_limit: u64,
}

pub(super) struct Shared<N: Node> {
    pub(super) system: Arc<System<N>>,
    pub(super) script: Script,
    /// The faults on links that last, as indices into the script.
    pub(super) lasting: Vec<usize>,
    pub(super) audience: Audience,
}

/// Who follows a run, which decides what it records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::harness) enum Audience {
    Nobody,
    /// Gets the lines of a timeline.
    Reader,
    /// Hears of each milestone at once, and may answer with a fault.
    Adversary,
}

pub(super) enum Record {
    Line(Line),
    Milestone(usize, Milestone),
}

impl<N: Node> World for Shared<N> {
    type Time = u64;
    type Record = Record;
}

impl<N: Node> System<N> {
    /// Why it cannot be run, if it cannot.
    pub(in crate::harness) fn flaw(&self) -> Option<String> {
        let Self { nodes, delay, .. } = self;
        let names = || self.own_faults.iter().map(|(name, _)| *name);
        let is_usable = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_".contains(c))
                && FaultKind::named(name).is_none()
                && names().filter(|&other| other == name).count() == 1
        };
        Some(if !(1..=MOST_NODES).contains(nodes) {
            format!("a scenario has from 1 to {MOST_NODES} nodes, not {nodes}")
        } else if delay.is_empty() {
            format!("the range of delays, {delay:?}, is empty")
        } else if !(1..NEVER).contains(&self.busy_for.saturating_add(self.settle_for)) {
            format!("`busy_for` and `settle_for` must add up to at least 1 and under {NEVER} ticks")
        } else if self.workloads.iter().any(|(gap, _)| *gap == 0) {
            "a workload's mean gap must be at least 1 tick".into()
        } else {
            let name = names().find(|name| !is_usable(name))?;
            format!("a fault's name must be one word that no other fault has, and {name:?} is not")
        })
    }

    pub(super) fn own_fault(&self, name: &str) -> Option<(&'static str, &Effect<N>)> {
        let found = self.own_faults.iter().find(|(own, _)| *own == name);
        found.map(|(name, effect)| (*name, &**effect))
    }
}

impl<N: Node> Shared<N> {
    #[inline]
    pub(super) fn faults_on(
        &self,
        from: usize,
        to: usize,
    ) -> impl Iterator<Item = &(Fault, Range<u64>)> {
        let lasting = self.lasting.iter().map(|&index| &self.script.faults[index]);
        lasting.filter(move |(fault, _)| fault.affects(from, to))
    }
}

// Deriving it would ask the same of `N`.
impl<N: Node> Clone for System<N> {
    fn clone(&self) -> Self {
        Self {
            start: self.start.clone(),
            delay: self.delay.clone(),
            workloads: self.workloads.clone(),
            own_faults: self.own_faults.clone(),
            ..*self
        }
    }
}
