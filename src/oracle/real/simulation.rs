//! The real `Simulation` and `Context`, behind the models' traits.

use std::ops::RangeInclusive;

use rand_core::Rng;

use super::stage::{RealContext, RealSimulation, set_up, with_snapshot};
use super::{counts, fault, for_windows, refusal};
use crate::oracle::api::{
    Address, Calls, Counts, Date, Fault, Handler, Letter, Mode, Note, Owner, Pace, Reply, Runner,
    Shown,
};
use crate::oracle::clock::Clock;
use crate::oracle::entity::{Event, Globe, Node};
use crate::{Checkpoint, ConcurrentKey, Context, EntityId, EventKey, Outcome, Simulation};

/// The calls that `Context` and `Simulation` spell alike.
macro_rules! forward_calls {
    () => {
        type Key = EventKey;

        fn now(&self) -> T {
            self.now()
        }

        fn world(&self) -> &Globe<T, EventKey> {
            &self.world().globe
        }

        fn draw(&mut self) -> u64 {
            self.rng().next_u64()
        }

        fn emit(&mut self, note: Note<T>) {
            self.emit(note);
        }

        fn stop(&mut self) {
            self.stop();
        }

        fn cancel(&mut self, key: EventKey) -> Option<Event<T, EventKey>> {
            self.cancel(key)
        }
    };
}

impl<T: Clock> Calls<T> for RealContext<'_, T> {
    forward_calls!();

    fn id(&self) -> EntityId {
        self.id()
    }

    fn send(
        &mut self,
        to: Address,
        event: Event<T, EventKey>,
        date: Date<T>,
        mode: Mode<T>,
    ) -> Reply<Option<EventKey>, T> {
        let group = Context::world(self).group(to);
        let key = match (to, mode) {
            (Address::One(to), Mode::Keyed) => self.send_keyed(to, event, date),
            (Address::One(to), Mode::Periodic(period)) => {
                self.send_periodic(to, event, date, period)
            }
            (_, Mode::Keyed) => self.multicast_keyed(group, event, date),
            (_, Mode::Periodic(period)) => self.multicast_periodic(group, event, date, period),
            (_, Mode::Plain) => {
                match to {
                    Address::One(to) if to == Context::id(self) && event.tag.is_multiple_of(2) => {
                        self.schedule(event, date)
                    }
                    Address::One(to) => self.send(to, event, date),
                    _ => self.multicast(group, event, date),
                }
                return Ok(None);
            }
        };
        Ok(Some(key))
    }

    fn time_of(&mut self, key: EventKey) -> Option<T> {
        Context::time_of(self, key)
    }

    fn reschedule(&mut self, key: EventKey, date: Date<T>) -> Reply<Option<EventKey>, T> {
        Ok(self.reschedule(key, date))
    }
}

impl<T: Clock> Handler<T> for RealContext<'_, T> {
    fn phase(&self) -> u8 {
        self.phase()
    }

    fn is_last_in_batch(&self) -> bool {
        self.is_last_in_batch()
    }

    fn spawn(&mut self, node: Node<T, EventKey>, event: Event<T, EventKey>, date: Date<T>) {
        self.spawn(node, event, date);
    }

    fn despawn(&mut self) {
        self.despawn();
    }

    fn despawn_at(&mut self, id: EntityId, date: Date<T>) {
        self.despawn_at(id, date);
    }

    fn fail(&mut self, message: String) {
        self.fail(message);
    }
}

impl<T: Clock> Calls<T> for RealSimulation<T> {
    forward_calls!();

    fn id(&self) -> EntityId {
        EntityId::SERIAL
    }

    fn send(
        &mut self,
        to: Address,
        event: Event<T, EventKey>,
        date: Date<T>,
        mode: Mode<T>,
    ) -> Reply<Option<EventKey>, T> {
        let group = Simulation::world(self).group(to);
        let result = match (to, mode) {
            (Address::One(to), Mode::Plain) => self.send(to, event, date).map(|()| None),
            (Address::One(to), Mode::Keyed) => self.send_keyed(to, event, date).map(Some),
            (Address::One(to), Mode::Periodic(period)) => {
                self.send_periodic(to, event, date, period).map(Some)
            }
            (_, Mode::Plain) => self.multicast(group, event, date).map(|()| None),
            (_, Mode::Keyed) => self.multicast_keyed(group, event, date).map(Some),
            (_, Mode::Periodic(period)) => self
                .multicast_periodic(group, event, date, period)
                .map(Some),
        };
        result.map_err(|failure| Box::new(refusal(failure, |event| event.tag)))
    }

    fn reschedule(&mut self, key: EventKey, date: Date<T>) -> Reply<Option<EventKey>, T> {
        self.reschedule(key, date).map_err(fault)
    }

    fn time_of(&mut self, key: EventKey) -> Option<T> {
        Simulation::time_of(self, key)
    }
}

impl<T: Clock> Runner<Letter<T, EventKey>, T> for RealSimulation<T> {
    type Ticket = ConcurrentKey;

    fn enqueue(&mut self, letter: Letter<T, EventKey>, time: T) -> ConcurrentKey {
        self.queue().enqueue(letter, time)
    }

    fn withdraw(&mut self, ticket: ConcurrentKey) -> Option<Letter<T, EventKey>> {
        self.queue().cancel(ticket)
    }

    fn go(&mut self, pace: Pace<T>, _: &mut Vec<Note<T>>) -> Reply<Outcome, T> {
        let result = match pace {
            Pace::Run => self.run(),
            Pace::Step => self.step(),
            Pace::Until(end) => self.run_until(end),
            Pace::While(end, windows) => self.run_while(end, for_windows(windows)),
        };
        result.map_err(fault)
    }

    fn failures(&mut self) -> Vec<Fault<T>> {
        let failures = self.drain_failures();
        failures
            .map(|failure| refusal(failure, |event| event.tag))
            .collect()
    }

    fn clock(&self) -> T {
        self.now()
    }

    fn next_time(&mut self) -> Option<T> {
        self.next_time()
    }

    fn pending(&self) -> usize {
        self.pending()
    }

    fn counts(&self) -> Counts {
        counts(self.stats())
    }
}

impl<T: Clock> Owner<T> for RealSimulation<T> {
    fn world_mut(&mut self) -> &mut Globe<T, EventKey> {
        &mut self.world_mut().globe
    }

    fn spawn(&mut self, node: Node<T, EventKey>) -> EntityId {
        self.spawn(node)
    }

    fn despawn(&mut self, id: EntityId) -> Option<Node<T, EventKey>> {
        self.despawn(id)
    }

    fn node(&mut self, id: EntityId) -> Option<&mut Node<T, EventKey>> {
        self.entity_mut(id)
    }

    fn states(&self) -> Vec<(EntityId, u64)> {
        let states: Vec<_> = self
            .entities()
            .map(|(id, node)| (id, node.dice.0))
            .collect();
        assert_eq!(states.len(), self.entity_count());
        states
    }

    fn records(&mut self, notes: &mut Vec<Note<T>>) {
        notes.extend(self.drain_records());
    }

    fn reserve_id(&mut self) -> EntityId {
        self.reserve_id()
    }

    fn spawn_reserved(&mut self, id: EntityId, node: Node<T, EventKey>) -> Reply<(), T> {
        self.spawn_reserved(id, node)
            .map_err(|error| fault(error.into()))
    }

    fn colocate(&mut self, ids: RangeInclusive<EntityId>) -> Reply<(), T> {
        self.colocate(ids).map_err(fault)
    }

    fn group(&mut self, members: Vec<EntityId>) {
        let group = self.group(members);
        self.world_mut().groups.push(group);
    }

    fn set_group(&mut self, group: usize, members: Vec<EntityId>) -> Reply<(), T> {
        let group = Simulation::world(self).groups[group];
        self.set_group(group, members).map_err(fault)
    }

    fn free_group(&mut self, group: usize) -> Reply<(), T> {
        let group = Simulation::world(self).groups[group];
        self.free_group(group).map_err(fault)
    }

    fn pending_events(&mut self) -> Vec<Shown<T>> {
        let shown = Simulation::pending_events(self).map(|pending| Shown {
            time: pending.time,
            phase: pending.phase,
            receiver: pending.receiver,
            text: format!("{:?}", pending.event),
        });
        shown.collect()
    }

    fn traces(&mut self, notes: &mut Vec<Note<T>>) {
        notes.extend(self.drain_trace().map(|traced| {
            let shown = Shown {
                time: traced.time,
                phase: traced.phase,
                receiver: traced.receiver,
                text: traced.event,
            };
            Note::Traced(shown, traced.sender)
        }));
    }

    fn snapshot(&mut self) {
        let snapshot = Simulation::snapshot(self);
        *Simulation::world(self).runtime.snapshot.lock() = Some(Box::new(snapshot));
    }

    fn restore(&mut self) {
        with_snapshot(self, |sim, snapshot| sim.restore(snapshot));
    }

    fn save_and_load(&mut self) {
        let mut bytes = Vec::new();
        self.save_to(&mut bytes).expect("the models can be saved");
        // One of these copies events with `Clone`, and the other with serde.
        let loaded = match Simulation::pending(self) % 2 {
            0 => Checkpoint::from_reader(&bytes[..])
                .and_then(|saved| Self::from_checkpoint(saved, 1)),
            _ => Self::load_from(&bytes[..], 1),
        };
        let mut loaded = loaded.expect("a checkpoint loads");
        loaded.world_mut().runtime = Simulation::world(self).runtime.clone();
        *self = set_up(loaded);
    }

    fn branch(&mut self) -> bool {
        with_snapshot(self, |sim, snapshot| {
            *sim = set_up(Simulation::from_snapshot(snapshot))
        })
    }
}
