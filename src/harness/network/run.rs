//! Drives one run, and checks it as it goes.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::fault::Fault;
use super::host::{Event, Host};
use super::instant::{self, NEVER, Stage};
use super::node::{Milestone, Node, NodeContext};
use super::report::{Cause, Counterexample, ScenarioError};
use super::script::Script;
use super::timeline::Timeline;
use super::world::{Audience, Record, Shared, System};
use crate::engine::error::catch;
use crate::engine::{EntityId, Error, ErrorKind, Outcome};
use crate::simulation::Simulation;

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
    simulation: Simulation<Host<N>, Shared<N>>,
    invariants: Vec<(Cause, Condition<N>)>,
    end_conditions: Vec<(Cause, Condition<N>)>,
    timeline: Timeline,
    /// A hash of the times of all events so far, which tells whether a repeat went the same way.
    pub(in crate::harness) digest: u64,
}

/// Looking at it.
impl<N: Node> Network<N> {
    /// The current tick.
    pub fn now(&self) -> u64 {
        instant::tick(self.simulation.now())
    }

    /// The node with this number, unless it is down or does not exist.
    #[inline]
    pub fn node(&self, id: usize) -> Option<&N> {
        let host = self.simulation.entity(EntityId::new(id as u64))?;
        host.node.as_ref()
    }

    /// The nodes that are up, in order, with their numbers. Paused ones are up.
    #[inline]
    pub fn nodes(&self) -> impl Iterator<Item = (usize, &N)> {
        let hosts = self.hosts();
        hosts.filter_map(|host| Some((host.context.id, host.node.as_ref()?)))
    }

    /// The disks of all nodes, up or down, in order.
    pub fn disks(&self) -> impl Iterator<Item = &N::Disk> {
        self.hosts().map(|host| &host.context.disk)
    }

    /// What has happened so far. An exploration leaves it empty, except in the run that it reports.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    #[inline]
    fn hosts(&self) -> impl Iterator<Item = &Host<N>> {
        self.simulation.entities().map(|(_, host)| host)
    }

    pub(in crate::harness) fn events(&self) -> u64 {
        self.simulation.stats().events
    }

    /// The situations that the run has reached, once each.
    pub(in crate::harness) fn marks(&self) -> Vec<&'static str> {
        let mut marks = Vec::from_iter(self.hosts().flat_map(|host| &host.marks).copied());
        marks.sort_unstable();
        marks.dedup();
        marks
    }
}

/// Driving it by hand.
impl<N: Node> Network<N> {
    pub(in crate::harness) fn new(
        system: Arc<System<N>>,
        checks: &[Check<N>],
        seed: u64,
        audience: Audience,
    ) -> Self {
        let (nodes, workloads) = (system.nodes, system.workloads.len());
        let (faults, lasting) = (Vec::new(), Vec::new());
        let world = Shared {
            system,
            script: Script { seed, faults },
            lasting,
            audience,
        };
        let conditions = checks.iter().map(|(cause, copy)| (*cause, copy()));
        let (invariants, end_conditions) =
            conditions.partition(|(cause, _)| matches!(cause, Cause::Invariant(_)));
        // Seeds are what runs in parallel, and the event limit is what ends a chain without delay.
        let mut simulation = Simulation::with_world(world)
            .threads(1)
            .round_limit(u32::MAX);
        simulation.extend((0..nodes).map(|id| Host::new(id, nodes, seed)));
        let mut network = Self {
            simulation,
            invariants,
            end_conditions,
            timeline: Timeline::default(),
            digest: 0,
        };
        for id in (0..nodes as u64).map(EntityId::new) {
            network.schedule(id, Event::Start, instant::of(0, Stage::NodeStarts));
            for index in 0..workloads {
                let first = network.simulation[id].next_workload(index, network.simulation.world());
                if let Some(first) = first {
                    network.schedule(id, Event::Workload(index), first);
                }
            }
        }
        network
    }

    /// Adds a fault that lasts for these ticks. It never heals if they end at `u64::MAX`. A crash for an
    /// empty range is a restart.
    ///
    /// # Errors
    ///
    /// If the ticks have passed or run backwards, or the fault names an unknown node or fault.
    pub fn inject(&mut self, fault: Fault, ticks: Range<u64>) -> Result<(), ScenarioError> {
        let system = &self.simulation.world().system;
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
        let to = (fault.node()).map_or(EntityId::SERIAL, |node| EntityId::new(node as u64));
        let faults = &mut self.simulation.world_mut().script.faults;
        let index = faults.len();
        faults.push((fault, ticks.clone()));
        self.schedule(
            to,
            Event::Fault(index, true),
            instant::of(ticks.start, Stage::FaultBegins),
        );
        self.schedule(
            to,
            Event::Fault(index, false),
            instant::of(ticks.end, Stage::FaultEnds),
        );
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
        call: impl FnOnce(&mut N, &mut NodeContext<N>) + Send + 'static,
    ) -> Result<(), ScenarioError> {
        if id >= self.simulation.entity_count() {
            return Err(ScenarioError::Setup(format!("node {id} does not exist")));
        }
        let due = instant::of(self.now(), Stage::Ordinary(0));
        self.schedule(EntityId::new(id as u64), Event::Call(Box::new(call)), due);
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
        let Shared { system, script, .. } = self.simulation.world();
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

    fn schedule(&mut self, to: EntityId, event: Event<N>, due: u64) {
        let due = due.max(self.simulation.now());
        let sent = self.simulation.send(to, event, due);
        sent.expect("the entity exists, and the time has not passed");
    }

    fn advance(&mut self, end: u64, answer: Answer) -> Result<(), Box<Counterexample>> {
        let end = instant::of(end, Stage::FaultBegins);
        let mut invariants = std::mem::take(&mut self.invariants);
        let result = self.step_until(end, &mut invariants, answer);
        self.invariants = invariants;
        result?;
        // Nothing is left to run, so this only moves the clock.
        let moved = self.simulation.run_until(end);
        moved
            .map(drop)
            .map_err(|error| self.handler_failure(&error))
    }

    fn step_until(
        &mut self,
        end: u64,
        invariants: &mut [(Cause, Condition<N>)],
        answer: Answer,
    ) -> Result<(), Box<Counterexample>> {
        let world = self.simulation.world();
        let (traced, limit) = (world.audience == Audience::Reader, world.system.event_limit);
        while let Some(next) = self.simulation.next_time().filter(|&next| next < end) {
            let stepped = self.simulation.step();
            self.digest = (self.digest.rotate_left(5) ^ next).wrapping_mul(0x517C_C1B7_2722_0A95);
            if traced || matches!(stepped, Ok(Outcome::Stopped)) {
                self.take_records(answer);
            }
            stepped.map_err(|error| self.handler_failure(&error))?;
            self.check(invariants)?;
            if self.events() > limit {
                return Err(self.failure(Cause::EventLimit(limit), None));
            }
        }
        Ok(())
    }

    fn take_records(&mut self, answer: Answer) {
        let (now, mut faults) = (self.now(), Vec::new());
        for record in self.simulation.drain_records() {
            match record {
                Record::Line(line) => self.timeline.push(line),
                Record::Milestone(node, milestone) => faults.extend(answer(node, milestone, now)),
            }
        }
        for (fault, ticks) in faults {
            self.inject(fault, ticks)
                .expect("faults are drawn within their limits");
        }
    }

    #[inline]
    fn check(&self, conditions: &mut [(Cause, Condition<N>)]) -> Result<(), Box<Counterexample>> {
        for (cause, holds) in conditions {
            match catch::<_, u64>(|| holds(self)) {
                Ok(true) => {}
                Err(ErrorKind::Panic(message)) => return Err(self.failure(*cause, Some(message))),
                _ => return Err(self.failure(*cause, None)),
            }
        }
        Ok(())
    }

    #[cold]
    fn handler_failure(&self, error: &Error) -> Box<Counterexample> {
        let (cause, message) = match error.kind() {
            ErrorKind::Panic(message) => (Cause::Panic, message.clone()),
            other => (Cause::Handler, other.to_string()),
        };
        let node = error.entity().map(|id| format!("in node {}: ", id.index()));
        self.failure(cause, Some(node.unwrap_or_default() + &message))
    }

    #[cold]
    fn failure(&self, cause: Cause, message: Option<String>) -> Box<Counterexample> {
        let Shared {
            script, audience, ..
        } = self.simulation.world();
        let describe = |host: &Host<N>| match &host.node {
            Some(node) => format!("{node:?}, with disk {:?}", host.context.disk),
            None => format!("down, with disk {:?}", host.context.disk),
        };
        Box::new(Counterexample {
            seed: script.seed,
            script: script.clone(),
            cause,
            message,
            time: Some(self.now()),
            timeline: self.timeline.clone(),
            nodes: self
                .hosts()
                .filter(|_| *audience == Audience::Reader)
                .map(describe)
                .collect(),
        })
    }
}

impl<N: Node> fmt::Debug for Network<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network")
            .field("now", &self.now())
            .field("nodes", &Vec::from_iter(self.nodes()))
            .finish_non_exhaustive()
    }
}
