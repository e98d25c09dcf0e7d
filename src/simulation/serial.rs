//! What the caller does alone after a window: the handlers' requests, and then the serial events.

use super::pending::{Body, Content, Due, Item};
use super::worker::{Report, Request, Worker, rank};
use crate::engine::{Backend, Moment, Ranked, Window, catch};
use crate::{Entity, EntityId, ErrorKind, Failure, Simulation, World};

impl<M: Entity<W>, W: World> Simulation<M, W> {
    #[inline(never)]
    pub(super) fn finish_window(&mut self, window: Window, report: Report) {
        // Taken first, since what the handlers have just sent for this moment is for the next round.
        let moment = self.next_serial().max(window.first);
        let mut batch = std::mem::take(&mut self.serial_batch);
        if moment <= window.last
            && let Some(serial) = &mut self.serial
        {
            serial.take(moment, &mut batch);
            self.core.stats.batches += u64::from(report.open <= moment);
            self.core.open = moment.next_round();
        }
        if report.has_effects {
            self.apply_effects();
        }
        if !batch.is_empty() {
            #[cfg(feature = "tracing")]
            let _span = tracing::trace_span!("serial", time = ?self.now()).entered();
            for (_, fault) in self.pending_for(EntityId::SERIAL).apply_cancels(&batch) {
                self.fail_serial(moment, fault);
            }
            self.in_serial_event = true;
            for mut entry in batch.drain(..) {
                self.run_serial(moment, entry.value.take());
                if !self.in_serial_event {
                    let reason = "a serial handler replaced its simulation, and the rest of its batch was dropped";
                    self.fail_serial(moment, ErrorKind::Setup(reason.into()));
                    break;
                }
            }
            self.in_serial_event = false;
        }
        self.serial_batch = batch;
    }

    fn apply_effects(&mut self) {
        let mut requests = std::mem::take(&mut self.requests);
        for Worker { effects, .. } in &mut self.workers {
            self.core.stop |= std::mem::take(&mut effects.stop);
            self.core.stats.undelivered += std::mem::take(&mut effects.undelivered);
            requests.append(&mut effects.requests);
        }
        if !requests.is_sorted_by_key(|request| (request.moment, request.rank)) {
            Ranked::sort(&mut requests);
        }
        for Ranked {
            moment,
            rank,
            value,
        } in requests.drain(..)
        {
            match value {
                // No letter can be for a child, so its event need not wait for them.
                Request::Spawn(due, entity, event) => {
                    let id = self.spawn(entity);
                    self.enqueue(due, Item::Plain(id, event));
                }
                Request::Serial(due, item) => self.enqueue(due, item),
                Request::Fail(value) => self.core.failures.push(Ranked {
                    moment,
                    rank,
                    value,
                }),
            }
        }
        self.requests = requests;
    }

    fn run_serial(&mut self, moment: Moment, content: Content<M::Event>) {
        let serial = self.pending_for(EntityId::SERIAL);
        let event = match content {
            Content::Plain(event) => event,
            Content::Special(ticket) => match serial.open(ticket, moment, || true) {
                Due::Event(event) => event,
                Due::Occurrence(copy, next) => {
                    serial.push(next, Body::special(EntityId::SERIAL, next.phase(), ticket));
                    match copy {
                        Ok(event) => event,
                        Err(fault) => return self.fail_serial(moment, fault),
                    }
                }
                Due::Last(event, fault) => {
                    self.fail_serial(moment, fault);
                    event
                }
                Due::Despawn | Due::Nothing => return,
            },
        };
        self.core.stats.events += 1;
        match catch(|| M::handle_serial(event, self)) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => self.fail_serial(moment, error.kind().clone()),
            Err(fault) => self.fail_serial(moment, fault),
        }
    }

    fn fail_serial(&mut self, moment: Moment, fault: ErrorKind<W::Time>) {
        let error = self.core.error(fault, Some(EntityId::SERIAL));
        self.core.failures.push(Ranked {
            moment,
            rank: rank(EntityId::SERIAL),
            value: Failure { error, event: None },
        });
    }
}
