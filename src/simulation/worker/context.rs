//! What a handler can do.

use std::fmt;

use super::cursor::Cursor;
use super::{Batch, Counters, Effects, Ids, LetterOf, Request, Shared};
use crate::engine::{HandlerError, Ranked};
use crate::simulation::pending::{Action, Pending};
use crate::{Entity, EntityId, ErrorKind, EventKey, Random, Time, When, World};

/// A handler's view of its simulation: the time, its own id, the world, and scheduling.
///
/// No call returns an error. A bad one has no effect, the handler goes on, and the run returns the
/// [`Error`](crate::Error) at the end of the window. Every call takes amortised constant time.
pub struct Context<'a, M: Entity<W>, W: World = ()> {
    pub(super) id: EntityId,
    pub(super) despawned: bool,
    /// Whether this is the only worker.
    pub(super) alone: bool,
    /// Whether anything has been sent for the time that it was sent at.
    pub(super) sent_for_now: bool,
    pub(super) cursor: Cursor<'a, W::Time>,
    /// On loan from the worker. Behind a reference, every event would wait for one more load.
    pub(super) batch: Batch<M::Event>,
    pub(super) shared: &'a Shared<W>,
    pub(super) outbox: &'a mut LetterOf<M, W>,
    pub(super) pending: &'a mut Pending<M::Event, W::Time>,
    pub(super) ids: &'a Ids,
    pub(super) counters: &'a mut Vec<Counters>,
    pub(super) effects: &'a mut Effects<M, W>,
    pub(super) records: &'a mut Vec<Ranked<W::Record>>,
}

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    /// The time of this event.
    #[inline]
    pub fn now(&self) -> W::Time {
        self.cursor.moment.time()
    }

    /// The phase of this event.
    #[inline]
    pub fn phase(&self) -> u8 {
        self.cursor.moment.phase()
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
            return true;
        }
        for body in self
            .batch
            .rest()
            .take_while(|body| body.receiver() == self.id)
        {
            match body.ticket().map(|ticket| self.pending.table.get(ticket)) {
                Some(Some((_, Action::Despawn))) => break,
                Some(Some((_, Action::Cancel(_))) | None) => {}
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
        self.counters().random.of(seed, id)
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
    /// Unless it is for this entity, it must be at least the lookahead away.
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
        self.post_special(to, Action::Once(event), when.into())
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
        self.post_special(to, Action::repeat(event, period), first.into())
    }

    /// Cancels an event. A key whose event has gone does nothing.
    ///
    /// An event for this entity goes at once, even from the current batch, and is returned.
    /// For any other, this returns `None`, and the cancel takes as long to arrive as an event would:
    /// it holds from the next batch, or one lookahead from now. An event that is due sooner than the
    /// lookahead cannot be cancelled this way, which is an error.
    #[inline]
    pub fn cancel(&mut self, key: EventKey) -> Option<M::Event> {
        let hint = key.hint_for(self.shared.instance);
        if key.entity() == self.id {
            return self.pending.cancel(key.name, hint)?.into_event();
        }
        if let Err(fault) = self.cancel_foreign(key.name, hint) {
            self.record_failure(fault, None);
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
        let hint = key.hint_for(self.shared.instance);
        let checked = if key.entity() == self.id {
            let due = self.check(self.id, when.into());
            let action = self.pending.table.find(key.name, hint)?;
            due.and_then(|due| action.check(due))
        } else {
            Err(ErrorKind::ForeignKey)
        };
        let due = checked
            .map_err(|fault| self.record_failure(fault, None))
            .ok()?;
        let action = self.pending.cancel(key.name, hint)?;
        Some(self.issue(due, self.id, action))
    }

    /// Creates an entity, with its first event, which must be at least the lookahead away.
    ///
    /// Ids are given in event order when the workers meet, so the child learns its own first, and can
    /// send it to its parent. If the call is refused, the child is dropped.
    pub fn spawn(&mut self, entity: M, event: M::Event, when: impl Into<When<W::Time>>) {
        match self.check(EntityId::SERIAL, when.into()) {
            Ok(due) => self.request(Request::Spawn(due, entity, event)),
            Err(fault) => self.record_failure(fault, Some(event)),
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
            return self.record_failure(ErrorKind::UnknownEntity(id), None);
        }
        self.post_special(id, Action::Despawn, when.into());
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
        self.record_failure(ErrorKind::Handler(HandlerError::new(error)), None);
    }

    /// Ends the run, with [`Outcome::Stopped`](crate::Outcome::Stopped), at the end of this window.
    pub fn stop(&mut self) {
        self.effects.stop = true;
        self.cursor.finish();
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
