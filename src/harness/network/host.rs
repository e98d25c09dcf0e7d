//! The entity that a node runs on. It outlives the node's crashes.

use std::collections::BTreeMap;

use super::choice::{Choice, Purpose};
use super::fault::Fault;
use super::instant::{self, Stage};
use super::link::Link;
use super::node::{Milestone, Node, NodeContext, Output};
use super::timeline::{Line, Topic};
use super::timers::{Timers, Wake};
use super::world::{Audience, Effect, Record, Shared};
use crate::engine::{EntityId, Error};
use crate::simulation::{Context, Entity, Random, Simulation};

type Engine<'a, N> = Context<'a, Host<N>, Shared<N>>;
type Call<N> = Box<dyn FnOnce(&mut N, &mut NodeContext<N>) + Send>;

pub(super) struct Host<N: Node> {
    /// `None` while it is down.
    pub(super) node: Option<N>,
    pub(super) context: NodeContext<N>,
    /// The situations that it has reached, once each.
    pub(super) marks: Vec<&'static str>,
    links: BTreeMap<usize, Link>,
    // Faults may overlap, so these are counts.
    crashes: usize,
    pauses: usize,
    /// What has come during a pause.
    held: Vec<Event<N>>,
}

pub(super) enum Event<N: Node> {
    /// The script's fault of this index begins, if true, or ends.
    Fault(usize, bool),
    /// The workload of this index is due, and must also be scheduled again.
    Workload(usize),

    // These are for the node. They wait while it is paused, and are lost while it is down.
    Start,
    Message(usize, N::Message),
    Wake(N::Timer),
    Request(usize),
    Call(Call<N>),
}

/// Adds a line to the timeline, and formats nothing unless there is one.
macro_rules! trace {
    ($engine:ident, $topic:ident, $($text:tt)*) => {
        if $engine.world().audience == Audience::Reader {
            let (tick, text) = (instant::tick($engine.now()), format!($($text)*));
            $engine.emit(Record::Line(Line { tick, topic: Topic::$topic, text }));
        }
    };
}

impl<N: Node> Entity<Shared<N>> for Host<N> {
    type Event = Event<N>;

    #[inline]
    fn handle(&mut self, event: Event<N>, engine: &mut Engine<'_, N>) {
        let id = self.context.id;
        self.context.instant = engine.now();
        let system = &*engine.world().system;
        match (event, &mut self.node) {
            (Event::Fault(index, begins), _) => self.suffer(index, begins, engine),
            (Event::Workload(index), _) => {
                if let Some(next) = self.next_workload(index, engine.world()) {
                    engine.schedule(Event::Workload(index), next);
                }
                self.handle(Event::Request(index), engine);
            }
            (event, _) if self.pauses > 0 && self.crashes == 0 => self.held.push(event),
            (Event::Start, None) if self.crashes == 0 => {
                trace!(engine, Event, "node {id} starts");
                self.node = Some((system.start)(&mut self.context));
            }
            (Event::Message(from, message), Some(node)) => {
                trace!(engine, Event, "node {id} gets from {from}: {message:?}");
                node.receive(from, message, &mut self.context);
            }
            (Event::Message(from, message), None) => {
                trace!(
                    engine,
                    Event, "node {id} is down, and misses from {from}: {message:?}"
                );
            }
            (Event::Wake(timer), Some(node)) => {
                match self.context.timers.wake(&timer, engine.now()) {
                    Wake::Fire => {
                        trace!(engine, Event, "node {id} wakes: {timer:?}");
                        node.wake(timer, &mut self.context);
                    }
                    Wake::Again(due) => engine.schedule(Event::Wake(timer), due),
                    Wake::Stale => {}
                }
            }
            (Event::Request(index), Some(node)) => {
                trace!(engine, Event, "node {id} gets workload {index}");
                (system.workloads[index].1)(node, &mut self.context);
            }
            (Event::Call(call), Some(node)) => {
                trace!(engine, Event, "node {id} is called");
                call(node, &mut self.context);
            }
            (Event::Start | Event::Wake(_) | Event::Request(_) | Event::Call(_), _) => {}
        }
        if !self.context.outputs.is_empty() {
            self.flush(engine);
        }
        if let Some(place) = self.context.disk_use.take() {
            self.announce(Milestone::DiskUse(place), engine);
        }
    }

    /// Begins or ends a fault on links.
    fn handle_serial(
        event: Event<N>,
        engine: &mut Simulation<Self, Shared<N>>,
    ) -> Result<(), Error> {
        let Event::Fault(index, begins) = event else {
            unreachable!("only faults are serial events")
        };
        trace!(engine, Fault, "{}", describe(engine.world(), index, begins));
        let lasting = &mut engine.world_mut().lasting;
        match begins {
            true => lasting.push(index),
            false => lasting.retain(|&other| other != index),
        }
        Ok(())
    }
}

impl<N: Node> Host<N> {
    pub(super) fn new(id: usize, nodes: usize, seed: u64) -> Self {
        Self {
            node: None,
            context: NodeContext::new(id, nodes, Choice(0).with(seed)),
            marks: Vec::new(),
            links: BTreeMap::new(),
            crashes: 0,
            pauses: 0,
            held: Vec::new(),
        }
    }

    /// When a workload is next due here, unless that is after the busy stretch.
    pub(super) fn next_workload(&self, index: usize, world: &Shared<N>) -> Option<u64> {
        let (now, key) = (self.context.now(), self.context.key);
        let choice = key.about(Purpose::Workload).with(index as u64).with(now);
        let longest = world.system.workloads[index].0.saturating_mul(2) - 1;
        let tick = now.saturating_add(choice.within(1..=longest));
        (tick < world.system.busy_for).then(|| instant::of(tick, Stage::Ordinary(choice.0)))
    }

    #[cold]
    fn suffer(&mut self, index: usize, begins: bool, engine: &mut Engine<'_, N>) {
        let world = engine.world();
        trace!(engine, Fault, "{}", describe(world, index, begins));
        match (&world.script.faults[index].0, begins) {
            (Fault::Crash(_), true) => {
                self.crashes += 1;
                self.held.clear();
                self.context.timers = Timers::new();
                self.node = None;
            }
            (Fault::Crash(_), false) => {
                self.crashes -= 1;
                self.release(Event::Start, engine);
            }
            (Fault::Pause(_), true) => self.pauses += 1,
            (Fault::Pause(_), false) => {
                self.pauses -= 1;
                if self.pauses == 0 {
                    let held = std::mem::take(&mut self.held);
                    held.into_iter()
                        .for_each(|event| self.release(event, engine));
                }
            }
            (Fault::Custom(name, _), true) => {
                let (name, effect) = (world.system.own_fault(name)).expect("`inject` checked it");
                self.context.faults.push(name);
                if let (Effect::OnNode(hook), Some(node)) = (effect, &mut self.node) {
                    hook(node, &mut self.context);
                }
            }
            (Fault::Custom(name, _), false) => {
                let faults = &mut self.context.faults;
                let place = faults.iter().position(|own| own == name);
                faults.remove(place.expect("it began before it ends"));
            }
            _ => unreachable!("faults on links are serial events"),
        }
    }

    /// Schedules an event ahead of this tick's ordinary ones. Each sender's messages stay in order.
    fn release(&self, event: Event<N>, engine: &mut Engine<'_, N>) {
        let now = self.context.now();
        let tie = |source| Stage::Released(self.context.key.with(now).with(source).0);
        let stage = match event {
            Event::Start => Stage::NodeStarts,
            Event::Message(from, _) => tie(from as u64 + 1),
            _ => tie(0),
        };
        engine.schedule(event, instant::of(now, stage).max(engine.now()));
    }

    /// The stop tells the driver that there is a record, so that it need not look after every event.
    fn announce(&self, milestone: Milestone, engine: &mut Engine<'_, N>) {
        if engine.world().audience == Audience::Adversary {
            engine.emit(Record::Milestone(self.context.id, milestone));
            engine.stop();
        }
    }

    /// Does what the node's handler asked for.
    fn flush(&mut self, engine: &mut Engine<'_, N>) {
        let mut outputs = std::mem::take(&mut self.context.outputs);
        for output in outputs.drain(..) {
            match output {
                Output::Send(to, message) => self.send(to, message, engine),
                Output::Wake(timer, due) => engine.schedule(Event::Wake(timer), due),
                Output::Mark(situation) => {
                    trace!(engine, Mark, "node {}: {situation}", self.context.id);
                    self.announce(Milestone::Mark(situation), engine);
                    if !self.marks.contains(&situation) {
                        self.marks.push(situation);
                    }
                }
                Output::Fail(error) => engine.fail(error),
            }
        }
        self.context.outputs = outputs;
    }

    #[inline]
    fn send(&mut self, to: usize, mut message: N::Message, engine: &mut Engine<'_, N>) {
        let (world, from, now) = (engine.world(), self.context.id, self.context.now());
        if to >= world.system.nodes {
            return engine.fail(format!("it sent to node {to}, which does not exist"));
        }
        let link = (self.links.entry(to)).or_insert_with(|| Link::new(self.context.key, to));
        let choice = link.choices.next(now);
        for name in &self.context.faults {
            if let Some((_, Effect::OnMessages(alter))) = world.system.own_fault(name) {
                let mut random = Random::new(choice.about(Purpose::Alter).0, name);
                alter(&mut message, &mut random);
            }
        }
        let delay = world.system.delay.clone();
        match link.carry(now, choice, delay, world.faults_on(from, to)) {
            Ok(arrival) => {
                let (to, earliest) = (EntityId::new(to as u64), engine.now());
                if let Some(copy) = arrival.copy {
                    engine.send(
                        to,
                        Event::Message(from, message.clone()),
                        copy.max(earliest),
                    );
                }
                engine.send(
                    to,
                    Event::Message(from, message),
                    arrival.original.max(earliest),
                );
            }
            Err(fault) => trace!(
                engine,
                Event, "{fault} loses from {from} to {to}: {message:?}"
            ),
        }
    }
}

fn describe<N: Node>(world: &Shared<N>, index: usize, begins: bool) -> String {
    let verb = if begins { "begins" } else { "ends" };
    format!("{} {verb}", world.script.faults[index].0)
}
