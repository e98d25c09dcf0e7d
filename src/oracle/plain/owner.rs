//! The oracle for `Simulation`: the calls that only the owner has.

use std::ops::RangeInclusive;

use super::Seen;
use super::simulation::{Item, Key, PlainSimulation};
use crate::EntityId;
use crate::oracle::api::{Cause, Note, Owner, Reply, Shown};
use crate::oracle::clock::Clock;
use crate::oracle::entity::{Globe, Node};

impl<T: Clock> PlainSimulation<T> {
    fn replace_group(&mut self, group: usize, members: Option<Vec<EntityId>>) -> Reply<(), T> {
        if self.groups[group].is_none() {
            return self.refuse(Cause::UnknownGroup, None);
        }
        self.groups[group] = members;
        self.mark(Seen::GroupChanged, true);
        Ok(())
    }
}

impl<T: Clock> Owner<T> for PlainSimulation<T> {
    fn world_mut(&mut self) -> &mut Globe<T, Key<T>> {
        &mut self.world
    }

    fn spawn(&mut self, node: Node<T, Key<T>>) -> EntityId {
        self.add(Some(node))
    }

    fn despawn(&mut self, id: EntityId) -> Option<Node<T, Key<T>>> {
        self.nodes.get_mut(id.index() as usize)?.take()
    }

    fn node(&mut self, id: EntityId) -> Option<&mut Node<T, Key<T>>> {
        self.nodes.get_mut(id.index() as usize)?.as_mut()
    }

    fn states(&self) -> Vec<(EntityId, u64)> {
        self.living().map(|(id, node)| (id, node.dice.0)).collect()
    }

    fn records(&mut self, notes: &mut Vec<Note<T>>) {
        notes.append(&mut self.records);
    }

    fn reserve_id(&mut self) -> EntityId {
        let id = self.add(None);
        self.reserved.insert(id);
        id
    }

    fn spawn_reserved(&mut self, id: EntityId, node: Node<T, Key<T>>) -> Reply<(), T> {
        if !self.reserved.remove(&id) {
            return self.refuse(Cause::NotReserved(id), None);
        }
        self.nodes[id.index() as usize] = Some(node);
        self.mark(Seen::SpawnReserved, true);
        Ok(())
    }

    fn colocate(&mut self, ids: RangeInclusive<EntityId>) -> Reply<(), T> {
        let mut others = self.colocated.iter();
        if others.any(|other| other.start() <= ids.end() && ids.start() <= other.end()) {
            return self.refuse(Cause::Overlap, None);
        }
        self.colocated.push(ids);
        Ok(())
    }

    fn group(&mut self, members: Vec<EntityId>) {
        self.groups.push(Some(members));
    }

    fn set_group(&mut self, group: usize, members: Vec<EntityId>) -> Reply<(), T> {
        self.replace_group(group, Some(members))
    }

    fn free_group(&mut self, group: usize) -> Reply<(), T> {
        self.replace_group(group, None)
    }

    fn pending_events(&mut self) -> Vec<Shown<T>> {
        let show = |(time, phase), item: &Item<T>| {
            let text = item.what.event().map(|event| format!("{event:?}"));
            let receivers = self.receivers(&item.to, (time, phase)).into_iter();
            receivers.filter_map(move |receiver| {
                let text = text.clone()?;
                Some(Shown {
                    time,
                    phase,
                    receiver,
                    text,
                })
            })
        };
        let current = (self.line.now, self.line.phase);
        let rest = self.rest.iter().filter_map(|(_, source)| self.item(source));
        let mut later: Vec<_> = (self.line.items.iter())
            .filter(|&(&place, _)| !self.line.is_in_batch(place))
            .flat_map(|(&(slot, _), item)| show(slot, item))
            .collect();
        later.sort_by_key(|shown| (shown.time, shown.phase, shown.receiver));
        let all: Vec<_> = rest
            .flat_map(|item| show(current, item))
            .chain(later)
            .collect();
        self.mark(Seen::Listed, !all.is_empty());
        all
    }

    fn traces(&mut self, notes: &mut Vec<Note<T>>) {
        notes.append(&mut self.traces);
    }

    fn snapshot(&mut self) {
        self.snapshot = None;
        let mut copy = self.clone();
        copy.traces.clear();
        self.snapshot = Some(Box::new(copy));
    }

    fn restore(&mut self) {
        let Some(snapshot) = self.snapshot.take() else {
            return;
        };
        let later = std::mem::replace(self, (*snapshot).clone());
        self.line.keep_from(later.line);
        self.mark(Seen::Restored, true);
        self.mark(Seen::RestoredSerial, !self.rest.is_empty());
        self.snapshot = Some(snapshot);
    }

    fn save_and_load(&mut self) {
        self.line.stop = false;
        self.mark(Seen::Loaded, true);
    }

    fn branch(&mut self) -> bool {
        self.restore();
        if self.snapshot.is_some() {
            self.line.outside.clear();
            self.mark(Seen::Branched, true);
        }
        self.snapshot.is_some()
    }
}
