//! The oracle for `Simulation`: how it runs a batch.

use super::run::Plain;
use super::simulation::{Item, Key, PlainSimulation, Receivers, Source, What};
use super::timeline::{Place, Slot, Timeline};
use super::{Seen, catch};
use crate::EntityId;
use crate::oracle::api::{Cause, Fault, Letter, Note, Shown};
use crate::oracle::clock::Clock;
use crate::oracle::{entity, owner};

type Batch<T> = Vec<(EntityId, Source<T>)>;

impl<T: Clock> PlainSimulation<T> {
    /// The batch's outside events, and a fault for each whose receiver is unknown.
    fn admit(&mut self, slot: Slot<T>) -> (Batch<T>, Vec<Fault<T>>) {
        let (mut batch, mut refused) = (Vec::new(), Vec::new());
        for (to, event) in self.line.arrivals(slot) {
            if self.is_usable(to) {
                batch.push(taken(None, to, What::Event(event, None)));
            } else {
                let mut fault = (self.line).fault(Cause::UnknownEntity(to), None, Some(event.tag));
                fault.time = slot.0;
                refused.push(fault);
            }
        }
        (batch, refused)
    }

    fn apply_cancels(&mut self, slot: Slot<T>) {
        for place in self.line.places(slot) {
            let what = self.line.items.get(&place).map(|item| &item.what);
            if let Some(&What::Cancel(key)) = what {
                self.line.items.remove(&place);
                self.remove(key, Seen::ForeignCancel);
                self.mark(Seen::CancelAlone, self.line.places(slot).is_empty());
            }
        }
    }

    /// Turns a multicast into an event for each member, and schedules its next occurrence.
    fn expand(&mut self, place: Place<T>, batch: &mut Batch<T>) {
        let Some(Item {
            from,
            to,
            key,
            what: What::Event(event, series),
        }) = self.line.items.remove(&place)
        else {
            unreachable!("only events are multicast")
        };
        key.map(|key| self.keys.remove(&key));
        let to_all = matches!(to, Receivers::All);
        self.mark(Seen::AllWithoutChild, to_all && !self.newborn.is_empty());
        for id in self.receivers(&to, place.0) {
            let what = match to_all {
                true => What::IfAlive(event.clone()),
                false => What::Event(event.clone(), None),
            };
            batch.push(taken(from, id, what));
        }
        let (time, phase) = place.0;
        match series.map(|series| series.next(time)) {
            Some(Ok((next, series))) => {
                self.mark(Seen::MulticastOccurrence, series.count > 2);
                let what = What::Event(event, Some(series));
                self.push_item(
                    (next, phase),
                    Item {
                        from,
                        to,
                        key,
                        what,
                    },
                );
            }
            Some(Err(kind)) => {
                let mut fault = self.line.fault(kind, None, None);
                fault.time = time;
                self.line.report(fault);
            }
            None => {}
        }
    }

    /// Runs what is left of the batch: its serial events, or all the others.
    fn run_rest(&mut self, is_serial: bool) {
        let is_due = |&(to, _): &(EntityId, _)| (to == EntityId::SERIAL) == is_serial;
        while self.rest.front().is_some_and(is_due)
            && let Some((to, source)) = self.rest.pop_front()
        {
            let item = match source {
                Source::Pending(place) => self.line.items.remove(&place),
                Source::Taken(item) => Some(item),
            };
            if let Some(item) = item {
                self.caller = to;
                self.deliver(item);
                self.caller = EntityId::SERIAL;
            }
        }
    }

    fn deliver(
        &mut self,
        Item {
            from,
            to,
            key,
            what,
        }: Item<T>,
    ) {
        key.map(|key| self.keys.remove(&key));
        let (id, time, phase) = (self.caller, self.line.now, self.line.phase);
        let index = id.index() as usize;
        let mut node = self.nodes.get_mut(index).and_then(Option::take);
        let alive = node.is_some() || self.is_owner();
        let event = match what {
            What::Event(event, Some(series)) if alive => {
                let seen = [Seen::Occurrence, Seen::SerialOccurrence][usize::from(self.is_owner())];
                self.mark(seen, series.count > 2);
                match series.next(time) {
                    Ok((next, series)) => {
                        let what = What::Event(event.clone(), Some(series));
                        self.push_item(
                            (next, phase),
                            Item {
                                from,
                                to,
                                key,
                                what,
                            },
                        );
                    }
                    Err(kind) => {
                        self.mark(Seen::LastOccurrence, true);
                        self.report(kind, None);
                    }
                }
                event
            }
            What::Event(event, series) => {
                self.mark(Seen::PeriodicUndelivered, series.is_some());
                event
            }
            What::First(event) => {
                // No later batch can tell this from joining at the end of this one.
                self.newborn.remove(&id);
                event
            }
            What::IfAlive(event) if alive => event,
            What::IfAlive(_) => return self.mark(Seen::AllSkipsDead, true),
            What::Despawn => return self.mark(Seen::DespawnAt, alive),
            What::Cancel(_) => unreachable!("cancels act before their batch"),
        };
        if !alive {
            self.line.counts.undelivered += 1;
            self.mark(Seen::Undelivered, true);
            self.mark(Seen::OnlyReserved, self.reserved.contains(&id));
            return self.records.extend(entity::undelivered(&event, id, time));
        }

        self.line.count_event();
        if self.traced.contains(&id) {
            let (receiver, text) = (id, format!("{event:?}"));
            let shown = Shown {
                time,
                phase,
                receiver,
                text,
            };
            self.traces.push(Note::Traced(shown, from));
            self.mark(Seen::Traced, true);
        }
        let result = catch(|| match &mut node {
            Some(node) => {
                node.handle(event, self);
                None
            }
            None => owner::serial(self, event),
        });
        if let Some(kind) = result.map_or_else(Some, |message| message.map(Cause::Handler)) {
            self.report(kind, None);
        }
        if std::mem::take(&mut self.leaving) {
            self.dead += 1;
            self.mark(Seen::Despawn, true);
        } else if node.is_some() {
            self.nodes[index] = node;
        }
    }

    fn mark_garbage(&mut self) {
        while (self.cancelled.peek()).is_some_and(|time| time.0 <= self.line.now) {
            self.cancelled.pop();
        }
        let (live, alive) = (self.line.items.len(), self.nodes.len() - self.dead);
        self.mark(Seen::MostlyCancelled, self.cancelled.len() > live.max(1000));
        self.mark(Seen::MostlyDead, self.dead > alive.max(1000));
    }
}

fn taken<T: Clock>(from: Option<EntityId>, id: EntityId, what: What<T>) -> (EntityId, Source<T>) {
    let (to, key) = (Receivers::One(id), None);
    (
        id,
        Source::Taken(Item {
            from,
            to,
            key,
            what,
        }),
    )
}

impl<T: Clock> Plain for PlainSimulation<T> {
    type Time = T;
    type Item = Item<T>;
    type Arrival = Letter<T, Key<T>>;

    fn line(&self) -> &Timeline<Item<T>, Self::Arrival, T> {
        &self.line
    }

    fn line_mut(&mut self) -> &mut Timeline<Item<T>, Self::Arrival, T> {
        &mut self.line
    }

    fn held(&self) -> usize {
        let pending = self.line.items.values();
        let taken = (self.rest.iter()).filter(|(_, source)| matches!(source, Source::Taken(_)));
        let count = |item: &Item<T>| match &item.to {
            Receivers::One(_) => 1,
            Receivers::Members(members) => members.len(),
            Receivers::All => self.living().count(),
        };
        pending.map(count).sum::<usize>() + taken.count()
    }

    fn begin_window(&mut self) {
        self.usable = self.nodes.len() as u64;
    }

    fn batch(&mut self, slot: Slot<T>, _: Option<&mut Vec<Note<T>>>) {
        let (mut batch, refused) = self.admit(slot);
        self.apply_cancels(slot);
        let (mut multicasts, mut sends) = (0, 0);
        for place in self.line.places(slot) {
            if let Receivers::One(to) = self.line.items[&place].to {
                batch.push((to, Source::Pending(place)));
                sends += 1;
            } else {
                self.expand(place, &mut batch);
                multicasts += 1;
            }
        }
        // A multicast's series goes on, or fails, ahead of the batch.
        for fault in refused {
            self.line.report(fault);
        }
        if batch.is_empty() {
            return;
        }
        self.line.begin(slot, batch.len());
        batch.sort_by_key(|&(to, _)| to);
        self.mark(Seen::MixedBatch, multicasts > 1 && sends > 0);
        self.mark(
            Seen::Tie,
            batch.windows(2).any(|pair| pair[0].0 == pair[1].0),
        );
        let has_parallel = batch[0].0 != EntityId::SERIAL;
        self.rest = batch.into();
        self.run_rest(false);
        if !self.rest.is_empty() {
            self.mark(Seen::SerialAfterBatch, has_parallel);
            self.line.windows.end_at_serial_events();
            self.usable = self.nodes.len() as u64;
            self.finish_batch();
        }
        self.mark_garbage();
    }

    fn is_in_batch(&self) -> bool {
        (self.rest.iter()).any(|(_, source)| self.item(source).is_some())
    }

    fn finish_batch(&mut self) {
        self.run_rest(true);
    }
}
