//! The oracle for `Simulation`: its state.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, VecDeque};
use std::ops::RangeInclusive;

use super::Seen;
use super::timeline::{Place, Slot, Timeline};
use crate::EntityId;
use crate::oracle::api::{Address, Cause, Letter, Note};
use crate::oracle::clock::Clock;
use crate::oracle::entity::{Event, Globe, Node, Token};
use crate::oracle::model::Model;

#[derive(Clone, Copy, Hash)]
pub struct Key<T> {
    /// 0 for a refused call.
    pub(super) number: u64,
    pub(super) to: Address,
    pub(super) time: T,
    pub(super) periodic: bool,
}

/// Something that is pending.
#[derive(Clone)]
pub struct Item<T: Clock> {
    pub(super) from: Option<EntityId>,
    pub(super) to: Receivers,
    pub(super) key: Option<u64>,
    pub(super) what: What<T>,
}

#[derive(Clone)]
pub(super) enum Receivers {
    One(EntityId),
    /// The members of a multicast that has a key. Any other to a list of members is simply its sends.
    Members(Vec<EntityId>),
    All,
}

#[derive(Clone)]
pub(super) enum What<T: Clock> {
    Event(Event<T, Key<T>>, Option<Series<T>>),
    /// The first event of a handler's child.
    First(Event<T, Key<T>>),
    /// One entity's copy of a multicast to all, in the current batch.
    IfAlive(Event<T, Key<T>>),
    Despawn,
    Cancel(Key<T>),
}

impl<T: Clock> What<T> {
    pub(super) fn event(&self) -> Option<&Event<T, Key<T>>> {
        match self {
            Self::Event(event, _) | Self::First(event) | Self::IfAlive(event) => Some(event),
            Self::Despawn | Self::Cancel(_) => None,
        }
    }
}

/// An occurrence of a periodic event.
#[derive(Clone, Copy)]
pub(super) struct Series<T: Clock> {
    pub(super) first: T,
    pub(super) period: T::Delay,
    pub(super) count: u64,
}

impl<T: Clock> Series<T> {
    /// The occurrence after this one, which is at `time`.
    pub(super) fn next(self, time: T) -> Result<(T, Self), Cause<T>> {
        let count = self.count + 1;
        match self.first.try_add_periods(self.period, count) {
            Ok(next) if next > time => Ok((next, Self { count, ..self })),
            Ok(_) => Err(Cause::Period),
            Err(error) => Err(Cause::Time(error)),
        }
    }
}

/// Where an item of the current batch is.
#[derive(Clone)]
pub(super) enum Source<T: Clock> {
    /// Still in the timeline, where it can be cancelled.
    Pending(Place<T>),
    Taken(Item<T>),
}

#[derive(Clone)]
pub struct PlainSimulation<T: Clock> {
    pub line: Timeline<Item<T>, Letter<T, Key<T>>, T>,
    pub(super) world: Globe<T, Key<T>>,
    /// By id. `None` while reserved, once despawned, and while it handles an event.
    pub(super) nodes: Vec<Option<Node<T, Key<T>>>>,
    /// Handlers may use the ids below this.
    pub(super) usable: u64,
    pub(super) reserved: BTreeSet<EntityId>,
    /// Handlers' children that have yet to join the group of all, and when their first events are due.
    pub(super) newborn: BTreeMap<EntityId, Slot<T>>,
    pub(super) colocated: Vec<RangeInclusive<EntityId>>,
    /// `None` once freed.
    pub(super) groups: Vec<Option<Vec<EntityId>>>,
    pub(super) draws: BTreeMap<EntityId, u64>,
    pub(super) keys: BTreeMap<u64, Place<T>>,
    /// What is left of the current batch.
    pub(super) rest: VecDeque<(EntityId, Source<T>)>,
    pub(super) records: Vec<Note<T>>,
    pub(super) traced: BTreeSet<EntityId>,
    pub(super) traces: Vec<Note<T>>,
    pub(super) snapshot: Option<Box<Self>>,
    /// The entity whose handler is running, or `SERIAL` for the owner.
    pub(super) caller: EntityId,
    pub(super) leaving: bool,

    // Only for coverage.
    pub(super) cancelled: BinaryHeap<Reverse<T>>,
    pub(super) dead: usize,
}

impl<T: Clock> PlainSimulation<T> {
    pub fn new(model: Model) -> Self {
        Self {
            line: Timeline::new(model),
            world: Globe::new(model, Token::default()),
            nodes: Vec::new(),
            usable: 0,
            reserved: BTreeSet::new(),
            newborn: BTreeMap::new(),
            colocated: Vec::new(),
            groups: Vec::new(),
            draws: BTreeMap::new(),
            keys: BTreeMap::new(),
            rest: VecDeque::new(),
            records: Vec::new(),
            traced: model.traced().collect(),
            traces: Vec::new(),
            snapshot: None,
            caller: EntityId::SERIAL,
            leaving: false,
            cancelled: BinaryHeap::new(),
            dead: 0,
        }
    }

    pub(super) fn is_owner(&self) -> bool {
        self.caller == EntityId::SERIAL
    }

    /// Whether handlers and outside events can use `id`.
    pub(super) fn is_usable(&self, id: EntityId) -> bool {
        id == EntityId::SERIAL || id.index() < self.usable
    }

    /// Gives out the next id.
    pub(super) fn add(&mut self, node: Option<Node<T, Key<T>>>) -> EntityId {
        let id = EntityId::new(self.nodes.len() as u64);
        self.nodes.push(node);
        if self.is_owner() {
            self.usable = id.index() + 1;
        }
        id
    }

    pub(super) fn living(&self) -> impl Iterator<Item = (EntityId, &Node<T, Key<T>>)> {
        let nodes = (0..).map(EntityId::new).zip(&self.nodes);
        nodes.filter_map(|(id, node)| Some((id, node.as_ref()?)))
    }

    /// Who will get an event in the next batch at `slot`, if nothing changes.
    pub(super) fn receivers(&self, to: &Receivers, slot: Slot<T>) -> Vec<EntityId> {
        match to {
            Receivers::One(id) => vec![*id],
            Receivers::Members(members) => members.clone(),
            Receivers::All => (self.living().map(|(id, _)| id))
                .filter(|id| self.newborn.get(id).is_none_or(|&first| first < slot))
                .collect(),
        }
    }

    /// The item of the current batch that `source` leads to, unless it has been cancelled.
    pub(super) fn item<'a>(&'a self, source: &'a Source<T>) -> Option<&'a Item<T>> {
        match source {
            Source::Pending(place) => self.line.items.get(place),
            Source::Taken(item) => Some(item),
        }
    }

    /// Schedules something as the caller.
    pub(super) fn push(&mut self, slot: Slot<T>, to: Receivers, key: Option<u64>, what: What<T>) {
        let from = Some(self.caller);
        self.push_item(
            slot,
            Item {
                from,
                to,
                key,
                what,
            },
        );
    }

    pub(super) fn push_item(&mut self, slot: Slot<T>, item: Item<T>) {
        let (key, place) = (item.key, self.line.push(slot, item));
        self.keys.extend(key.map(|key| (key, place)));
    }

    pub(super) fn remove(&mut self, key: Key<T>, seen: Seen) -> Option<Item<T>> {
        let place = self.keys.remove(&key.number);
        self.mark(place.map_or(Seen::StaleKey, |_| seen), true);
        self.cancelled.push(Reverse(place?.0.0));
        self.line.items.remove(&place?)
    }

    pub(super) fn report(&mut self, kind: Cause<T>, event: Option<u64>) {
        self.line.fail(kind, Some(self.caller), event);
    }

    pub(super) fn mark(&mut self, seen: Seen, happened: bool) {
        self.line.seen.mark(seen, happened);
    }
}
