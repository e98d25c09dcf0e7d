//! The oracle for `Simulation`: its state, and how it runs a batch.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use crate::{EntityId, ErrorKind};

use super::timeline::{Place, Plain, Slot, Timeline};
use super::{Seen, catch};
use crate::oracle::api::{Clock, Letter, Note};
use crate::oracle::entity::{self, Event, Globe, NOBODY, Node};
use crate::oracle::model::Model;
use crate::oracle::owner;

#[derive(Clone, Copy, Hash)]
pub struct Key<T> {
    /// 0 for a refused call.
    pub(super) number: u64,
    pub(super) to: EntityId,
    pub(super) time: T,
    pub(super) periodic: bool,
}

#[derive(Clone)]
pub struct Item<T: Clock> {
    pub(super) to: EntityId,
    pub(super) key: Option<u64>,
    pub(super) what: What<T>,
}

#[derive(Clone)]
pub(super) enum What<T: Clock> {
    Once(Event<T, Key<T>>),
    Periodic {
        event: Event<T, Key<T>>,
        first: T,
        period: T::Delay,
        count: u64,
    },
    Despawn,
    Cancel(Key<T>),
}

pub(super) enum Source<T> {
    Outside(Event<T, Key<T>>),
    Pending(Place<T>),
}

type Birth<T> = (Node<T, Key<T>>, Event<T, Key<T>>, Slot<T>);

pub struct PlainSimulation<T: Clock> {
    pub line: Timeline<Item<T>, Letter<T, Key<T>>, T>,
    pub(super) lookahead: Option<T::Delay>,
    pub(super) world: Globe<T, Key<T>>,
    /// By id. `None` once despawned, and while it handles an event.
    pub(super) nodes: Vec<Option<Node<T, Key<T>>>>,
    pub(super) draws: BTreeMap<EntityId, u64>,
    pub(super) keys: BTreeMap<u64, Place<T>>,
    /// What is left of the current batch.
    pub(super) rest: VecDeque<(EntityId, Source<T>)>,
    /// The children that get their ids at the end of the window.
    pub(super) births: Vec<Birth<T>>,
    pub(super) records: Vec<Note<T>>,
    /// The entity whose handler is running, or `SERIAL` for the owner.
    pub(super) caller: EntityId,
    pub(super) leaving: bool,

    // Only for coverage.
    cancelled: BinaryHeap<Reverse<T>>,
    dead: usize,
}

impl<T: Clock> PlainSimulation<T> {
    pub fn new(model: Model) -> Self {
        Self {
            line: Timeline::new(model.round_limit()),
            lookahead: model.lookahead::<T>(),
            world: Globe::new(model),
            nodes: Vec::new(),
            draws: BTreeMap::new(),
            keys: BTreeMap::new(),
            rest: VecDeque::new(),
            births: Vec::new(),
            records: Vec::new(),
            caller: EntityId::SERIAL,
            leaving: false,
            cancelled: BinaryHeap::new(),
            dead: 0,
        }
    }

    pub(super) fn knows(&self, id: EntityId) -> bool {
        id == EntityId::SERIAL || id.index() < self.nodes.len() as u64
    }

    pub(super) fn push(&mut self, slot: Slot<T>, to: EntityId, key: Option<u64>, what: What<T>) {
        let place = self.line.push(slot, Item { to, key, what });
        self.keys.extend(key.map(|key| (key, place)));
    }

    pub(super) fn remove(&mut self, key: Key<T>, seen: Seen) -> Option<What<T>> {
        let place = self.keys.remove(&key.number);
        self.line
            .seen
            .mark(place.map_or(Seen::StaleKey, |_| seen), true);
        self.cancelled.push(Reverse(place?.0.0));
        self.line.items.remove(&place?).map(|item| item.what)
    }

    pub(super) fn fail(&mut self, kind: ErrorKind<T>, event: Option<u64>) {
        self.line.fail(kind, Some(self.caller), event);
    }

    fn deliver(&mut self, Item { to, key, what }: Item<T>) {
        if let Some(key) = key {
            self.keys.remove(&key);
        }
        self.caller = to;
        let index = to.index() as usize;
        let mut node = self.nodes.get_mut(index).and_then(Option::take);
        let alive = node.is_some() || to == EntityId::SERIAL;
        let event = match what {
            What::Once(event) => event,
            What::Periodic {
                event,
                first,
                period,
                count,
            } if alive => {
                let seen = if node.is_some() {
                    Seen::Occurrence
                } else {
                    Seen::SerialOccurrence
                };
                self.line.seen.mark(seen, count > 2);
                let time = first.try_add_periods(period, count + 1);
                let slot = (time.expect("periods are short"), self.line.phase);
                let next = What::Periodic {
                    event: event.clone(),
                    first,
                    period,
                    count: count + 1,
                };
                self.push(slot, to, key, next);
                event
            }
            What::Periodic { event, .. } => {
                self.line.seen.mark(Seen::PeriodicUndelivered, true);
                event
            }
            What::Despawn => return self.line.seen.mark(Seen::DespawnAt, alive),
            What::Cancel(_) => unreachable!("cancels act before their batch"),
        };
        if !alive {
            self.line.counts.undelivered += 1;
            self.line.seen.mark(Seen::Undelivered, true);
            return self
                .records
                .extend(entity::undelivered(&event, to, self.line.now));
        }

        self.line.counts.events += 1;
        let result = catch(|| match &mut node {
            Some(node) => {
                node.handle(event, self);
                false
            }
            None => owner::serial(self, event),
        });
        match result {
            Ok(false) => {}
            Ok(true) => self.fail(ErrorKind::UnknownEntity(NOBODY), None),
            Err(kind) => self.fail(kind, None),
        }
        if std::mem::take(&mut self.leaving) {
            self.dead += 1;
            self.line.seen.mark(Seen::Despawn, true);
        } else if node.is_some() {
            self.nodes[index] = node;
        }
    }

    fn mark_garbage(&mut self) {
        while self
            .cancelled
            .peek()
            .is_some_and(|time| time.0 <= self.line.now)
        {
            self.cancelled.pop();
        }
        let (live, alive) = (self.line.items.len(), self.nodes.len() - self.dead);
        let seen = &mut self.line.seen;
        seen.mark(Seen::MostlyCancelled, self.cancelled.len() > live.max(1000));
        seen.mark(Seen::MostlyDead, self.dead > alive.max(1000));
    }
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

    fn lookahead(&self) -> Option<T::Delay> {
        self.lookahead
    }

    fn batch(&mut self, slot: Slot<T>, _: Option<&mut Vec<Note<T>>>) -> bool {
        // Items stay in the timeline until their turn, where they can still be cancelled.
        let mut batch = Vec::new();
        for (to, event) in self.line.arrivals(slot) {
            if self.knows(to) {
                batch.push((to, Source::Outside(event)));
            } else {
                let mut fault =
                    self.line
                        .fault(ErrorKind::UnknownEntity(to), None, Some(event.tag));
                fault.time = slot.0;
                self.line.report(fault);
            }
        }
        let places = self.line.places(slot);
        batch.extend(
            places
                .iter()
                .map(|place| (self.line.items[place].to, Source::Pending(*place))),
        );
        if batch.is_empty() {
            // Refused outside events make no batch, and leave the clock alone.
            return false;
        }
        self.line.begin(slot, batch.len());
        batch.sort_by_key(|&(to, _)| to);
        let has_serial = batch[batch.len() - 1].0 == EntityId::SERIAL;
        let seen = &mut self.line.seen;
        seen.mark(
            Seen::Tie,
            batch.windows(2).any(|pair| pair[0].0 == pair[1].0),
        );
        seen.mark(
            Seen::SerialAfterBatch,
            has_serial && batch[0].0 != EntityId::SERIAL,
        );

        for place in places {
            if let Some(&Item {
                what: What::Cancel(key),
                ..
            }) = self.line.items.get(&place)
            {
                self.line.items.remove(&place);
                self.line.seen.mark(Seen::CancelAlone, batch.len() == 1);
                self.remove(key, Seen::ForeignCancel);
            }
        }
        self.rest = batch.into();
        while let Some((to, source)) = self.rest.pop_front() {
            if to == EntityId::SERIAL {
                self.end_window();
            }
            let item = match source {
                Source::Pending(place) => self.line.items.remove(&place),
                Source::Outside(event) => Some(Item {
                    to,
                    key: None,
                    what: What::Once(event),
                }),
            };
            if let Some(item) = item {
                self.deliver(item);
            }
        }
        self.caller = EntityId::SERIAL;
        self.mark_garbage();
        has_serial
    }

    fn end_window(&mut self) {
        for (node, event, slot) in std::mem::take(&mut self.births) {
            let id = EntityId::new(self.nodes.len() as u64);
            self.nodes.push(Some(node));
            self.push(slot, id, None, What::Once(event));
            self.line.seen.mark(Seen::Spawn, true);
        }
    }
}
