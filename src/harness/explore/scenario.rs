//! A protocol's test: its nodes, its faults, and what must hold.

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::time::Duration;

use super::draw::Menu;
use super::runs::Runs;
use super::sweep;
use crate::harness::network::fault::FaultKind;

use crate::harness::network::node::{Node, NodeContext};
use crate::harness::network::report::{Cause, Coverage, ScenarioError};
use crate::harness::network::run::{Check, Condition, Network};
use crate::harness::network::script::Script;
use crate::harness::network::system::{Effect, System};
use crate::simulation::Random;
use crate::study::Runner;

const MOST_FAULTS: usize = 100_000;

/// A test of a protocol: nodes on a faulty network, and what must hold of them.
///
/// A run is busy for a while, with faults and the workload. Then all faults have healed, the nodes
/// settle, and the end conditions are checked. The [module](crate::harness) has an example.
#[must_use]
pub struct Scenario<N: Node> {
    system: System<N>,
    checks: Vec<Check<N>>,
    required: Vec<&'static str>,
    kinds: Vec<FaultKind>,
    most_faults: usize,
    spared: Vec<usize>,
    time_limit: Duration,
    runner: Runner,
}

/// The system.
impl<N: Node> Scenario<N> {
    /// So many nodes, up to a million. `start` makes each at tick 0, and again after each crash.
    pub fn new(
        nodes: usize,
        start: impl Fn(&mut NodeContext<N>) -> N + Send + Sync + 'static,
    ) -> Self {
        Self {
            system: System {
                nodes,
                start: Arc::new(start),
                delay: 1..=10,
                workloads: Vec::new(),
                own_faults: Vec::new(),
                busy_for: 2000,
                settle_for: 2000,
                event_limit: 1_000_000,
            },
            checks: Vec::new(),
            required: Vec::new(),
            kinds: FaultKind::NAMED.map(|(_, kind)| kind).into(),
            most_faults: 20,
            spared: Vec::new(),
            time_limit: Duration::from_secs(60),
            runner: Runner::new(),
        }
    }

    /// Sets the ticks that a message takes without faults. The default is `1..=10`.
    pub fn delay(mut self, ticks: RangeInclusive<u64>) -> Self {
        self.system.delay = ticks;
        self
    }

    /// Sets the ticks for which there are faults and a workload. The default is 2,000.
    pub fn busy_for(mut self, ticks: u64) -> Self {
        self.system.busy_for = ticks;
        self
    }

    /// Sets the ticks from then until the end conditions are checked. The default is 2,000.
    pub fn settle_for(mut self, ticks: u64) -> Self {
        self.system.settle_for = ticks;
        self
    }

    /// Calls `request` on each node while the run is busy, at random times `mean_gap` ticks apart, as
    /// clients would. A call waits if the node is paused, and is lost if it is down.
    pub fn workload(
        mut self,
        mean_gap: u64,
        request: impl Fn(&mut N, &mut NodeContext<N>) + Send + Sync + 'static,
    ) -> Self {
        self.system.workloads.push((mean_gap, Arc::new(request)));
        self
    }
}

/// Faults.
impl<N: Node> Scenario<N> {
    /// Sets which built-in kinds of fault seeds draw. The default is all.
    pub fn faults(mut self, kinds: impl IntoIterator<Item = FaultKind>) -> Self {
        self.kinds = kinds.into_iter().collect();
        self
    }

    /// Sets the most faults that a seed draws, up to 100,000. The default is 20.
    pub fn most_faults(mut self, count: usize) -> Self {
        self.most_faults = count;
        self
    }

    /// Keeps seeds from drawing crashes, pauses and your own faults for these nodes, such as clients.
    pub fn spare(mut self, nodes: impl IntoIterator<Item = usize>) -> Self {
        self.spared.extend(nodes);
        self
    }

    /// Adds a kind of fault of your own, which seeds draw and scripts can name. When it begins at a node
    /// that is up, `begin` is called. While it lasts, [`has_fault`](NodeContext::has_fault) says so.
    ///
    /// The name is one word of letters, digits, `-` and `_`.
    pub fn node_fault(
        self,
        name: &'static str,
        begin: impl Fn(&mut N, &mut NodeContext<N>) + Send + Sync + 'static,
    ) -> Self {
        self.own_fault(name, Effect::OnNode(Arc::new(begin)))
    }

    /// As [`node_fault`](Self::node_fault), but while it lasts, `alter` may change each message that the
    /// node sends.
    pub fn message_fault(
        self,
        name: &'static str,
        alter: impl Fn(&mut N::Message, &mut Random) + Send + Sync + 'static,
    ) -> Self {
        self.own_fault(name, Effect::OnMessages(Arc::new(alter)))
    }

    fn own_fault(mut self, name: &'static str, effect: Effect<N>) -> Self {
        self.system.own_faults.push((name, Arc::new(effect)));
        self
    }
}

/// What must hold.
impl<N: Node> Scenario<N> {
    /// Adds a condition that must hold after every event. It may also panic, as `assert_eq!` does.
    ///
    /// Each run has its own clone of `holds`, so that can keep the run's history in what it has captured.
    pub fn invariant(
        self,
        name: &'static str,
        holds: impl FnMut(&Network<N>) -> bool + Clone + Send + Sync + 'static,
    ) -> Self {
        self.check(Cause::Invariant(name), holds)
    }

    /// Adds a condition that must hold at the end, when the faults have healed and the nodes have settled.
    pub fn end_condition(
        self,
        name: &'static str,
        holds: impl FnMut(&Network<N>) -> bool + Clone + Send + Sync + 'static,
    ) -> Self {
        self.check(Cause::EndCondition(name), holds)
    }

    fn check(
        mut self,
        cause: Cause,
        holds: impl FnMut(&Network<N>) -> bool + Clone + Send + Sync + 'static,
    ) -> Self {
        let copy = move || Box::new(holds.clone()) as Condition<N>;
        self.checks.push((cause, Arc::new(copy)));
        self
    }

    /// Requires that some seed reaches each of these [marks](NodeContext::mark), so that a test cannot
    /// pass without trying what it is meant to.
    pub fn must_reach(mut self, situations: impl IntoIterator<Item = &'static str>) -> Self {
        self.required.extend(situations);
        self
    }

    /// Sets the most events in one run, past which it fails. The default is a million.
    pub fn event_limit(mut self, events: u64) -> Self {
        self.system.event_limit = events;
        self
    }

    /// Sets the most real time for one run, past which it fails and is not shrunk. The default is a
    /// minute. A handler that never returns keeps its thread until the process ends.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }
}

/// Running.
impl<N: Node> Scenario<N> {
    /// Explores on at most this many threads. The default, 0, is as many as rayon's global pool has.
    pub fn threads(mut self, threads: usize) -> Self {
        self.runner = self.runner.threads(threads);
        self
    }

    /// Runs each seed with the faults that it draws. The result is the same on any number of threads.
    ///
    /// # Errors
    ///
    /// The least seed that fails, shrunk. Or that its failure does not replay, that a required situation
    /// was not reached, or that a setting cannot be used.
    pub fn explore(&self, seeds: Range<u64>) -> Result<Coverage, ScenarioError> {
        if seeds.is_empty() {
            return Err(ScenarioError::Setup(format!(
                "{seeds:?} holds no seed to explore"
            )));
        }
        let mut coverage = sweep::sweep(self.runs()?, self.runner, seeds)?;
        for situation in &self.required {
            coverage.situations.entry(situation).or_default();
        }
        match coverage.unreached().count() {
            0 => Ok(coverage),
            _ => Err(ScenarioError::Unreached(coverage)),
        }
    }

    /// Runs one [`Script`], as a failure printed it or as written by hand.
    ///
    /// # Errors
    ///
    /// The run's failure, or that the line or a setting cannot be used.
    pub fn replay(&self, script: &str) -> Result<(), ScenarioError> {
        sweep::replay(self.runs()?, script.parse()?)
    }

    /// The faults that `explore` draws for this seed. Some depend on the run, so this makes it.
    ///
    /// # Errors
    ///
    /// If a setting cannot be used.
    pub fn script(&self, seed: u64) -> Result<Script, ScenarioError> {
        Ok(sweep::script(self.runs()?, seed))
    }

    /// A run at tick 0 with no faults, to drive by hand on this thread. It has no time limit.
    ///
    /// # Errors
    ///
    /// If a setting cannot be used.
    pub fn network(&self, seed: u64) -> Result<Network<N>, ScenarioError> {
        let faults = Vec::new();
        self.runs()?.network(Script { seed, faults }, true)
    }

    fn menu(&self) -> Menu {
        let mut is_victim = vec![true; self.system.nodes];
        self.spared.iter().for_each(|&node| is_victim[node] = false);
        Menu {
            kinds: self.kinds.clone(),
            own: self
                .system
                .own_faults
                .iter()
                .map(|(name, _)| *name)
                .collect(),
            most: self.most_faults,
            is_victim,
            end: self.system.busy_for,
            delay: *self.system.delay.end(),
        }
    }

    fn runs(&self) -> Result<Arc<Runs<N>>, ScenarioError> {
        match self.flaw() {
            Some(flaw) => Err(ScenarioError::Setup(flaw)),
            None => Ok(Arc::new(Runs {
                system: Arc::new(self.system.clone()),
                checks: self.checks.clone(),
                menu: self.menu(),
                time_limit: self.time_limit,
            })),
        }
    }

    fn flaw(&self) -> Option<String> {
        self.system.flaw().or_else(|| {
            Some(if self.most_faults > MOST_FAULTS {
                format!("`most_faults` can be at most {MOST_FAULTS}")
            } else if self.time_limit.is_zero() {
                "the time limit must be more than zero".into()
            } else {
                let node = self
                    .spared
                    .iter()
                    .find(|&&node| node >= self.system.nodes)?;
                format!("node {node} cannot be spared, since it does not exist")
            })
        })
    }
}

impl<N: Node> fmt::Debug for Scenario<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scenario")
            .field("nodes", &self.system.nodes)
            .field("faults", &self.kinds)
            .finish_non_exhaustive()
    }
}
