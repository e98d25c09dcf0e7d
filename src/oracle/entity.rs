//! What a random model's entities do.
//!
//! An entity hashes all that it sees into the dice that choose its next calls, so any difference in
//! order, however small, spreads until it shows. Each event hands less fuel on than it had, so
//! every chain ends.

use std::fmt;
use std::hash::Hash;
use std::ops::RangeInclusive;
use std::panic::resume_unwind;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::api::{Address, Date, Handler, Mode, Note};
use super::clock::Clock;
use super::dice::Dice;
use super::model::{Feature, Model};
use crate::EntityId;

/// An id that no model reaches.
pub const NOBODY: EntityId = EntityId::new(1 << 40);

/// Every entity and event has a copy, so that their count shows a leak or a double drop. Those that
/// come from a checkpoint have one of their own.
pub type Token = Arc<()>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Event<T, K> {
    pub tag: u64,
    pub fuel: u64,
    pub from: EntityId,
    /// A key for the receiver to keep.
    pub gift: Option<Box<Held<T, K>>>,
    #[serde(skip)]
    _token: Token,
}

impl<T, K> fmt::Debug for Event<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tag.fmt(f)
    }
}

/// A key, with what the model knows of its event.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Held<T, K> {
    pub key: K,
    pub to: Address,
    /// `None` for a periodic event, or one with a bad delay.
    pub due: Option<T>,
}

/// What the model knows of a group.
#[derive(Clone, Serialize, Deserialize)]
pub struct Members {
    pub count: u64,
    /// From the least to the greatest.
    pub span: RangeInclusive<EntityId>,
}

/// The world.
#[derive(Clone, Serialize, Deserialize)]
pub struct Globe<T, K> {
    pub model: Model,
    /// Handlers read it, and the owner changes it.
    pub weather: u64,
    /// The owner has seen this many ids given out.
    pub known: u64,
    pub reserved: Vec<EntityId>,
    pub colocated: Vec<RangeInclusive<EntityId>>,
    pub groups: Vec<Members>,
    /// The owner's own state.
    pub owner: Node<T, K>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Node<T, K> {
    pub dice: Dice,
    /// A digest of every key that it was given. The oracle's differ, so only the engine's are compared.
    pub keys_seen: u64,
    pub keys: Vec<Held<T, K>>,
    timeout: Option<K>,
    #[serde(skip)]
    token: Token,
}

impl<T, K> Globe<T, K> {
    pub fn new(model: Model, token: Token) -> Self {
        Self {
            model,
            weather: 0,
            known: 0,
            reserved: Vec::new(),
            colocated: Vec::new(),
            groups: Vec::new(),
            owner: Node::new(model.seed, token),
        }
    }

    /// The entities that `id` may affect with no delay.
    pub fn neighbours(&self, id: EntityId) -> RangeInclusive<EntityId> {
        let range = self.colocated.iter().find(|range| range.contains(&id));
        range.cloned().unwrap_or(id..=id)
    }
}

impl<T, K> Node<T, K> {
    fn new(seed: u64, token: Token) -> Self {
        Self {
            dice: Dice(seed),
            keys_seen: 0,
            keys: Vec::new(),
            timeout: None,
            token,
        }
    }

    pub fn child(&mut self) -> Self {
        Self::new(self.dice.roll(), self.token.clone())
    }

    pub fn event(&mut self, from: EntityId, fuel: u64) -> Event<T, K> {
        Event {
            tag: self.dice.roll() >> 32,
            fuel,
            from,
            gift: None,
            _token: self.token.clone(),
        }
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

impl<T: Clock, K: Copy + Hash> Node<T, K> {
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
        if fuel > 2 && self.dice.one_in(2) {
            self.multicast(cx);
        }

        if model.has(Feature::Despawn) && self.dice.one_in(24) {
            let victim = self.target(cx);
            let date = self.date(Address::One(victim), cx);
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
            let (child, date) = (self.child(), self.date(Address::One(NOBODY), cx));
            cx.spawn(child, self.event(id, share), date);
        }
        if self.dice.one_in(4) {
            let share = self.dice.below(fuel / 2 + 1);
            fuel -= share;
            // This is how a parent comes to hear of its child.
            let to = Some(event.from).filter(|&from| from != EntityId::SERIAL);
            self.send(Address::One(to.unwrap_or(id)), share, Mode::Plain, cx);
        }
        self.send_anywhere(fuel, Mode::Plain, cx);
        if model.has(Feature::BadCalls) && self.dice.one_in(128) {
            cx.fail(event.tag.to_string());
        }
        if self.misbehave(64, cx) {
            panic_quietly(event.tag);
        }
    }

    fn renew_timeout(&mut self, cx: &mut impl Handler<T, Key = K>) {
        let (model, id) = (cx.world().model, cx.id());
        for _ in 0..1 + self.dice.below(3) {
            let old = self.timeout.take().and_then(|key| cx.cancel(key));
            old.map(|event| event.tag).hash(&mut self.dice);
            let date = Date::After(model.ticks::<T>(20 + self.dice.below(40)), None);
            let reply = cx.send(Address::One(id), self.event(id, 0), date, Mode::Keyed);
            self.timeout = reply.ok().flatten();
        }
    }
}
