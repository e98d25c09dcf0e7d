//! What a random model's owner does: between runs, and in serial events.

use crate::{EntityId, Outcome};

use super::api::{Clock, Mode, Note, Owner, Pace, Runner};
use super::dice::Dice;
use super::entity::{Event, Node, panic_quietly};
use super::model::{Feature, Model};

/// Runs a model from its start to its end, in calls that `pacing` chooses.
pub fn play<T: Clock, O: Owner<T>>(sim: &mut O, pacing: u64) -> Vec<Note<T>> {
    let model = sim.world().model;
    let mut notes = Vec::new();
    let mut tickets = Vec::new();
    let mut pacer = Pacer::new(model, pacing);
    for stage in 0..model.stages {
        as_owner(sim, |own, sim| {
            let count = if stage == 0 {
                model.width
            } else {
                1 + model.width / 4
            };
            for _ in 0..count {
                if stage == 0 || model.has(Feature::Spawn) || model.has(Feature::Turnover) {
                    spawn(own, sim);
                }
            }
            for _ in 0..count {
                let to = own.target(sim);
                own.send(to, model.fuel, Mode::Plain, sim);
                if own.dice.one_in(4) {
                    meddle(own, sim, true, &mut tickets);
                }
            }
        });
        let mut early = Vec::new();
        pacer.run_stage(stage, sim, &mut notes, |sim| {
            if sim.world().weather.is_multiple_of(3) {
                sim.records(&mut early);
            }
            as_owner(sim, |own, sim| meddle(own, sim, true, &mut tickets));
        });
        notes.append(&mut early);
        sim.records(&mut notes);
        let states = sim.states();
        if let Some(&(last, _)) = states.last() {
            sim.world_mut().known = sim.world().known.max(last.index() + 1);
        }
        notes.extend(states.into_iter().map(|(id, hash)| Note::State(id, hash)));
        notes.push(Note::State(EntityId::SERIAL, sim.world().owner.dice.0));
    }
    notes
}

/// Handles a serial event, and says whether the handler should return an error.
pub fn serial<T: Clock, O: Owner<T>>(sim: &mut O, mut event: Event<T, O::Key>) -> bool {
    let (panics, fails) = as_owner(sim, |own, sim| {
        own.receive(&mut event, sim);
        if let Some(fuel) = event.fuel.checked_sub(1) {
            for _ in 0..own.dice.below(3) {
                meddle(own, sim, fuel > 2, &mut Vec::new());
            }
            let to = own.target(sim);
            own.send(to, fuel, Mode::Plain, sim);
        }
        let fails = sim.world().model.has(Feature::BadCalls) && own.dice.one_in(16);
        (own.misbehave(16, sim), fails)
    });
    if panics {
        panic_quietly(event.tag);
    }
    fails
}

/// Lends `act` the owner's state, which lives in the world.
fn as_owner<T: Clock, O: Owner<T>, R>(
    sim: &mut O,
    act: impl FnOnce(&mut Node<T, O::Key>, &mut O) -> R,
) -> R {
    let mut own = std::mem::replace(&mut sim.world_mut().owner, Node::new(0));
    let result = act(&mut own, sim);
    sim.world_mut().owner = own;
    result
}

fn spawn<T: Clock, O: Owner<T>>(own: &mut Node<T, O::Key>, sim: &mut O) -> EntityId {
    let id = sim.spawn(Node::new(own.dice.roll()));
    sim.world_mut().known = id.index() + 1;
    id
}

/// Makes one random call of those that only the owner can, or one with a key.
fn meddle<T: Clock, O: Owner<T>>(
    own: &mut Node<T, O::Key>,
    sim: &mut O,
    may_repeat: bool,
    tickets: &mut Vec<O::Ticket>,
) {
    let model = sim.world().model;
    let to = own.target(sim);
    match own.dice.below(12) {
        0 if model.has(Feature::Spawn) => {
            let id = spawn(own, sim);
            sim.emit(Note::Spawned(id));
        }
        1 if model.has(Feature::Despawn) => {
            let hash = sim.despawn(to).map(|node| node.dice.0);
            sim.emit(Note::Despawned(to, hash));
        }
        2 => sim.world_mut().weather = own.dice.roll(),
        3 => {
            if let Some(node) = sim.node(to) {
                node.dice.0 ^= own.dice.roll();
                own.keys.extend(node.keys.pop());
            }
        }
        4..7 if model.has(Feature::Outside) => {
            let time = arrival_time(&mut own.dice, sim.now());
            let event = own.event(EntityId::SERIAL, if may_repeat { 2 } else { 0 });
            tickets.push(sim.enqueue((to, event), time));
        }
        7 => {
            if let Some(ticket) = own.dice.take(tickets) {
                let tag = sim.withdraw(ticket).map(|(_, event)| event.tag);
                sim.emit(Note::Cancelled(tag));
            }
        }
        8 => own.send(to, 0, Mode::Plain, sim),
        _ => own.use_keys(may_repeat, sim),
    }
}

/// A time for an outside event, which may be late.
pub fn arrival_time<T: Clock>(dice: &mut Dice, now: T) -> T {
    let from = if dice.one_in(4) { T::ZERO } else { now };
    from.plus(dice.below(6))
}

/// Chooses the calls that run a model.
pub struct Pacer {
    model: Model,
    dice: Dice,
}

impl Pacer {
    pub fn new(model: Model, seed: u64) -> Self {
        let dice = Dice(seed);
        Self { model, dice }
    }

    /// Runs to the end of a stage, and may call `meddle` in the pauses. What a portable model notes
    /// does not depend on those pauses.
    pub fn run_stage<A, T: Clock, R: Runner<A, T>>(
        &mut self,
        stage: u64,
        runner: &mut R,
        notes: &mut Vec<Note<T>>,
        mut meddle: impl FnMut(&mut R),
    ) {
        let Self { model, dice } = self;
        let portable = model.has(Feature::Portable);
        let end = T::ZERO.plus((stage + 1) * (3 + model.seed % 13));
        let to_the_end = stage + 1 == model.stages && !model.has(Feature::Periodic);
        let mut failures = Vec::new();
        let mut meddlings = if portable { 0 } else { 16 };
        loop {
            let early = runner.clock().plus(dice.below(3)).min(end);
            // A step could pass the end of the stage.
            let may_step = |runner: &mut R| runner.next_time().is_some_and(|next| next < end);
            let (pace, is_last) = match dice.below(8) {
                _ if !model.has(Feature::Pauses) => (None, true),
                0..3 if !portable || may_step(runner) => (Some(Pace::Step), false),
                3 | 4 => (Some(Pace::While(end, 1 + dice.below(4))), false),
                5 | 6 => (Some(Pace::Until(early)), false),
                _ => (None, true),
            };
            let whole = if to_the_end {
                Pace::Run
            } else {
                Pace::Until(end)
            };
            let result = runner.go(pace.unwrap_or(whole), notes);
            let done = is_last && matches!(result, Ok(Outcome::Empty | Outcome::Reached));
            // Failures that are left must not come back after the next run.
            if portable || !dice.one_in(4) {
                failures.extend(runner.failures().into_iter().map(Box::new));
            }
            if !portable {
                notes.extend([Note::Returned(result), Note::Now(runner.clock())]);
                notes.extend(failures.drain(..).map(Note::Failed));
                // Looking may tidy up inside, so some pauses go without.
                if dice.one_in(2) {
                    notes.push(Note::Pending(runner.pending()));
                }
                if dice.one_in(3) {
                    notes.push(Note::Next(runner.next_time()));
                }
            }
            if done {
                break;
            } else if meddlings > 0 && dice.one_in(2) {
                meddlings -= 1;
                meddle(runner);
            }
        }
        notes.extend(failures.into_iter().map(Note::Failed));
        notes.push(Note::Counts(runner.counts()));
    }
}
