//! A worker: a range of entities with their events, which any thread may claim for a window.

mod context;
mod order;
mod roster;

use crossbeam_utils::CachePadded;

pub use context::Context;
use order::Sorter;
pub(crate) use roster::{Counters, Roster};

use super::pending::{Body, Due, Item, Letter, Pending};
use super::placement::Layout;
use crate::engine::{Moment, Ranked, Window, catch};
use crate::queue::calendar::Entry;
use crate::{Entity, EntityId, Failure, Time, World};

pub(crate) type LetterOf<M, W> = Letter<<M as Entity<W>>::Event, <W as World>::Time>;

/// Aligned so that no two workers share a cache line.
#[repr(align(128))]
pub(crate) struct Worker<M: Entity<W>, W: World> {
    pub(crate) roster: Roster<M>,
    pub(crate) pending: Pending<M::Event, W::Time>,
    pub(crate) effects: Effects<M, W>,
    /// In event order. They wait here until the owner asks for them.
    pub(crate) records: Vec<Ranked<W::Record>>,
    batch: Vec<Entry<Body<M::Event>>>,
    sorter: Sorter,
}

/// What handlers ask of the whole simulation. It is done when the workers meet.
pub(crate) struct Effects<M: Entity<W>, W: World> {
    pub(crate) requests: Vec<Ranked<Request<M, W>>>,
    pub(crate) stop: bool,
    pub(crate) undelivered: u64,
}

pub(crate) enum Request<M: Entity<W>, W: World> {
    Spawn(Moment, M, M::Event),
    Serial(Moment, Item<M::Event, W::Time>),
    Fail(Failure<M::Event, W::Time>),
}

/// What all workers read during a window. None of it changes in one, and little between them.
pub(crate) struct Shared<W: World> {
    pub(crate) world: W,
    pub(crate) layout: Layout,
    /// The number of ids given out.
    pub(crate) spawned: u64,
    pub(crate) seed: u64,
    /// A seed for shuffling each entity's simultaneous events, to test whether a model depends on them.
    pub(crate) shuffle: Option<u64>,
}

/// A window with the rules for scheduling in it.
#[derive(Clone, Copy)]
pub(crate) struct Shift<T: Time> {
    pub(crate) window: Window,
    pub(crate) lookahead: Option<T::Delay>,
    pub(crate) round_limit: u32,
}

/// A worker's account of a window. With the flag that announces it, it fills one cache line.
#[derive(Clone, Copy)]
pub(crate) struct Report {
    /// The least moment of what it holds or has sent.
    pub(crate) next: Moment,
    /// The moment after its last batch, if it ran any.
    pub(crate) open: Moment,
    pub(crate) events: u64,
    pub(crate) batches: u32,
    /// Nanoseconds, if the window is timed.
    pub(crate) busy: f32,
    pub(crate) has_effects: bool,
}

impl Report {
    pub(crate) const IDLE: Self = Self {
        next: Moment::NEVER,
        open: Moment::new(0, 0),
        events: 0,
        batches: 0,
        busy: 0.0,
        has_effects: false,
    };

    #[inline]
    pub(crate) fn merge(&mut self, other: Self) {
        self.next = self.next.min(other.next);
        self.open = self.open.max(other.open);
        self.events += other.events;
        self.batches = self.batches.max(other.batches);
        self.has_effects |= other.has_effects;
    }
}

impl<M: Entity<W>, W: World> Default for Worker<M, W> {
    fn default() -> Self {
        Self {
            roster: Roster::default(),
            pending: Pending::default(),
            effects: Effects {
                requests: Vec::new(),
                stop: false,
                undelivered: 0,
            },
            records: Vec::new(),
            batch: Vec::new(),
            sorter: Sorter::default(),
        }
    }
}

impl<M: Entity<W>, W: World> Worker<M, W> {
    /// Runs this worker's part of a window. A worker that is alone has no `outgoing` letters.
    #[inline(never)]
    pub(crate) fn run(
        &mut self,
        seat: usize,
        shift: &Shift<W::Time>,
        shared: &Shared<W>,
        outgoing: &mut [CachePadded<LetterOf<M, W>>],
    ) -> Report {
        #[cfg(feature = "tracing")]
        let _span = tracing::trace_span!("window", worker = seat, time = ?shift.window.first.time::<W::Time>()).entered();

        let Self {
            roster,
            pending,
            effects,
            records,
            batch,
            sorter,
        } = self;
        let Roster {
            slots,
            counters,
            ids,
            vacant,
        } = roster;
        let range = shared.layout.range(seat, shared.spawned);
        let mut cx = Context::new(
            seat, shift, shared, pending, outgoing, counters, effects, records,
        );
        let mut report = Report::IDLE;
        let mut open = shift.window.first;
        loop {
            report.next = cx.pending.next();
            let moment = report.next.max(open);
            if moment > shift.window.last {
                break;
            }
            cx.begin_batch(moment);
            cx.pending.take(moment, batch);
            if !cx.pending.table.is_empty() {
                cx.apply_cancels(batch);
            }
            if let Some(seed) = shared.shuffle {
                order::shuffle(batch, seed, moment, |entry| {
                    cx.pending.entity(&entry.value).index()
                });
            }

            let offset = |entry: &Entry<_>| cx.pending.entity(&entry.value).index() - range.start;
            for &index in sorter.order(batch, range.end - range.start, offset) {
                let body = std::mem::replace(&mut batch[index as usize].value, Body::ELSEWHERE);
                cx.id = cx.pending.entity(&body);
                cx.slot = ids.slot(cx.id);
                let slot = slots.get_mut(cx.slot).filter(|slot| slot.is_some());
                let event = match body {
                    Body::Plain(_, event) => Some(event),
                    Body::Special(special) => cx.open(special, slot.is_some()),
                };
                let Some(slot) = slot else {
                    cx.undelivered(event);
                    continue;
                };
                if let (Some(event), Some(entity)) = (event, slot.as_mut()) {
                    report.events += 1;
                    if let Err(fault) = catch(|| entity.handle(event, &mut cx)) {
                        cx.fail(fault, None);
                    }
                }
                if cx.despawned {
                    *vacant += 1;
                    cx.bury(slot.take());
                }
            }
            batch.clear();
            open = moment.next_round();
            report.open = open;
            report.batches = report.batches.saturating_add(1);
        }

        // Nothing in a letter comes before the horizon, so a dense model never looks through them.
        if report.next > Moment::new(shift.window.horizon, 0).max(open.without_round()) {
            let sent = outgoing.iter().map(|letter| letter.earliest(pending));
            report.next = sent.fold(report.next, Moment::min);
        }
        report.has_effects =
            !effects.requests.is_empty() || effects.stop || effects.undelivered > 0;
        roster.tidy();
        report
    }
}

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    fn apply_cancels(&mut self, batch: &[Entry<Body<M::Event>>]) {
        let mut faults = Vec::new();
        self.pending.apply_cancels(batch, |key, action| {
            faults.extend(
                catch(|| drop(action))
                    .err()
                    .map(|fault| (key.entity(), fault)),
            );
        });
        for (id, fault) in faults {
            self.id = id;
            self.fail(fault, None);
        }
    }

    /// The event, if any, that a special holds for the current entity, which may not be `alive`.
    #[inline(never)]
    fn open(&mut self, special: u32, alive: bool) -> Option<M::Event> {
        match self.pending.open(special, self.moment) {
            Due::Event(event) => Some(event),
            Due::Occurrence(special, next) => {
                // The next one is scheduled first, so that the handler can cancel it.
                let next = next
                    .map_err(|fault| self.fail(fault, None))
                    .ok()
                    .filter(|_| alive);
                if let Some(due) = next {
                    self.route(due, self.id, Body::Special(special));
                }
                let event = catch(|| self.pending.occurrence(special, next.is_some()));
                event.map_err(|fault| self.fail(fault, None)).ok()?
            }
            Due::Despawn => {
                self.despawned = alive;
                None
            }
            Due::Nothing => None,
        }
    }

    #[inline(never)]
    fn undelivered(&mut self, event: Option<M::Event>) {
        let Some(event) = event else { return };
        self.effects.undelivered += 1;
        match catch(|| M::undelivered(event, self.id, self.now())) {
            Ok(Some(record)) => self.emit(record),
            Ok(None) => {}
            Err(fault) => self.fail(fault, None),
        }
    }

    #[inline(never)]
    fn bury(&mut self, entity: Option<M>) {
        self.despawned = false;
        if let Err(fault) = catch(|| drop(entity)) {
            self.fail(fault, None);
        }
    }
}

/// An entity's place within a batch.
pub(crate) fn rank(id: EntityId) -> u64 {
    id.index() + 1
}
