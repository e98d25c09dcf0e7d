//! The oracle for `Simulation`: the calls of handlers and of the owner.

use crate::{EntityId, ErrorKind};

use super::Seen;
use super::simulation::{Key, PlainSimulation, Source, What};
use super::timeline::Slot;
use crate::oracle::api::{Calls, Clock, Date, Handler, Mode, Note, Owner, Reply};
use crate::oracle::dice::{GOLDEN, mix};
use crate::oracle::entity::{Event, Globe, Node};

impl<T: Clock> PlainSimulation<T> {
    fn is_owner(&self) -> bool {
        self.caller == EntityId::SERIAL
    }

    /// The earliest time at which the caller may affect `to`, if the lookahead binds it.
    fn reach(&self, to: EntityId) -> Option<T> {
        let lookahead = self
            .lookahead
            .filter(|_| !self.is_owner() && to != self.caller)?;
        self.line.now.try_add(lookahead).ok()
    }

    fn check(&self, to: EntityId, date: Date<T>) -> Result<Slot<T>, ErrorKind<T>> {
        let (time, phase) = self.line.check(date)?;
        if !self.knows(to) {
            Err(ErrorKind::UnknownEntity(to))
        } else if self.reach(to).is_some_and(|reach| time < reach) {
            Err(ErrorKind::Lookahead { time })
        } else {
            Ok((time, phase))
        }
    }

    /// The owner gets the error back. A handler's becomes a failure of the run.
    fn refuse(&mut self, kind: ErrorKind<T>, event: Option<u64>) -> Reply<(), T> {
        if self.is_owner() {
            return Err(Box::new(self.line.fault(kind, None, event)));
        }
        self.fail(kind, event);
        Ok(())
    }

    fn issue(
        &mut self,
        slot: Slot<T>,
        to: EntityId,
        event: Event<T, Key<T>>,
        period: Option<T::Delay>,
    ) -> Key<T> {
        let (number, time) = (self.line.number(), slot.0);
        let what = match period {
            Some(period) => What::Periodic {
                event,
                first: time,
                period,
                count: 0,
            },
            None => What::Once(event),
        };
        self.push(slot, to, Some(number), what);
        Key {
            number,
            to,
            time,
            periodic: period.is_some(),
        }
    }

    fn cancel_foreign(&mut self, key: Key<T>) {
        let now = self.line.now;
        if key.number == 0 || key.time < now && !key.periodic {
            return;
        }
        let slot = match self.reach(key.to) {
            None => (now, self.line.phase),
            Some(_) if key.periodic => return self.fail(ErrorKind::ForeignKey, None),
            Some(reach) if key.time < reach => {
                return self.fail(ErrorKind::Lookahead { time: key.time }, None);
            }
            Some(reach) => (reach, 0),
        };
        self.push(slot, key.to, None, What::Cancel(key));
    }
}

impl<T: Clock> What<T> {
    fn into_event(self) -> (Event<T, Key<T>>, Option<T::Delay>) {
        match self {
            Self::Once(event) => (event, None),
            Self::Periodic { event, period, .. } => (event, Some(period)),
            Self::Despawn | Self::Cancel(_) => unreachable!("only events have keys"),
        }
    }
}

impl<T: Clock> Calls<T> for PlainSimulation<T> {
    type Key = Key<T>;

    fn now(&self) -> T {
        self.line.now
    }

    fn id(&self) -> EntityId {
        self.caller
    }

    fn world(&self) -> &Globe<T, Key<T>> {
        &self.world
    }

    /// The formula that `Random` documents.
    fn draw(&mut self) -> u64 {
        self.line.seen.mark(Seen::Draw, true);
        let n = self.draws.entry(self.caller).or_default();
        *n += 1;
        let step = |from: u64, count: u64| mix(from.wrapping_add(count.wrapping_mul(GOLDEN)));
        let key = step(step(self.world.model.seed, 1), self.caller.index());
        mix(step(key, *n) ^ key)
    }

    fn emit(&mut self, note: Note<T>) {
        self.records.push(note);
    }

    fn stop(&mut self) {
        self.line.stop = true;
    }

    fn send(
        &mut self,
        to: EntityId,
        event: Event<T, Key<T>>,
        date: Date<T>,
        mode: Mode<T>,
    ) -> Reply<Option<Key<T>>, T> {
        let checked = self.check(to, date).and_then(|slot| match mode {
            Mode::Periodic(period) if slot.0.try_add(period) == Ok(slot.0) => {
                Err(ErrorKind::Period)
            }
            _ => Ok(slot),
        });
        Ok(match (checked, mode) {
            (Ok(slot), Mode::Plain) => {
                self.push(slot, to, None, What::Once(event));
                None
            }
            (Ok(slot), Mode::Keyed) => Some(self.issue(slot, to, event, None)),
            (Ok(slot), Mode::Periodic(period)) => Some(self.issue(slot, to, event, Some(period))),
            (Err(kind), _) => {
                self.refuse(kind, Some(event.tag))?;
                let void = Key {
                    number: 0,
                    to: self.caller,
                    time: T::ZERO,
                    periodic: false,
                };
                (!matches!(mode, Mode::Plain)).then_some(void)
            }
        })
    }

    fn cancel(&mut self, key: Key<T>) -> Option<Event<T, Key<T>>> {
        let seen = if self.is_owner() {
            Seen::OwnerCancel
        } else if key.to != self.caller {
            self.cancel_foreign(key);
            return None;
        } else if self
            .keys
            .get(&key.number)
            .is_some_and(|&place| self.line.is_in_batch(place))
        {
            Seen::CancelInBatch
        } else {
            Seen::OwnCancel
        };
        self.remove(key, seen).map(|what| what.into_event().0)
    }

    fn reschedule(&mut self, key: Key<T>, date: Date<T>) -> Reply<Option<Key<T>>, T> {
        let checked = if !self.is_owner() && key.to != self.caller {
            Err(ErrorKind::ForeignKey)
        } else if self.keys.contains_key(&key.number) {
            self.check(key.to, date)
        } else {
            return Ok(None);
        };
        let slot = match checked {
            Ok(slot) => slot,
            Err(kind) => return self.refuse(kind, None).map(|()| None),
        };
        let seen = if key.periodic {
            Seen::PeriodicRescheduled
        } else {
            Seen::Reschedule
        };
        let removed = self.remove(key, seen).map(What::into_event);
        Ok(removed.map(|(event, period)| self.issue(slot, key.to, event, period)))
    }
}

impl<T: Clock> Handler<T> for PlainSimulation<T> {
    fn phase(&self) -> u8 {
        self.line.phase
    }

    fn is_last_in_batch(&self) -> bool {
        let own = self.rest.iter().take_while(|(to, _)| *to == self.caller);
        let mut despawns = own.filter_map(|(_, source)| match source {
            Source::Outside(_) => Some(false),
            Source::Pending(place) => {
                Some(matches!(self.line.items.get(place)?.what, What::Despawn))
            }
        });
        self.leaving || despawns.next().unwrap_or(true)
    }

    fn spawn(&mut self, node: Node<T, Key<T>>, event: Event<T, Key<T>>, date: Date<T>) {
        // The lookahead binds a spawn as it does a serial event.
        match self.check(EntityId::SERIAL, date) {
            Ok(slot) => self.births.push((node, event, slot)),
            Err(kind) => self.fail(kind, Some(event.tag)),
        }
    }

    fn despawn(&mut self) {
        self.leaving = true;
    }

    fn despawn_at(&mut self, id: EntityId, date: Date<T>) {
        match self.check(id, date) {
            _ if id == EntityId::SERIAL => self.fail(ErrorKind::UnknownEntity(id), None),
            Ok(slot) => self.push(slot, id, None, What::Despawn),
            Err(kind) => self.fail(kind, None),
        }
    }
}

impl<T: Clock> Owner<T> for PlainSimulation<T> {
    fn world_mut(&mut self) -> &mut Globe<T, Key<T>> {
        &mut self.world
    }

    fn spawn(&mut self, node: Node<T, Key<T>>) -> EntityId {
        self.nodes.push(Some(node));
        EntityId::new(self.nodes.len() as u64 - 1)
    }

    fn despawn(&mut self, id: EntityId) -> Option<Node<T, Key<T>>> {
        self.nodes.get_mut(id.index() as usize)?.take()
    }

    fn node(&mut self, id: EntityId) -> Option<&mut Node<T, Key<T>>> {
        self.nodes.get_mut(id.index() as usize)?.as_mut()
    }

    fn states(&self) -> Vec<(EntityId, u64)> {
        let nodes = (0..).map(EntityId::new).zip(&self.nodes);
        nodes
            .filter_map(|(id, node)| Some((id, node.as_ref()?.dice.0)))
            .collect()
    }

    fn records(&mut self, notes: &mut Vec<Note<T>>) {
        notes.append(&mut self.records);
    }
}
