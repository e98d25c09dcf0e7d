//! The way from a handler to a queue, a letter or the caller.

use super::Context;
use super::output::{Request, rank};
use crate::engine::core::Ranked;
use crate::engine::error::{Error, Failure, Fault};
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;
use crate::simulation::state::item::Item;

/// A worker that is alone enqueues its letter at this length, while it is still in the cache.
const FULL_LETTER: usize = 128;

/// The way to a queue.
impl<M: Entity<W>, W: World> Context<'_, M, W> {
    #[inline(always)]
    pub(super) fn dispatch(&mut self, due: Moment, item: Item<M::Event, W::Time>) {
        if item.receiver() == EntityId::SERIAL {
            return self.request(Request::Serial(due, item));
        }
        let body = self.queue.store(due, item);
        self.route(due, body);
    }

    /// Sends a body on its way, whenever it is due.
    #[inline(always)]
    pub(crate) fn route(&mut self, due: Moment, body: Body<M::Event>) {
        if self.is_unordered {
            return self.output.unordered.push((self.id, due, body));
        }
        if due.ordinal() == self.moment.ordinal() {
            self.sent_for_now = true;
            // The short path counts no rounds, and must not run one that needs counting.
            if !self.is_alone && self.rules.is_deep(self.moment.next_round()) {
                self.fence = 0;
            }
        }
        // An event that is due this soon is for this worker, and no letter holds an earlier one for
        // its time. So it can go straight into the queue.
        let soon = if self.is_alone {
            self.fence
        } else {
            self.window_end
        };
        if due.ordinal() < soon && !self.is_direct {
            if due.phase() != 0 {
                self.fence = self.fence.min(due.ordinal());
            }
            self.queue.push(due, body);
        } else {
            self.route_plainly(due, body);
        }
    }

    /// As `route`, for a body that is plainly valid.
    #[inline(always)]
    pub(super) fn route_plainly(&mut self, due: Moment, body: Body<M::Event>) {
        if self.is_direct && due.phase() == 0 {
            let calendar = self.queue.calendar(0);
            calendar.push_short(due.ordinal(), body);
            if !calendar.has_short_front() {
                self.is_direct = false;
            }
        } else {
            self.mail(due, body);
        }
    }

    /// Even a worker's events for itself go by letter, to be merged in order with the others'. That
    /// leaves the handler nothing to wait for, and enqueuing is faster in bulk.
    #[inline(always)]
    fn mail(&mut self, due: Moment, body: Body<M::Event>) {
        self.fence = self.fence.min(due.ordinal());
        if self.outbox.is_full() {
            self.make_room();
        }
        self.outbox.push(due, body);
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self) {
        if self.is_alone && self.outbox.len() >= FULL_LETTER {
            self.outbox.empty_into(self.queue);
            self.is_direct = false;
        }
    }

    /// Ends a batch that did not run in id order, and sends on what it has sent as if it had.
    #[inline(never)]
    pub(crate) fn route_unordered(&mut self) {
        self.is_unordered = false;
        let mut sent = std::mem::take(&mut self.output.unordered);
        if !sent.is_sorted_by_key(|&(sender, ..)| sender) {
            sent.sort_by_key(|&(sender, ..)| sender);
        }
        sent.drain_all()
            .for_each(|(_, due, body)| self.route(due, body));
        self.output.unordered = sent;
    }
}

/// All else that a handler leaves behind.
impl<M: Entity<W>, W: World> Context<'_, M, W> {
    #[inline]
    pub(super) fn ranked<V>(&self, value: V) -> Ranked<V> {
        Ranked {
            moment: self.moment,
            rank: rank(self.id),
            value,
        }
    }

    pub(super) fn request(&mut self, request: Request<M, W>) {
        let request = self.ranked(request);
        self.output.requests.push(request);
        self.end_with_window();
    }

    /// Has the worker go back to the caller when this window ends, if not before.
    #[inline]
    pub(super) fn end_with_window(&mut self) {
        let last = match self.window_end {
            0 => self.moment,
            end => Moment::new(end, 0).previous(),
        };
        self.last = self.last.min(last);
        self.fence = self.fence.min(self.window_end);
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn record_failure(
        &mut self,
        fault: Fault<W::Time>,
        to: Option<EntityId>,
        event: Option<M::Event>,
    ) {
        let error = Error::new(fault, self.now(), Some(self.id)).sent_to(to, self.rules.lookahead);
        self.request(Request::Fail(Failure { error, event }));
    }
}
