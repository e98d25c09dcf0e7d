//! What a random model's entities do.
//!
//! An entity hashes all that it sees into the dice that choose its next calls, so any difference in
//! order, however small, spreads until it shows. Each event hands less fuel on than it had, so
//! every chain ends.

use std::hash::Hash;
use std::panic::resume_unwind;

use crate::{EntityId, Time};

use super::api::{Calls, Clock, Date, Handler, Mode, Note, Reply};
use super::dice::{Dice, digest};
use super::model::{Feature, Model};

/// An id that no model reaches.
pub const NOBODY: EntityId = EntityId::new(1 << 40);

#[derive(Clone)]
pub struct Event<T, K> {
    pub tag: u64,
    pub fuel: u64,
    pub from: EntityId,
    /// A key for the receiver to keep. The box gives a sanitizer something to see lost or freed twice.
    pub gift: Option<Box<Held<T, K>>>,
}

#[derive(Clone, Copy)]
pub struct Held<T, K> {
    key: K,
    to: EntityId,
    /// `None` for a periodic event, or one with a bad delay.
    due: Option<T>,
}

pub struct Globe<T, K> {
    pub model: Model,
    /// Handlers read it, and the owner changes it.
    pub weather: u64,
    /// The owner has seen this many ids given out.
    pub known: u64,
    /// The owner's own state.
    pub owner: Node<T, K>,
}

#[derive(Clone)]
pub struct Node<T, K> {
    pub dice: Dice,
    /// A digest of every key that it was given. The oracle's differ, so only the engine's are compared.
    pub keys_seen: u64,
    pub keys: Vec<Held<T, K>>,
    timeout: Option<K>,
}

impl<T, K> Globe<T, K> {
    pub fn new(model: Model) -> Self {
        Self {
            model,
            weather: 0,
            known: 0,
            owner: Node::new(model.seed),
        }
    }
}

impl<T, K> Node<T, K> {
    pub fn new(seed: u64) -> Self {
        Self {
            dice: Dice(seed),
            keys_seen: 0,
            keys: Vec::new(),
            timeout: None,
        }
    }
}

/// A random date, at least `least` ticks away. A few are bad, if the model has bad calls.
pub fn date<T: Clock>(dice: &mut Dice, model: Model, now: T, least: u64) -> Date<T> {
    let phase = if model.has(Feature::Phases) && dice.one_in(3) {
        dice.pick(&[1, 1, 2, 255])
    } else {
        0
    };
    let ticks = match dice.below(64) {
        0 if model.has(Feature::BadCalls) => match dice.below(3) {
            0 if now > T::ZERO => return Date::After(T::BAD_DELAY, phase),
            1 if !model.has(Feature::Portable) => least.saturating_sub(1),
            _ if now > T::ZERO => return Date::At(T::ZERO, phase),
            _ => least,
        },
        1..8 if model.has(Feature::LongDelays) => {
            let bits = dice.below(30);
            least + 1 + dice.below(1 << bits)
        }
        8..28 if model.has(Feature::Rounds) => least,
        _ => least.max(1) + dice.below(3),
    };
    if dice.one_in(4) {
        Date::At(now.plus(ticks), phase)
    } else {
        Date::After(T::ticks(ticks), phase)
    }
}

/// A panic that prints nothing.
pub fn panic_quietly(tag: u64) -> ! {
    resume_unwind(Box::new(format!("event {tag}")))
}

pub fn undelivered<T, K>(event: &Event<T, K>, entity: EntityId, time: T) -> Option<Note<T>> {
    let tag = event.tag;
    tag.is_multiple_of(2)
        .then_some(Note::Undelivered { time, entity, tag })
}

/// The calls that handlers and the owner both make.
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

    pub fn event(&mut self, from: EntityId, fuel: u64) -> Event<T, K> {
        Event {
            tag: self.dice.roll() >> 32,
            fuel,
            from,
            gift: None,
        }
    }

    pub fn target(&mut self, cx: &impl Calls<T, Key = K>) -> EntityId {
        let Globe { model, known, .. } = *cx.world();
        match self.dice.below(128) {
            0 if model.has(Feature::BadCalls) => NOBODY,
            // Whether a guessed id has been given out yet depends on when the workers met.
            1..4 if model.has(Feature::Spawn) && !model.has(Feature::Portable) => {
                EntityId::new(known + self.dice.below(4))
            }
            4..10 if model.has(Feature::Serial) => EntityId::SERIAL,
            10..26 => EntityId::new(self.dice.below(known.min(3))),
            26..64 if cx.id() != EntityId::SERIAL => cx.id(),
            _ => EntityId::new(self.dice.below(known)),
        }
    }

    fn date(&mut self, to: EntityId, cx: &impl Calls<T, Key = K>) -> Date<T> {
        let model = cx.world().model;
        let free = to == cx.id() || cx.id() == EntityId::SERIAL;
        let least = if free { 0 } else { model.reach() };
        date(&mut self.dice, model, cx.now(), least)
    }

    /// A key to use up. Unless the model is portable, a copy may stay behind to go stale.
    fn key(&mut self, model: Model) -> Option<Held<T, K>> {
        let held = match self.dice.below(3) {
            0 => self.dice.take(&mut self.keys)?,
            _ => self.keys.pop()?,
        };
        if !model.has(Feature::Portable) && self.dice.one_in(3) {
            self.keys.push(held);
        }
        Some(held)
    }

    fn keep(
        &mut self,
        reply: Reply<Option<K>, T>,
        to: EntityId,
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

    pub fn send(
        &mut self,
        to: EntityId,
        fuel: u64,
        mode: Mode<T>,
        cx: &mut impl Calls<T, Key = K>,
    ) {
        let (model, date) = (cx.world().model, self.date(to, cx));
        let mut event = self.event(cx.id(), fuel);
        let periodic = matches!(mode, Mode::Periodic(_));
        if !periodic && self.dice.one_in(3) {
            event.gift = self.key(model).map(Box::new);
        }
        let reply = cx.send(to, event, date, mode);
        self.keep(reply, to, time_of(date, cx.now()).filter(|_| !periodic), cx);
    }

    /// Makes one random call with a key, if the model has keys.
    pub fn use_keys(&mut self, may_repeat: bool, cx: &mut impl Calls<T, Key = K>) {
        let model = cx.world().model;
        match self.dice.below(16) {
            0 if may_repeat && model.has(Feature::Periodic) => {
                let bad = model.has(Feature::BadCalls) && self.dice.one_in(8);
                let period = if bad { 0 } else { 1 + self.dice.below(7) };
                let (to, fuel) = (self.target(cx), self.dice.below(2));
                self.send(to, fuel, Mode::Periodic(T::ticks(period)), cx);
            }
            _ if !model.has(Feature::Keys) => {}
            0..7 => {
                let to = self.target(cx);
                self.send(to, 0, Mode::Keyed, cx);
            }
            choice => {
                let Some(held) = self.key(model) else { return };
                let own = held.to == cx.id() || cx.id() == EntityId::SERIAL;
                let reckless = model.has(Feature::BadCalls) && !model.has(Feature::Portable);
                let in_reach = |due| due < cx.now() || due >= cx.now().plus(model.reach());
                if choice < 10 && (own || reckless) {
                    let date = self.date(held.to, cx);
                    let reply = cx.reschedule(held.key, date);
                    self.keep(reply, held.to, held.due.and(time_of(date, cx.now())), cx);
                } else if own || reckless || model.reach() == 0 || held.due.is_some_and(in_reach) {
                    let event = cx.cancel(held.key);
                    event.map(|event| event.tag).hash(&mut self.dice);
                }
            }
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

    pub fn handle(&mut self, mut event: Event<T, K>, cx: &mut impl Handler<T, Key = K>) {
        (cx.phase(), cx.is_last_in_batch()).hash(&mut self.dice);
        self.receive(&mut event, cx);
        let Some(mut fuel) = event.fuel.checked_sub(1) else {
            return;
        };
        let (model, id) = (cx.world().model, cx.id());
        if model.has(Feature::Timeouts) {
            self.renew_timeout(cx);
        }
        for _ in 0..self.dice.below(3) {
            self.use_keys(fuel > 2, cx);
        }

        if model.has(Feature::Despawn) && self.dice.one_in(24) {
            let victim = self.target(cx);
            let date = self.date(victim, cx);
            cx.despawn_at(victim, date);
        }
        let leaves = model.has(Feature::Turnover) && !self.dice.one_in(3);
        if leaves || model.has(Feature::Despawn) && self.dice.one_in(48) {
            cx.despawn();
        }
        // The calls so far may have done away with the rest of the batch.
        cx.is_last_in_batch().hash(&mut self.dice);
        if leaves || model.has(Feature::Spawn) && self.dice.one_in(8) {
            let share = if leaves { fuel } else { fuel / 2 };
            fuel -= share;
            let (child, date) = (Self::new(self.dice.roll()), self.date(NOBODY, cx));
            cx.spawn(child, self.event(id, share), date);
        }
        if self.dice.one_in(4) {
            let share = self.dice.below(fuel / 2 + 1);
            fuel -= share;
            // This is how a parent comes to hear of its child.
            let to = Some(event.from).filter(|&from| from != EntityId::SERIAL);
            self.send(to.unwrap_or(id), share, Mode::Plain, cx);
        }
        let to = self.target(cx);
        self.send(to, fuel, Mode::Plain, cx);
        if self.misbehave(64, cx) {
            panic_quietly(event.tag);
        }
    }

    fn renew_timeout(&mut self, cx: &mut impl Handler<T, Key = K>) {
        for _ in 0..1 + self.dice.below(3) {
            let old = self.timeout.take().and_then(|key| cx.cancel(key));
            old.map(|event| event.tag).hash(&mut self.dice);
            let date = Date::After(T::ticks(20 + self.dice.below(40)), 0);
            let reply = cx.send(cx.id(), self.event(cx.id(), 0), date, Mode::Keyed);
            self.timeout = reply.ok().flatten();
        }
    }
}

fn time_of<T: Time>(date: Date<T>, now: T) -> Option<T> {
    match date {
        Date::At(time, _) => Some(time),
        Date::After(delay, _) => now.try_add(delay).ok(),
    }
}
