//! The machine that a node runs on. It outlives the node's crashes.

use super::choice::{Choice, Purpose};
use super::instant::{self, Stage};
use super::link::Outgoing;
use super::node::{Milestone, Node, NodeContext, Output};
use super::shared::{Event, Input, Shared, trace};
use super::system::Effect;
use super::timeline::Topic;
use super::timers::{Timers, Wake};
use crate::simulation::Random;

pub(super) struct Host<N: Node> {
    /// `None` while it is down.
    pub(super) node: Option<N>,
    pub(super) context: NodeContext<N>,
    links: Outgoing,
    // Faults may overlap, so these are counts.
    crashes: usize,
    pauses: usize,
    /// What has come during a pause.
    held: Vec<Input<N>>,
}

/// Running the node.
impl<N: Node> Host<N> {
    pub(super) fn new(id: usize, nodes: usize, seed: u64) -> Self {
        let context = NodeContext::new(id, nodes, Choice(0).with(seed));
        Self {
            node: None,
            links: Outgoing::new(context.key),
            context,
            crashes: 0,
            pauses: 0,
            held: Vec::new(),
        }
    }

    /// Returns whether one of the node's handlers has run.
    #[inline]
    pub(super) fn handle(&mut self, input: Input<N>, shared: &mut Shared<N>) -> bool {
        if self.pauses > 0 && self.crashes == 0 {
            self.held.push(input);
            return false;
        }
        let (id, cx) = (self.context.id, &mut self.context);
        cx.instant = shared.instant;
        match (input, &mut self.node) {
            (Input::Message(from, message), Some(node)) => {
                trace!(shared, Event, "node {id} gets from {from}: {message:?}");
                node.receive(from, message, cx);
            }
            (Input::Wake(timer), Some(node)) => match cx.timers.wake(&timer, shared.instant) {
                Wake::Fire => {
                    trace!(shared, Event, "node {id} wakes: {timer:?}");
                    node.wake(timer, cx);
                }
                Wake::Again(due) => {
                    shared.schedule(Event::Input(id, Input::Wake(timer)), due);
                    return false;
                }
                Wake::Stale => return false,
            },
            (Input::Request(index), Some(node)) => {
                trace!(shared, Event, "node {id} gets workload {index}");
                (shared.system.workloads[index].1)(node, cx);
            }
            (Input::Call(call), Some(node)) => {
                trace!(shared, Event, "node {id} is called");
                call(node, cx);
            }
            (Input::Start, None) if self.crashes == 0 => {
                trace!(shared, Event, "node {id} starts");
                self.node = Some((shared.system.start)(cx));
            }
            (Input::Message(from, message), None) => {
                trace!(
                    shared,
                    Event, "node {id} is down, and misses from {from}: {message:?}"
                );
                return false;
            }
            _ => return false,
        }
        self.flush(shared);
        true
    }

    /// Schedules a workload's next call here, unless that is after the busy stretch.
    pub(super) fn schedule_workload(&self, index: usize, shared: &mut Shared<N>) {
        let (now, NodeContext { id, key, .. }) = (shared.now(), &self.context);
        let choice = key.about(Purpose::Workload).with(index as u64).with(now);
        let longest = shared.system.workloads[index].0.saturating_mul(2) - 1;
        let tick = now.saturating_add(choice.within(1..=longest));
        if tick < shared.system.busy_for {
            let due = instant::of(tick, Stage::Ordinary(choice.0));
            shared.schedule(Event::Workload(index, *id), due);
        }
    }

    /// Does what the node's handler asked for.
    #[inline]
    fn flush(&mut self, shared: &mut Shared<N>) {
        let NodeContext {
            id,
            outputs,
            faults,
            disk_use,
            ..
        } = &mut self.context;
        let id = *id;
        for output in outputs.drain(..) {
            match output {
                Output::Send(to, message) => send(id, to, message, &mut self.links, faults, shared),
                Output::Wake(timer, due) => {
                    shared.schedule(Event::Input(id, Input::Wake(timer)), due)
                }
                Output::Mark(situation) => {
                    trace!(shared, Mark, "node {id}: {situation}");
                    shared.milestones.push((id, Milestone::Mark(situation)));
                    if !shared.marks.contains(&situation) {
                        shared.marks.push(situation);
                    }
                }
                Output::Fail(error) => shared.fail(error),
            }
        }
        if let Some(place) = disk_use.take() {
            shared.milestones.push((id, Milestone::DiskUse(place)));
        }
    }
}

/// The beginning, if `begins`, and the end of each fault.
impl<N: Node> Host<N> {
    pub(super) fn crash(&mut self, begins: bool, shared: &mut Shared<N>) {
        if begins {
            self.crashes += 1;
            self.held.clear();
            self.context.timers = Timers::new();
            self.node = None;
        } else {
            self.crashes -= 1;
            self.release(Input::Start, shared);
        }
    }

    pub(super) fn pause(&mut self, begins: bool, shared: &mut Shared<N>) {
        self.pauses = if begins {
            self.pauses + 1
        } else {
            self.pauses - 1
        };
        if self.pauses == 0 {
            let held = std::mem::take(&mut self.held);
            held.into_iter()
                .for_each(|input| self.release(input, shared));
        }
    }

    pub(super) fn own_fault(&mut self, name: &str, begins: bool, shared: &mut Shared<N>) {
        let (name, effect) = shared.system.own_fault(name).expect("`inject` checked it");
        let faults = &mut self.context.faults;
        if !begins {
            let place = faults.iter().position(|&own| own == name);
            faults.remove(place.expect("it began before it ends"));
            return;
        }
        faults.push(name);
        if let (Effect::OnNode(hook), Some(node)) = (effect, &mut self.node) {
            self.context.instant = shared.instant;
            hook(node, &mut self.context);
            self.flush(shared);
        }
    }

    /// Schedules an input ahead of this tick's ordinary events. Each sender's messages stay in order.
    pub(super) fn release(&self, input: Input<N>, shared: &mut Shared<N>) {
        let now = shared.now();
        let tie = |source| Stage::Released(self.context.key.with(now).with(source).0);
        let stage = match input {
            Input::Start => Stage::NodeStarts,
            Input::Message(from, _) => tie(from as u64 + 1),
            _ => tie(0),
        };
        shared.schedule(
            Event::Input(self.context.id, input),
            instant::of(now, stage),
        );
    }
}

/// `own_faults` are the user's that last at the sender.
#[inline]
fn send<N: Node>(
    from: usize,
    to: usize,
    mut message: N::Message,
    links: &mut Outgoing,
    own_faults: &[&str],
    shared: &mut Shared<N>,
) {
    if to >= shared.system.nodes {
        return shared.fail(format_args!("it sent to node {to}, which does not exist"));
    }
    let (link, now) = (links.to(to), shared.now());
    let choice = link.choices.next(now);
    for name in own_faults {
        if let Some((_, Effect::OnMessages(alter))) = shared.system.own_fault(name) {
            let mut random = Random::new(choice.about(Purpose::Alter).0, name);
            alter(&mut message, &mut random);
        }
    }
    let arrive = |message| Event::Input(to, Input::Message(from, message));
    let delay = shared.system.delay.clone();
    let arrival = link.carry(now, choice, delay, shared.faults_on(from, to));
    match arrival {
        Ok(arrival) => {
            if let Some(copy) = arrival.copy {
                shared.schedule(arrive(message.clone()), copy);
            }
            shared.schedule(arrive(message), arrival.original);
        }
        Err(fault) => trace!(
            shared,
            Event, "{fault} loses from {from} to {to}: {message:?}"
        ),
    }
}
