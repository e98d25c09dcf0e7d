//! Drives one run, and checks it as it goes.

use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::fault::Fault;
use super::host::Host;
use super::instant::{self, NEVER, Stage};
use super::node::{Milestone, Node, NodeContext};
use super::report::{Cause, Counterexample, ScenarioError};
use super::shared::{Event, Input, Shared, trace};
use super::system::System;
use super::timeline::{Timeline, Topic};
use crate::engine::error::message;

pub(in crate::harness) type Condition<N> = Box<dyn FnMut(&Network<N>) -> bool>;

/// A condition as a scenario keeps it. Each run makes its own copy, with fresh state.
pub(in crate::harness) type Check<N> = (Cause, Arc<dyn Fn() -> Condition<N> + Send + Sync>);

/// May answer a node's milestone, at a tick, with a fault that begins in a later tick.
pub(in crate::harness) type Answer<'a> =
    &'a mut dyn FnMut(usize, Milestone, u64) -> Option<(Fault, Range<u64>)>;

/// One run of a [`Scenario`](crate::harness::Scenario): its nodes, their disks, and the links between them.
///
/// Invariants look at it. [`Scenario::network`](crate::harness::Scenario::network) gives one to drive by hand.
pub struct Network<N: Node> {
    hosts: Vec<Host<N>>,
    shared: Shared<N>,
    invariants: Vec<(Cause, Condition<N>)>,
    end_conditions: Vec<(Cause, Condition<N>)>,
    pub(in crate::harness) events: u64,
    /// A hash of the instants of all events so far, which tells whether a repeat went the same way.
    pub(in crate::harness) digest: u64,
}

/// Looking at it.
impl<N: Node> Network<N> {
    /// The current tick.
    pub fn now(&self) -> u64 {
        self.shared.now()
    }

    /// The node with this number, unless it is down or does not exist.
    pub fn node(&self, id: usize) -> Option<&N> {
        self.hosts.get(id)?.node.as_ref()
    }

    /// The nodes that are up, in order, with their numbers. Paused ones are up.
    pub fn nodes(&self) -> impl Iterator<Item = (usize, &N)> {
        let hosts = self.hosts.iter().enumerate();
        hosts.filter_map(|(id, host)| Some((id, host.node.as_ref()?)))
    }

    /// The disks of all nodes, up or down, in order.
    pub fn disks(&self) -> impl Iterator<Item = &N::Disk> {
        self.hosts.iter().map(|host| &host.context.disk)
    }

    /// What has happened so far. An exploration leaves it empty, except in the run that it reports.
    pub fn timeline(&self) -> &Timeline {
        &self.shared.timeline
    }

    /// The situations that the run has reached, once each.
    pub(in crate::harness) fn into_marks(self) -> Vec<&'static str> {
        self.shared.marks
    }
}

/// Driving it by hand.
impl<N: Node> Network<N> {
    pub(in crate::harness) fn new(
        system: Arc<System<N>>,
        checks: &[Check<N>],
        seed: u64,
        keeps_timeline: bool,
    ) -> Self {
        let (nodes, workloads) = (system.nodes, system.workloads.len());
        let hosts = Vec::from_iter((0..nodes).map(|id| Host::new(id, nodes, seed)));
        let mut shared = Shared::new(system, seed, keeps_timeline);
        for host in &hosts {
            host.release(Input::Start, &mut shared);
            (0..workloads).for_each(|index| host.schedule_workload(index, &mut shared));
        }
        let conditions = checks.iter().map(|(cause, copy)| (*cause, copy()));
        let (invariants, end_conditions) =
            conditions.partition(|(cause, _)| matches!(cause, Cause::Invariant(_)));
        Self {
            hosts,
            shared,
            invariants,
            end_conditions,
            events: 0,
            digest: 0,
        }
    }

    /// Adds a fault that lasts for these ticks. It never heals if they end at `u64::MAX`. A crash for an
    /// empty range is a restart.
    ///
    /// # Errors
    ///
    /// If the ticks have passed or run backwards, or the fault names an unknown node or fault.
    pub fn inject(&mut self, fault: Fault, ticks: Range<u64>) -> Result<(), ScenarioError> {
        let system = &self.shared.system;
        let flaw = match &fault {
            _ if ticks.start < self.now() => Some("begins in the past"),
            _ if ticks.end < ticks.start => Some("ends before it begins"),
            Fault::Custom(name, _) if system.own_fault(name).is_none() => {
                Some("is neither built in nor one of the scenario's own faults")
            }
            _ => fault.flaw(system.nodes),
        };
        if let Some(flaw) = flaw {
            return Err(ScenarioError::Setup(format!(
                "`{fault} at {ticks:?}` {flaw}"
            )));
        }
        let index = self.shared.script.faults.len();
        let (start, end) = (
            instant::of(ticks.start, Stage::FaultBegins),
            instant::of(ticks.end, Stage::FaultEnds),
        );
        self.shared.schedule(Event::Fault(index, true), start);
        self.shared.schedule(Event::Fault(index, false), end);
        self.shared.script.faults.push((fault, ticks));
        Ok(())
    }

    /// Has `call` run as a handler of the node `id`, in this tick, as a client's request would. It waits
    /// if the node is paused, and is lost if the node is down. A script does not record it.
    ///
    /// # Errors
    ///
    /// If there is no such node.
    pub fn call(
        &mut self,
        id: usize,
        call: impl FnOnce(&mut N, &mut NodeContext<N>) + 'static,
    ) -> Result<(), ScenarioError> {
        if id >= self.hosts.len() {
            return Err(ScenarioError::Setup(format!("node {id} does not exist")));
        }
        let due = instant::of(self.now(), Stage::Ordinary(0));
        let input = Input::Call(Box::new(call));
        self.shared.schedule(Event::Input(id, input), due);
        Ok(())
    }

    /// Runs everything before the tick `end`, and checks the invariants after each event.
    ///
    /// # Errors
    ///
    /// The first failure, as it happened: it is not shrunk.
    pub fn run_until(&mut self, end: u64) -> Result<(), ScenarioError> {
        self.advance(end, &mut |_, _, _| None)
            .map_err(ScenarioError::Failed)
    }

    /// Runs through the busy stretch and the last fault that heals, lets the nodes settle, and checks
    /// the end conditions.
    ///
    /// # Errors
    ///
    /// As [`run_until`](Self::run_until).
    pub fn finish(&mut self) -> Result<(), ScenarioError> {
        self.conclude(u64::MAX, &mut |_, _, _| None)
            .map_err(ScenarioError::Failed)
    }

    /// As `finish`, but gives up at the tick `horizon`.
    pub(in crate::harness) fn conclude(
        &mut self,
        horizon: u64,
        answer: Answer,
    ) -> Result<(), Box<Counterexample>> {
        let Shared { system, script, .. } = &self.shared;
        let ends = script.faults.iter().map(|(_, ticks)| ticks.end);
        let healed = (ends.filter(|&end| end < NEVER)).fold(system.busy_for, u64::max);
        let end = healed.max(self.now()) + system.settle_for;
        self.advance(end.min(horizon), answer)?;
        if end > horizon {
            return Ok(());
        }
        let mut conditions = std::mem::take(&mut self.end_conditions);
        let result = self.check(&mut conditions);
        self.end_conditions = conditions;
        result
    }

    fn advance(&mut self, end: u64, answer: Answer) -> Result<(), Box<Counterexample>> {
        let end = instant::of(end, Stage::FaultBegins);
        let mut invariants = std::mem::take(&mut self.invariants);
        let mut result = Ok(());
        while result.is_ok() && self.shared.queue.min_time().is_some_and(|next| next < end) {
            result = self.step(&mut invariants, answer);
        }
        self.invariants = invariants;
        result.map(|()| self.shared.instant = self.shared.instant.max(end))
    }

    #[inline]
    fn step(
        &mut self,
        invariants: &mut [(Cause, Condition<N>)],
        answer: Answer,
    ) -> Result<(), Box<Counterexample>> {
        let (instant, event) = self.shared.queue.dequeue().expect("there is a next time");
        self.shared.instant = instant;
        self.events += 1;
        self.digest = (self.digest.rotate_left(5) ^ instant).wrapping_mul(0x517C_C1B7_2722_0A95);
        let node = match event {
            Event::Fault(index, _) => self.shared.script.faults[index].0.node(),
            Event::Workload(_, node) | Event::Input(node, _) => Some(node),
        };
        let handled = run_user_code(|| self.handle(event));
        let has_changed = match (handled, self.shared.error.take()) {
            (Ok(has_changed), None) => has_changed,
            (Ok(_), Some(error)) => return Err(self.failure_in(node, Cause::Handler, &error)),
            (Err(panic), _) => return Err(self.failure_in(node, Cause::Panic, &panic)),
        };
        if has_changed {
            self.check(invariants)?;
        }
        if !self.shared.milestones.is_empty() {
            self.answer_milestones(answer);
        }
        match self.shared.system.event_limit {
            limit if self.events > limit => Err(self.failure(Cause::EventLimit(limit), None)),
            _ => Ok(()),
        }
    }

    /// Returns whether there is anything new for the invariants to see.
    #[inline]
    fn handle(&mut self, event: Event<N>) -> bool {
        let (id, input) = match event {
            Event::Input(id, input) => (id, input),
            Event::Workload(index, id) => {
                self.hosts[id].schedule_workload(index, &mut self.shared);
                (id, Input::Request(index))
            }
            Event::Fault(index, begins) => return self.handle_fault(index, begins),
        };
        // At tick 0, they wait until all nodes have started.
        let is_early =
            self.shared.instant <= instant::of(0, Stage::NodeStarts) && id + 1 < self.hosts.len();
        self.hosts[id].handle(input, &mut self.shared) && !is_early
    }

    #[cold]
    fn handle_fault(&mut self, index: usize, begins: bool) -> bool {
        let (shared, verb) = (&mut self.shared, if begins { "begins" } else { "ends" });
        trace!(shared, Fault, "{} {verb}", shared.script.faults[index].0);
        match shared.script.faults[index].0 {
            Fault::Crash(id) => self.hosts[id].crash(begins, shared),
            Fault::Pause(id) => self.hosts[id].pause(begins, shared),
            Fault::Custom(ref name, id) => self.hosts[id].own_fault(&name.clone(), begins, shared),
            _ if begins => shared.lasting.push(index),
            _ => shared.lasting.retain(|&other| other != index),
        }
        shared.now() > 0
    }

    fn answer_milestones(&mut self, answer: Answer) {
        while let Some((node, milestone)) = self.shared.milestones.pop() {
            if let Some((fault, ticks)) = answer(node, milestone, self.now()) {
                self.inject(fault, ticks)
                    .expect("faults are drawn within their limits");
            }
        }
    }

    #[inline]
    fn check(&self, conditions: &mut [(Cause, Condition<N>)]) -> Result<(), Box<Counterexample>> {
        for (cause, holds) in conditions {
            match run_user_code(|| holds(self)) {
                Ok(true) => {}
                result => return Err(self.failure(*cause, result.err())),
            }
        }
        Ok(())
    }

    #[cold]
    fn failure_in(&self, node: Option<usize>, cause: Cause, message: &str) -> Box<Counterexample> {
        let place = node.map(|id| format!("in node {id}: "));
        self.failure(cause, Some(place.unwrap_or_default() + message))
    }

    #[cold]
    fn failure(&self, cause: Cause, message: Option<String>) -> Box<Counterexample> {
        let describe = |host: &Host<N>| match &host.node {
            Some(node) => format!("{node:?}, with disk {:?}", host.context.disk),
            None => format!("down, with disk {:?}", host.context.disk),
        };
        let shown = self.hosts.iter().filter(|_| self.shared.keeps_timeline);
        Box::new(Counterexample {
            seed: self.shared.script.seed,
            script: self.shared.script.clone(),
            cause,
            message,
            time: Some(self.now()),
            timeline: self.shared.timeline.clone(),
            nodes: shown.map(describe).collect(),
        })
    }
}

/// Turns a panic into its message.
#[inline(always)]
fn run_user_code<R>(code: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(code)).map_err(message)
}

impl<N: Node> fmt::Debug for Network<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network")
            .field("now", &self.now())
            .field("nodes", &Vec::from_iter(self.nodes()))
            .finish_non_exhaustive()
    }
}
