//! The oracle for `Simulation`: the calls of handlers, most of which the owner has too.

use super::Seen;
use super::simulation::{Item, Key, PlainSimulation, Receivers, Series, What};
use super::timeline::Slot;
use super::window::SLACK;
use crate::EntityId;
use crate::oracle::api::{Address, Calls, Cause, Date, Handler, Mode, Note, Reply};
use crate::oracle::clock::Clock;
use crate::oracle::dice::{GOLDEN, mix};
use crate::oracle::entity::{Event, Globe, Node};

/// When an event is first due, and its series if it is periodic.
type Checked<T> = (Slot<T>, Option<Series<T>>);

impl<T: Clock> PlainSimulation<T> {
    /// The lookahead, if it binds what the caller does to `to`.
    fn lookahead_to(&self, to: EntityId) -> Option<T::Delay> {
        let mut ranges = self.colocated.iter();
        let is_near = ranges.any(|ids| ids.contains(&to) && ids.contains(&self.caller));
        let is_free = self.is_owner() || to == self.caller || is_near;
        self.line.windows.lookahead.filter(|_| !is_free)
    }

    fn check_known(&mut self, id: EntityId) -> Result<(), Cause<T>> {
        let is_given = id.index() < self.nodes.len() as u64;
        if self.is_usable(id) || self.is_owner() && is_given {
            return Ok(());
        }
        self.mark(Seen::IdTooSoon, is_given);
        Err(Cause::UnknownEntity(id))
    }

    fn check_reach(&mut self, to: EntityId, time: T) -> Result<(), Cause<T>> {
        let now = self.line.now;
        match self.lookahead_to(to) {
            Some(delay) if now.reach(delay, SLACK).is_none_or(|reach| time < reach) => {
                return Err(Cause::Lookahead { time });
            }
            Some(delay) => self.mark(Seen::WithinRounding, Some(time) < now.plus(delay)),
            None => {
                let is_bound = self.line.windows.lookahead.is_some() && !self.is_owner();
                self.mark(
                    Seen::ShortLink,
                    is_bound && to != self.caller && time == now,
                );
            }
        }
        Ok(())
    }

    /// The one check of what may be scheduled.
    fn check(
        &mut self,
        to: &Receivers,
        date: Date<T>,
        mode: Mode<T>,
    ) -> Result<Checked<T>, Cause<T>> {
        let slot @ (first, _) = self.line.check(date)?;
        let ids = match to {
            Receivers::All => Vec::new(),
            _ => self.receivers(to, slot),
        };
        ids.iter().try_for_each(|&id| self.check_known(id))?;
        ids.iter().try_for_each(|&id| self.check_reach(id, first))?;
        // The lookahead binds these as it does a serial event.
        if let (Receivers::All, _) | (Receivers::Members(_), Mode::Keyed | Mode::Periodic(_)) =
            (to, mode)
        {
            self.check_reach(EntityId::SERIAL, first)?;
        }
        let Mode::Periodic(period) = mode else {
            return Ok((slot, None));
        };
        let series = Series {
            first,
            period,
            count: 0,
        };
        series.next(first).map(|_| (slot, Some(series)))
    }

    /// The owner gets the error back. A handler's becomes a failure of the run.
    pub(super) fn refuse(&mut self, kind: Cause<T>, event: Option<u64>) -> Reply<(), T> {
        if self.is_owner() {
            self.mark(Seen::of(&kind), true);
            return Err(Box::new(self.line.fault(kind, None, event)));
        }
        self.report(kind, event);
        Ok(())
    }

    fn resolve(&self, to: Address) -> Result<Receivers, Cause<T>> {
        match to {
            Address::One(id) => Ok(Receivers::One(id)),
            Address::Group(group) => {
                (self.groups[group].clone().map(Receivers::Members)).ok_or(Cause::UnknownGroup)
            }
            Address::All => Ok(Receivers::All),
        }
    }

    fn issue(&mut self, slot: Slot<T>, address: Address, to: Receivers, what: What<T>) -> Key<T> {
        let key = Key {
            number: self.line.number(),
            to: address,
            time: slot.0,
            periodic: matches!(what, What::Event(_, Some(_))),
        };
        // A multicast to nobody is no event, but a periodic one does not end with its members.
        if key.periodic || !matches!(&to, Receivers::Members(members) if members.is_empty()) {
            self.push(slot, to, Some(key.number), what);
        }
        key
    }

    fn is_own(&self, key: Key<T>) -> bool {
        self.is_owner() || key.to == Address::One(self.caller)
    }

    fn cancel_foreign(&mut self, key: Key<T>) -> Result<(), Cause<T>> {
        let now = self.line.now;
        let to = match key.to {
            _ if key.number == 0 => return Ok(()),
            Address::One(to) => to,
            _ => return Err(Cause::ForeignKey),
        };
        if key.time < now && !key.periodic {
            return Ok(());
        }
        let mut slot = (now, self.line.phase);
        if let Some(delay) = self.lookahead_to(to) {
            if key.periodic {
                return Err(Cause::ForeignKey);
            }
            self.check_reach(to, key.time)?;
            slot = slot.max((
                now.plus(delay).map_or(key.time, |time| time.min(key.time)),
                0,
            ));
        }
        self.push(slot, Receivers::One(to), None, What::Cancel(key));
        Ok(())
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
        self.mark(Seen::Draw, true);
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
        address: Address,
        event: Event<T, Key<T>>,
        date: Date<T>,
        mode: Mode<T>,
    ) -> Reply<Option<Key<T>>, T> {
        let checked = (self.line.check(date).and(self.resolve(address)))
            .and_then(|to| Ok((self.check(&to, date, mode)?, to)));
        let ((slot, series), to) = match checked {
            Ok(checked) => checked,
            Err(kind) => {
                self.refuse(kind, Some(event.tag))?;
                let void = Key {
                    number: 0,
                    to: Address::One(self.caller),
                    time: T::ZERO,
                    periodic: false,
                };
                return Ok((!matches!(mode, Mode::Plain)).then_some(void));
            }
        };
        let what = What::Event(event, series);
        match (to, mode) {
            (Receivers::Members(members), Mode::Plain) => {
                self.mark(Seen::SmallGroup, (2..=8).contains(&members.len()));
                self.mark(Seen::LargeGroup, members.len() > 16);
                for id in members {
                    self.push(slot, Receivers::One(id), None, what.clone());
                }
            }
            (to, Mode::Plain) => self.push(slot, to, None, what),
            (to, _) => return Ok(Some(self.issue(slot, address, to, what))),
        }
        Ok(None)
    }

    fn cancel(&mut self, key: Key<T>) -> Option<Event<T, Key<T>>> {
        if !self.is_own(key) {
            if let Err(kind) = self.cancel_foreign(key) {
                self.report(kind, None);
            }
            return None;
        }
        let place = self.keys.get(&key.number);
        let seen = match key.to {
            Address::Group(_) | Address::All => Seen::MulticastCancelled,
            _ if self.is_owner() => Seen::OwnerCancel,
            _ if place.is_some_and(|&place| self.line.is_in_batch(place)) => Seen::CancelInBatch,
            _ => Seen::OwnCancel,
        };
        self.remove(key, seen)?.what.event().cloned()
    }

    fn reschedule(&mut self, key: Key<T>, date: Date<T>) -> Reply<Option<Key<T>>, T> {
        if !self.is_own(key) {
            return self.refuse(Cause::ForeignKey, None).map(|()| None);
        }
        let item = self
            .keys
            .get(&key.number)
            .map(|place| self.line.items[place].clone());
        let Some(Item {
            to,
            what: What::Event(event, series),
            ..
        }) = item
        else {
            return Ok(None);
        };
        let (mode, seen) = match series {
            Some(series) => (Mode::Periodic(series.period), Seen::PeriodicRescheduled),
            None => (Mode::Keyed, Seen::Reschedule),
        };
        match self.check(&to, date, mode) {
            Ok((slot, series)) => {
                self.remove(key, seen);
                Ok(Some(self.issue(
                    slot,
                    key.to,
                    to,
                    What::Event(event, series),
                )))
            }
            Err(kind) => self.refuse(kind, None).map(|()| None),
        }
    }

    fn time_of(&mut self, key: Key<T>) -> Option<T> {
        if !self.is_own(key) {
            self.report(Cause::ForeignKey, None);
            return None;
        }
        let &((time, _), _) = self.keys.get(&key.number)?;
        self.mark(Seen::TimeOf, true);
        Some(time)
    }
}

impl<T: Clock> Handler<T> for PlainSimulation<T> {
    fn phase(&self) -> u8 {
        self.line.phase
    }

    fn is_last_in_batch(&self) -> bool {
        let own = self.rest.iter().take_while(|(to, _)| *to == self.caller);
        let next = own.filter_map(|(_, source)| self.item(source)).next();
        self.leaving || next.is_none_or(|item| matches!(item.what, What::Despawn))
    }

    fn spawn(&mut self, node: Node<T, Key<T>>, event: Event<T, Key<T>>, date: Date<T>) {
        // The lookahead binds a spawn as it does a serial event.
        match self.check(&Receivers::One(EntityId::SERIAL), date, Mode::Plain) {
            Ok((slot, _)) => {
                let id = self.add(Some(node));
                self.newborn.insert(id, slot);
                self.push(slot, Receivers::One(id), None, What::First(event));
                self.mark(Seen::Spawn, true);
            }
            Err(kind) => self.report(kind, Some(event.tag)),
        }
    }

    fn despawn(&mut self) {
        self.leaving = true;
    }

    fn despawn_at(&mut self, id: EntityId, date: Date<T>) {
        let to = Receivers::One(id);
        match self.check(&to, date, Mode::Plain) {
            _ if id == EntityId::SERIAL => self.report(Cause::UnknownEntity(id), None),
            Ok((slot, _)) => self.push(slot, to, None, What::Despawn),
            Err(kind) => self.report(kind, None),
        }
    }

    fn fail(&mut self, message: String) {
        self.report(Cause::Handler(message), None);
    }
}
