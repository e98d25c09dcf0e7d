//! What a random model's owner does: between runs, and in serial events.

use std::hash::Hash;

use super::api::{Address, Date, Mode, Note, Owner, Reply};
use super::clock::Clock;
use super::dates::arrival_time;
use super::dice::Dice;
use super::entity::{Event, Members, NOBODY, Node, panic_quietly};
use super::model::Feature;
use super::pacer::Pacer;
use crate::EntityId;

/// Runs a model from its start to its end, in calls that `pacing` chooses.
pub fn play<T: Clock, O: Owner<T>>(sim: &mut O, pacing: u64) -> Vec<Note<T>> {
    let model = sim.world().model;
    let mut notes = Vec::new();
    let mut tickets = Vec::new();
    let mut pacer = Pacer::new(model, pacing);
    // The owner's own dice go back with each restore.
    let mut dice = Dice(model.seed);
    for stage in 0..model.stages {
        as_owner(sim, |own, sim| begin_stage(stage, own, sim, &mut tickets));
        let mut early = Vec::new();
        pacer.run_stage(stage, sim, &mut notes, |sim| {
            if dice.one_in(3) {
                sim.records(&mut early);
            }
            copy_state(&mut dice, sim, &mut early, &mut tickets);
            if model.has(Feature::Inspect) && dice.one_in(4 + model.width / 32) {
                early.extend(sim.pending_events().into_iter().map(Note::Listed));
            }
            if !dice.one_in(4) {
                as_owner(sim, |own, sim| meddle(own, sim, true, &mut tickets));
            }
        });
        notes.append(&mut early);
        sim.records(&mut notes);
        sim.traces(&mut notes);
        let states = sim.states();
        if let Some(&(last, _)) = states.last() {
            sim.world_mut().known = sim.world().known.max(last.index() + 1);
        }
        notes.extend(states.into_iter().map(|(id, hash)| Note::State(id, hash)));
        notes.push(Note::State(EntityId::SERIAL, sim.world().owner.dice.0));
        if !model.is_portable() {
            copy_state(&mut dice, sim, &mut notes, &mut tickets);
        }
    }
    notes
}

fn begin_stage<T: Clock, O: Owner<T>>(
    stage: u64,
    own: &mut Node<T, O::Key>,
    sim: &mut O,
    tickets: &mut Vec<O::Ticket>,
) {
    let model = sim.world().model;
    let count = if stage == 0 {
        model.width
    } else {
        1 + model.width / 4
    };
    if stage == 0 || model.has(Feature::Spawn) || model.has(Feature::Turnover) {
        for _ in 0..count {
            spawn(own, sim);
        }
    }
    for _ in 0..(2 + count / 4).min(6) {
        colocate(own, sim);
        arrange_groups(own, sim);
    }
    for _ in 0..count {
        own.send_anywhere(model.fuel, Mode::Plain, sim);
        if own.dice.one_in(4) {
            meddle(own, sim, true, tickets);
        }
    }
    if model.has(Feature::Serial) && model.has(Feature::Snapshots) {
        // So that a snapshot can be taken in the middle of a batch.
        let date = Date::After(model.ticks::<T>(1 + own.dice.below(3)), None);
        for _ in 0..4 {
            let event = own.event(EntityId::SERIAL, 1);
            let reply = sim.send(Address::One(EntityId::SERIAL), event, date, Mode::Plain);
            note(reply, sim);
        }
    }
    if model.has(Feature::Flood) {
        for _ in 0..4 << stage {
            let (event, tick) = (own.event(EntityId::SERIAL, 0), model.ticks::<T>(1));
            let reply = sim.send(
                Address::All,
                event,
                Date::After(tick, None),
                Mode::Periodic(tick),
            );
            note(reply, sim);
        }
    }
}

/// Handles a serial event, and returns the message that it fails with, if any.
pub fn serial<T: Clock, O: Owner<T>>(sim: &mut O, mut event: Event<T, O::Key>) -> Option<String> {
    let model = sim.world().model;
    let (panics, fails) = as_owner(sim, |own, sim| {
        own.receive(&mut event, sim);
        if let Some(fuel) = event.fuel.checked_sub(1) {
            for _ in 0..own.dice.below(3) {
                meddle(own, sim, fuel > 2, &mut Vec::new());
            }
            own.send_anywhere(fuel, Mode::Plain, sim);
        }
        let fails = model.has(Feature::BadCalls) && own.dice.one_in(16);
        (own.misbehave(16, sim), fails)
    });
    let rarely = 4 + model.width / 4;
    if model.has(Feature::Snapshots) && event.tag.is_multiple_of(rarely) {
        sim.snapshot();
    }
    if model.has(Feature::Inspect) && !model.is_portable() && event.tag % rarely == 1 {
        for shown in sim.pending_events() {
            sim.emit(Note::Listed(shown));
        }
    }
    if panics {
        panic_quietly(event.tag);
    }
    fails.then(|| event.tag.to_string())
}

/// Lends `act` the owner's state, which lives in the world.
fn as_owner<T: Clock, O: Owner<T>, R>(
    sim: &mut O,
    act: impl FnOnce(&mut Node<T, O::Key>, &mut O) -> R,
) -> R {
    let stand_in = sim.world_mut().owner.child();
    let mut own = std::mem::replace(&mut sim.world_mut().owner, stand_in);
    let result = act(&mut own, sim);
    sim.world_mut().owner = own;
    result
}

/// Writes down a refusal.
fn note<T: Clock, V>(reply: Reply<V, T>, sim: &mut impl Owner<T>) -> Option<V> {
    reply.map_err(|fault| sim.emit(Note::Refused(fault))).ok()
}

/// May take a checkpoint or a snapshot, or go back to one.
fn copy_state<T: Clock, O: Owner<T>>(
    dice: &mut Dice,
    sim: &mut O,
    notes: &mut Vec<Note<T>>,
    tickets: &mut Vec<O::Ticket>,
) {
    let model = sim.world().model;
    // A checkpoint does not hold the senders of traced events.
    if model.has(Feature::Checkpoints) && !model.has(Feature::Trace) && dice.one_in(3) {
        sim.save_and_load();
    }
    if !model.has(Feature::Snapshots) {
        return;
    }
    sim.traces(notes);
    match dice.below(10) {
        0..3 => sim.snapshot(),
        3 | 4 => sim.restore(),
        // A branch has a concurrent queue of its own.
        5 if sim.branch() => tickets.clear(),
        _ => {}
    }
}

fn spawn<T: Clock, O: Owner<T>>(own: &mut Node<T, O::Key>, sim: &mut O) -> EntityId {
    let id = if sim.world().model.has(Feature::Reserve) && own.dice.one_in(10) {
        let id = sim.reserve_id();
        sim.world_mut().reserved.push(id);
        id
    } else {
        sim.spawn(own.child())
    };
    sim.world_mut().known = id.index() + 1;
    id
}

/// A range of up to `most` known ids, as its first and last.
fn range(dice: &mut Dice, known: u64, most: u64) -> (u64, u64) {
    let count = 1 + dice.below(most.min(known));
    let first = dice.below(known - count + 1);
    (first, first + count - 1)
}

fn colocate<T: Clock, O: Owner<T>>(own: &mut Node<T, O::Key>, sim: &mut O) {
    let (model, known) = (sim.world().model, sim.world().known);
    if !model.has(Feature::Colocate) {
        return;
    }
    let most = own.dice.pick(&[3, 5, 5, 2 + known / 2]);
    let (first, last) = range(&mut own.dice, known, most);
    let ids = EntityId::new(first)..=EntityId::new(last);
    if note(sim.colocate(ids.clone()), sim).is_some() {
        sim.world_mut().colocated.push(ids);
    }
}

/// Makes, changes or frees a group.
fn arrange_groups<T: Clock, O: Owner<T>>(own: &mut Node<T, O::Key>, sim: &mut O) {
    let world = sim.world();
    let (model, known, count) = (world.model, world.known, world.groups.len() as u64);
    if !model.has(Feature::Groups) {
        return;
    }
    let most = own.dice.pick(&[3, 8, 12, 40, known]);
    let (first, last) = match world.colocated.last() {
        Some(ids) if own.dice.one_in(3) => (ids.start().index(), ids.end().index()),
        _ => range(&mut own.dice, known, known),
    };
    let mut ids: Vec<_> = if own.dice.one_in(3) {
        (first..=last)
            .take(most as usize)
            .map(EntityId::new)
            .collect()
    } else {
        let picks = (0..own.dice.below(most + 1)).map(|_| own.dice.below(last - first + 1));
        picks.map(|pick| EntityId::new(first + pick)).collect()
    };
    // With two unknown members, the error could name either.
    match own.dice.below(16) {
        0 if model.has(Feature::BadCalls) => ids.insert(ids.len() / 2, NOBODY),
        1 | 2 if model.has(Feature::Spawn) && !model.is_portable() => {
            ids.push(EntityId::new(known))
        }
        3 | 4 => ids.sort(),
        _ => {}
    }
    let ends = ids.iter().min().zip(ids.iter().max());
    let members = Members {
        count: ids.len() as u64,
        span: ends.map_or(NOBODY..=NOBODY, |(&least, &greatest)| least..=greatest),
    };
    let group = own.dice.below(count) as usize;
    match own.dice.below(8) {
        0 if count > 2 => _ = note(sim.free_group(group), sim),
        choice if count > 2 && choice < 3 || count > 16 => {
            if note(sim.set_group(group, ids), sim).is_some() {
                sim.world_mut().groups[group] = members;
            }
        }
        _ => {
            sim.group(ids);
            sim.world_mut().groups.push(members);
        }
    }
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
    match own.dice.below(19) {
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
            let time = arrival_time(&mut own.dice, model, sim.now());
            let event = own.event(EntityId::SERIAL, if may_repeat { 2 } else { 0 });
            tickets.push(sim.enqueue((to, event), time));
        }
        7 => {
            if let Some(ticket) = own.dice.take(tickets) {
                let tag = sim.withdraw(ticket).map(|(_, event)| event.tag);
                sim.emit(Note::Cancelled(tag));
            }
        }
        8 => own.send(Address::One(to), 0, Mode::Plain, sim),
        9 | 10 if model.has(Feature::Reserve) => {
            let id = own.dice.take(&mut sim.world_mut().reserved).unwrap_or(to);
            let reply = sim.spawn_reserved(id, own.child());
            note(reply, sim).hash(&mut own.dice);
        }
        11 if model.has(Feature::Colocate) => colocate(own, sim),
        12 if model.has(Feature::Groups) => arrange_groups(own, sim),
        13..16 if model.has(Feature::Groups) && may_repeat => own.multicast(sim),
        _ => own.use_keys(may_repeat, sim),
    }
}
