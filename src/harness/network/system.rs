//! The user's code and settings, which are the same for all seeds.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::fault::FaultKind;
use super::instant::NEVER;
use super::node::{Node, NodeContext};
use crate::simulation::Random;

const MOST_NODES: usize = 1_000_000;

type Start<N> = Arc<dyn Fn(&mut NodeContext<N>) -> N + Send + Sync>;
type Hook<N> = Arc<dyn Fn(&mut N, &mut NodeContext<N>) + Send + Sync>;
type Alter<M> = Arc<dyn Fn(&mut M, &mut Random) + Send + Sync>;

/// What the user's own fault does.
pub(in crate::harness) enum Effect<N: Node> {
    OnNode(Hook<N>),
    OnMessages(Alter<N::Message>),
}

/// The system under test.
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
