//! The random calls that handlers and the owner both make.

use std::hash::Hash;

use super::api::{Address, Calls, Date, Mode, Note, Reply};
use super::clock::Clock;
use super::dates::{date, time_of};
use super::dice::digest;
use super::entity::{Event, Globe, Held, NOBODY, Node};
use super::model::{Feature, Model};
use crate::EntityId;

/// Whether the caller may affect `to` with no delay.
fn is_near<T: Clock>(to: Address, cx: &impl Calls<T>) -> bool {
    let near = cx.world().neighbours(cx.id());
    match to {
        _ if cx.id() == EntityId::SERIAL => true,
        Address::One(id) => near.contains(&id),
        Address::Group(group) => {
            let span = &cx.world().groups[group].span;
            near.contains(span.start()) && near.contains(span.end())
        }
        Address::All => false,
    }
}

impl<T: Clock, K: Copy + Hash> Node<T, K> {
    pub fn receive(&mut self, event: &mut Event<T, K>, cx: &mut impl Calls<T, Key = K>) {
        let (time, entity, tag) = (cx.now(), cx.id(), event.tag);
        let model = cx.world().model;
        (time, entity, tag, cx.world().weather).hash(&mut self.dice);
        self.keys.extend(event.gift.take().map(|gift| *gift));
        if model.has(Feature::Streams) && self.dice.one_in(2) {
            cx.draw().hash(&mut self.dice);
        }
        if model.has(Feature::Records) {
            cx.emit(Note::Handled { time, entity, tag });
        }
    }

    pub fn target(&mut self, cx: &impl Calls<T, Key = K>) -> EntityId {
        let Globe { model, known, .. } = *cx.world();
        // Under a huge lookahead, an event for another entity is as good as lost.
        let near = if model.reach() > 100 { 120 } else { 64 };
        match self.dice.below(128) {
            0 if model.has(Feature::BadCalls) => NOBODY,
            // Whether a computed id can be used yet depends on where windows end.
            1..4 if model.has(Feature::Spawn) && !model.is_portable() => {
                EntityId::new(known + self.dice.below(8))
            }
            4..10 if model.has(Feature::Serial) => EntityId::SERIAL,
            10..26 if near == 64 => EntityId::new(self.dice.below(known.min(3))),
            choice if choice < near && cx.id() != EntityId::SERIAL => {
                let (first, last) = cx.world().neighbours(cx.id()).into_inner();
                let other = first.index() + self.dice.below(last.index() - first.index() + 1);
                self.dice.pick(&[cx.id(), EntityId::new(other)])
            }
            _ => EntityId::new(self.dice.below(known)),
        }
    }

    pub fn date(&mut self, to: Address, cx: &impl Calls<T, Key = K>) -> Date<T> {
        let model = cx.world().model;
        let least = if is_near(to, cx) { 0 } else { model.reach() };
        date(&mut self.dice, model, cx.now(), least)
    }

    /// A key to use up. Unless the model is portable, a copy may stay behind to go stale.
    fn key(&mut self, model: Model) -> Option<Held<T, K>> {
        let held = match self.dice.below(3) {
            0 => self.dice.take(&mut self.keys)?,
            _ => self.keys.pop()?,
        };
        if !model.is_portable() && self.dice.one_in(3) {
            self.keys.push(held);
        }
        Some(held)
    }

    fn keep(
        &mut self,
        reply: Reply<Option<K>, T>,
        to: Address,
        due: Option<T>,
        cx: &mut impl Calls<T, Key = K>,
    ) {
        matches!(reply, Ok(Some(_))).hash(&mut self.dice);
        match reply {
            Ok(Some(key)) => {
                self.keys_seen = digest((self.keys_seen, key));
                self.keys.push(Held { key, to, due });
            }
            Ok(None) => {}
            Err(fault) => cx.emit(Note::Refused(fault)),
        }
    }

    pub fn send(&mut self, to: Address, fuel: u64, mode: Mode<T>, cx: &mut impl Calls<T, Key = K>) {
        let model = cx.world().model;
        let (is_multicast, periodic) = (
            !matches!(to, Address::One(_)),
            matches!(mode, Mode::Periodic(_)),
        );
        // A multicast with a key must be a lookahead away, whoever its members are.
        let is_bound = is_multicast && !matches!(mode, Mode::Plain);
        let date = self.date(if is_bound { Address::All } else { to }, cx);
        let mut event = self.event(cx.id(), fuel);
        if !periodic && !is_multicast && self.dice.one_in(3) {
            event.gift = self.key(model).map(Box::new);
        }
        let reply = cx.send(to, event, date, mode);
        self.keep(reply, to, time_of(date, cx.now()).filter(|_| !periodic), cx);
    }

    pub fn send_anywhere(&mut self, fuel: u64, mode: Mode<T>, cx: &mut impl Calls<T, Key = K>) {
        let to = self.target(cx);
        self.send(Address::One(to), fuel, mode, cx);
    }

    fn period(&mut self, model: Model) -> Mode<T> {
        let bad = model.has(Feature::BadCalls) && self.dice.one_in(8);
        Mode::Periodic(model.ticks::<T>(if bad { 0 } else { 1 + self.dice.below(7) }))
    }

    /// May multicast, if the model has groups. The larger the group, the less often.
    pub fn multicast(&mut self, cx: &mut impl Calls<T, Key = K>) {
        let world = cx.world();
        let model = world.model;
        if !model.has(Feature::Groups) {
            return;
        }
        let mut groups = (0..world.groups.len()).map(Address::Group);
        let chosen = match self.dice.below(5) {
            0 => None,
            1 => groups.rfind(|&group| is_near(group, cx)),
            _ => groups.nth(self.dice.below(world.groups.len() as u64) as usize),
        };
        let to = chosen.unwrap_or(Address::All);
        let size = match to {
            Address::Group(group) => world.groups[group].count,
            _ => world.known,
        };
        let cheap = if cx.id() == EntityId::SERIAL { 16 } else { 2 };
        if !self.dice.one_in(1 + size / cheap) {
            return;
        }
        let mode = match self.dice.below(16) {
            0 if model.has(Feature::Periodic) => self.period(model),
            1..7 if model.has(Feature::Keys) => Mode::Keyed,
            _ => Mode::Plain,
        };
        // If each occurrence let all entities spawn, their number would grow exponentially.
        let breeds =
            to == Address::All && matches!(mode, Mode::Periodic(_)) && model.has(Feature::Spawn);
        let fuel = u64::from(self.dice.one_in(3) && !breeds);
        self.send(to, fuel, mode, cx);
    }

    /// Makes one random call with a key, if the model has keys.
    pub fn use_keys(&mut self, may_repeat: bool, cx: &mut impl Calls<T, Key = K>) {
        let model = cx.world().model;
        match self.dice.below(16) {
            0 if may_repeat && model.has(Feature::Periodic) => {
                let (mode, fuel) = (self.period(model), self.dice.below(2));
                self.send_anywhere(fuel, mode, cx);
            }
            _ if !model.has(Feature::Keys) => {}
            0..7 => self.send_anywhere(0, Mode::Keyed, cx),
            choice => {
                if let Some(held) = self.key(model) {
                    self.use_key(held, choice < 10, cx);
                }
            }
        }
    }

    fn use_key(&mut self, held: Held<T, K>, reschedules: bool, cx: &mut impl Calls<T, Key = K>) {
        let (model, now) = (cx.world().model, cx.now());
        let own = held.to == Address::One(cx.id()) || cx.id() == EntityId::SERIAL;
        if model.has(Feature::Inspect) && (own || model.is_reckless() && reschedules) {
            cx.time_of(held.key).hash(&mut self.dice);
        }
        let in_reach = |due| due < now || due >= model.later(now, model.reach());
        let may_cancel = matches!(held.to, Address::One(_))
            && (model.reach() == 0 || is_near(held.to, cx) || held.due.is_some_and(in_reach));
        if reschedules && (own || model.is_reckless()) {
            let date = self.date(held.to, cx);
            let reply = cx.reschedule(held.key, date);
            self.keep(reply, held.to, held.due.and(time_of(date, now)), cx);
        } else if own || may_cancel || model.is_reckless() {
            let event = cx.cancel(held.key);
            event.map(|event| event.tag).hash(&mut self.dice);
        }
    }

    /// Stops the run now and then, and says whether to panic.
    pub fn misbehave(&mut self, odds: u64, cx: &mut impl Calls<T, Key = K>) -> bool {
        let model = cx.world().model;
        if model.has(Feature::Stop) && self.dice.one_in(odds) {
            cx.stop();
        }
        model.has(Feature::Panics) && self.dice.one_in(odds)
    }
}
