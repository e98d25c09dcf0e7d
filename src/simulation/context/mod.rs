//! What a handler can do.

pub(super) mod batch;
mod deliver;
pub(super) mod fan_out;
mod multicasts;
pub(super) mod order;
pub(super) mod output;
mod radix;
mod route;
mod send;
pub(super) mod shared;

use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::key::EventKey;
use super::mail::letter::Letter;
use super::model::{Entity, World};
use super::random::Random;
use super::state::body::Body;
use super::state::columns::Columns;
use super::state::item::Action;
use super::state::layout::Layout;
use super::state::multicast::Repetition;
use super::state::queue::LocalQueue;
use crate::engine::core::Ranked;
use crate::engine::error::ErrorKind;
use crate::engine::handler_error::HandlerError;
use crate::engine::id::{EntityId, Group};
use crate::engine::moment::Moment;
use crate::engine::rules::Rules;
use crate::engine::when::When;
use crate::time::Time;
use batch::Batch;
use output::{Child, Output};
use shared::Shared;

/// A handler's view of its simulation: the time, its own id, the world, and scheduling.
///
/// No call returns an error. A bad one has no effect, the handler goes on, and the run returns the
/// [`Error`](crate::Error) at the end of the window. Every call takes amortised constant time.
pub struct Context<'a, M: Entity<W>, W: World = ()> {
    // The event that is running.
    pub(super) id: EntityId,
    pub(super) slot: usize,
    pub(super) moment: Moment,
    pub(super) despawned: bool,
    /// The id that the running multicast goes to next, which may be this one again.
    pub(super) next_member: u64,

    // What may be sent.
    /// An event needs no further check if its time's ordinal is above `guard`, and its receiver's id
    /// is below `addressable`. That is `visible`, or 0 while all events must take the long way.
    pub(super) guard: u64,
    pub(super) addressable: u64,
    pub(super) visible: u64,
    pub(super) rules: Rules<W::Time>,

    // Where it goes.
    /// Whether this is the only worker, and whether it puts events of phase 0 straight into its
    /// queue. It does while that is short: where an event belongs in a long one is slow to work out.
    pub(super) is_alone: bool,
    pub(super) is_direct: bool,
    /// Whether the batch runs out of id order, so that what it sends must be sorted.
    pub(super) is_unordered: bool,
    /// Whether anything may have been mailed for the time that it was sent at.
    pub(super) sent_for_now: bool,
    /// The ids of this worker that have been given out.
    pub(super) own: Range<u64>,

    // What a handler can change about how the worker goes on.
    /// Before this ordinal, an event that is first in phase 0 is the next thing to do.
    pub(super) fence: u64,
    /// The last batch to run.
    pub(super) last: Moment,
    /// The ordinal at which the window ends, or 0 if it is one batch.
    pub(super) window_end: u64,
    /// The events of wide batches, less all that turned out to have no handler. It may wrap.
    pub(super) events: u64,

    /// These two are on loan from the worker. Behind a reference, every event would wait for one more load.
    pub(super) batch: Batch<M::Event>,
    pub(super) columns: Columns,
    pub(super) shared: &'a Shared<M, W>,
    pub(super) layout: &'a Layout,
    pub(super) outbox: &'a mut Letter<M::Event, W::Time>,
    pub(super) queue: &'a mut LocalQueue<M::Event, W::Time>,
    pub(super) output: &'a mut Output<M, W>,
    pub(super) records: &'a mut Vec<Ranked<W::Record>>,
}

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    /// The time of this event.
    #[inline]
    pub fn now(&self) -> W::Time {
        self.moment.time()
    }

    /// The phase of this event.
    #[inline]
    pub fn phase(&self) -> u8 {
        self.moment.phase()
    }

    /// This entity's id.
    #[inline]
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// Whether this entity has no further event to handle in this batch.
    ///
    /// It lets an entity collect its simultaneous events and then act once on them all, whatever their
    /// order, without scheduling another event for a later phase. Ask after every kind of event, with no
    /// early `return`, since the last may be of any kind. A batch is one time, phase and round: to gather
    /// events that are sent with no delay too, act in a later [phase](When::phase).
    ///
    /// ```
    /// use cotick::{Context, Entity, Simulation};
    ///
    /// enum Offer { Bid(u32), Reserve(u32) }
    ///
    /// #[derive(Default)]
    /// struct Auction { bids: Vec<u32>, reserve: u32, sold_for: Vec<u32> }
    ///
    /// impl Entity for Auction {
    ///     type Event = Offer;
    ///
    ///     fn handle(&mut self, offer: Offer, cx: &mut Context<Self>) {
    ///         match offer {
    ///             Offer::Bid(bid) => self.bids.push(bid),
    ///             Offer::Reserve(price) => self.reserve = price,
    ///         }
    ///         if cx.is_last_in_batch() {
    ///             let best = self.bids.drain(..).max();
    ///             self.sold_for.extend(best.filter(|&bid| bid >= self.reserve));
    ///         }
    ///     }
    /// }
    ///
    /// let mut house = Simulation::new();
    /// let auction = house.spawn(Auction::default());
    /// house.send(auction, Offer::Bid(5), 1)?;
    /// house.send(auction, Offer::Bid(9), 1)?;
    /// house.send(auction, Offer::Reserve(4), 1)?;
    /// house.send(auction, Offer::Bid(3), 2)?;
    /// house.run()?;
    /// assert_eq!(house[auction].sold_for, [9]);
    /// # Ok::<(), cotick::Error>(())
    /// ```
    ///
    /// Events that have been cancelled do not count, nor do those that will find the entity despawned.
    /// So a handler that cancels or [despawns](Self::despawn) should ask after that. A periodic event
    /// counts even if its `clone` then panics, and it is never handled.
    #[inline]
    pub fn is_last_in_batch(&self) -> bool {
        if self.despawned {
            true
        } else if self.batch.has_multicasts() {
            self.is_last_among_multicasts()
        } else {
            self.handles_none(
                self.batch
                    .rest()
                    .take_while(|body| body.receiver() == self.id),
            )
        }
    }

    #[inline(never)]
    fn is_last_among_multicasts(&self) -> bool {
        self.batch.was_searched.store(true, Relaxed);
        self.next_member != self.id.index() && self.handles_none(self.batch.rest_for(self.id))
    }

    /// Whether none of `later`, which are multicasts or for this entity, will reach its handler.
    #[inline(always)]
    fn handles_none<'b>(&self, later: impl Iterator<Item = &'b Body<M::Event>>) -> bool
    where
        M::Event: 'b,
    {
        for body in later {
            match body.slot().map(|slot| self.queue.table.get(slot)) {
                Some(Some((_, Action::Despawn))) => break,
                Some(Some((_, Action::Cancel(_))) | None) => {}
                Some(Some((_, Action::Multicast(part))))
                    if !part.has(self.id, || self.columns.has_joined(self.id, self.moment)) => {}
                _ => return false,
            }
        }
        true
    }

    /// This entity's random stream.
    ///
    /// It borrows the whole context, so draw into a local before you schedule, and take the
    /// [`world`](Self::world) first if a draw needs it.
    #[inline]
    pub fn rng(&mut self) -> &mut Random {
        let (seed, id) = (self.shared.seed, self.id);
        self.columns.counters_at(self.slot).random.of(seed, id)
    }

    /// Schedules an event for this entity. One for the current time and phase joins the next round.
    ///
    /// A bare time is absolute; [`after`](crate::after) makes a delay.
    #[inline(always)]
    pub fn schedule(&mut self, event: M::Event, when: impl Into<When<W::Time>>) {
        self.send(self.id, event, when);
    }

    /// As [`schedule`](Self::schedule), but returns a key to cancel or reschedule the event by, as a
    /// timeout needs.
    #[inline(always)]
    pub fn schedule_keyed(&mut self, event: M::Event, when: impl Into<When<W::Time>>) -> EventKey {
        self.send_keyed(self.id, event, when)
    }

    /// Schedules an event for any entity, or for [`EntityId::SERIAL`].
    ///
    /// Unless it is for this entity or a [colocated](crate::Simulation::colocate) one, it must be at least
    /// the lookahead away.
    #[inline(always)]
    pub fn send(&mut self, to: EntityId, event: M::Event, when: impl Into<When<W::Time>>) {
        self.post(to, event, when.into());
    }

    /// As [`send`](Self::send), but returns a key to cancel or reschedule the event by.
    #[inline(always)]
    pub fn send_keyed(
        &mut self,
        to: EntityId,
        event: M::Event,
        when: impl Into<When<W::Time>>,
    ) -> EventKey {
        self.post_keyed(to, Action::Once(event), when.into())
    }

    /// Sends a copy of `event` at `first` and every `period` after it, in the same phase, until it is
    /// cancelled or its entity despawns. The times are multiples of the period, so they never drift.
    ///
    /// Each occurrence is scheduled as the one before it starts, as if by the receiver.
    #[doc(alias = "schedule_periodic")]
    pub fn send_periodic(
        &mut self,
        to: EntityId,
        event: M::Event,
        first: impl Into<When<W::Time>>,
        period: <W::Time as Time>::Delay,
    ) -> EventKey
    where
        M::Event: Clone,
    {
        self.post_keyed(to, Action::repeat(event, period), first.into())
    }

    /// Sends a copy of `event` to each member of `group`, as [`send`](Self::send) would, at a fraction of the cost.
    ///
    /// It takes one queue entry for each worker. If any of the sends would be refused, all are.
    ///
    /// ```
    /// use cotick::{Context, Entity, Group, Simulation, after};
    ///
    /// struct Listener { heard: u32 }
    ///
    /// #[derive(Clone)]
    /// enum Sound { Shout, Echo }
    ///
    /// impl Entity for Listener {
    ///     type Event = Sound;
    ///
    ///     fn handle(&mut self, sound: Sound, cx: &mut Context<Self>) {
    ///         match sound {
    ///             Sound::Shout => cx.multicast(Group::ALL, Sound::Echo, after(3)),
    ///             Sound::Echo => self.heard += 1,
    ///         }
    ///     }
    /// }
    ///
    /// let mut valley = Simulation::new();
    /// let ids: Vec<_> = (0..100).map(|_| valley.spawn(Listener { heard: 0 })).collect();
    /// let shouters = valley.group(ids[..2].iter().copied());
    /// valley.multicast(shouters, Sound::Shout, 0)?;
    /// valley.run()?;
    /// assert!(valley.entities().all(|(_, listener)| listener.heard == 2));
    /// # Ok::<(), cotick::Error>(())
    /// ```
    #[inline]
    #[doc(alias = "broadcast")]
    pub fn multicast(&mut self, group: Group, event: M::Event, when: impl Into<When<W::Time>>)
    where
        M::Event: Clone,
    {
        self.post_multicast_once(group, event, when.into());
    }

    /// As [`multicast`](Self::multicast), but returns a key by which the owner or a serial event can
    /// cancel or reschedule it. It must be at least the lookahead away.
    pub fn multicast_keyed(
        &mut self,
        group: Group,
        event: M::Event,
        when: impl Into<When<W::Time>>,
    ) -> EventKey
    where
        M::Event: Clone,
    {
        let key = self.post_multicast(group, event, when.into(), Repetition::Keyed);
        key.unwrap_or_else(|| self.void_key())
    }

    /// As [`multicast_keyed`](Self::multicast_keyed), at `first` and every `period` after it, until it is cancelled.
    pub fn multicast_periodic(
        &mut self,
        group: Group,
        event: M::Event,
        first: impl Into<When<W::Time>>,
        period: <W::Time as Time>::Delay,
    ) -> EventKey
    where
        M::Event: Clone,
    {
        let key = self.post_multicast(group, event, first.into(), Repetition::Every(period));
        key.unwrap_or_else(|| self.void_key())
    }

    /// Cancels an event. A key whose event has gone does nothing.
    ///
    /// An event for this entity goes at once, even from the current batch, and is returned.
    /// For any other, this returns `None`, and the cancel takes as long to arrive as an event would:
    /// it holds from the next batch, or one lookahead from now. An event that is due sooner than the
    /// lookahead cannot be cancelled this way unless it is a colocated entity's, nor can a multicast. Both are errors.
    #[inline]
    pub fn cancel(&mut self, key: EventKey) -> Option<M::Event> {
        let hint = key.hint(self.shared.instance, self.moment.ordinal());
        if key.entity() == self.id {
            return self.queue.cancel(key.name, hint?)?.into_event();
        }
        let sent = match key.entity() {
            EntityId::MULTICAST => Err(ErrorKind::ForeignKey),
            _ => self.cancel_foreign(key.name, hint?),
        };
        if let Err(fault) = sent {
            self.record_failure(fault, Some(key.entity()), None);
        }
        None
    }

    /// Moves an event for this entity to another time, behind those already there, and returns its
    /// new key. A periodic one starts again from that time. `None` if the event has gone.
    pub fn reschedule(
        &mut self,
        key: EventKey,
        when: impl Into<When<W::Time>>,
    ) -> Option<EventKey> {
        let hint = self.own_hint(key)?;
        let slot = self.queue.table.locate(key.name, hint)?;
        let when = when.into();
        self.move_plainly(key.name, slot, when)
            .or_else(|| self.move_checked(key.name, hint, when))
    }

    /// When an event for this entity is next due, or `None` if it has gone. Only its receiver can know
    /// that while others run, so asking about another entity's event is an error.
    #[doc(alias = "is_pending")]
    pub fn time_of(&mut self, key: EventKey) -> Option<W::Time> {
        let hint = self.own_hint(key)?;
        self.queue.time_of(key.name, hint)
    }

    /// Where to look for the key's event, unless that has run or is another entity's.
    #[inline(always)]
    fn own_hint(&mut self, key: EventKey) -> Option<super::key::Hint> {
        if key.entity() != self.id {
            self.record_failure(ErrorKind::ForeignKey, Some(key.entity()), None);
            return None;
        }
        key.hint(self.shared.instance, self.moment.ordinal())
    }

    /// Creates an entity, with its first event, which must be at least the lookahead away.
    ///
    /// Ids are given in event order when the workers meet, so the child learns its own first, and can
    /// send it to its parent. If the call is refused, the child is dropped.
    pub fn spawn(&mut self, entity: M, event: M::Event, when: impl Into<When<W::Time>>) {
        match self.check(EntityId::SERIAL, when.into()) {
            Ok(due) => {
                let child = self.ranked(Child { entity, due, event });
                self.output.children.push(child);
                if self.is_alone {
                    self.fence = 0;
                } else {
                    self.end_with_window();
                }
            }
            Err(fault) => self.record_failure(fault, None, Some(event)),
        }
    }

    /// Drops this entity when the handler returns. Its other events become
    /// [undelivered](Entity::undelivered).
    #[inline]
    pub fn despawn(&mut self) {
        self.despawned = true;
    }

    /// Despawns any entity, in the place among its events that one sent now for `when` would have.
    pub fn despawn_at(&mut self, id: EntityId, when: impl Into<When<W::Time>>) {
        if id == EntityId::SERIAL {
            return self.record_failure(ErrorKind::UnknownEntity(id), Some(id), None);
        }
        self.post_keyed(id, Action::Despawn, when.into());
    }

    /// Adds to the records that [`Simulation::drain_records`](crate::Simulation::drain_records) gives
    /// in event order.
    #[inline]
    pub fn emit(&mut self, record: W::Record) {
        self.records.push(self.ranked(record));
    }

    /// Fails with the model's own error, or a message. The handler goes on, and the run returns
    /// [`ErrorKind::Handler`] at the end of this window. The run's error has this one as its `source`.
    pub fn fail(&mut self, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) {
        self.record_failure(ErrorKind::Handler(HandlerError::new(error)), None, None);
    }

    /// Ends the run, with [`Outcome::Stopped`](crate::Outcome::Stopped), at the end of this window.
    pub fn stop(&mut self) {
        self.output.stop = self.output.stop.min(self.moment);
        self.end_with_window();
    }
}

impl<'a, M: Entity<W>, W: World> Context<'a, M, W> {
    /// The shared world. The reference does not borrow the context.
    #[inline]
    pub fn world(&self) -> &'a W {
        &self.shared.world
    }
}

impl<M: Entity<W>, W: World> fmt::Debug for Context<'_, M, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = f.debug_struct("Context");
        context
            .field("id", &self.id)
            .field("now", &self.now())
            .field("phase", &self.phase());
        context.finish_non_exhaustive()
    }
}
