//! What the caller does alone after a stretch: the handlers' requests, and then the serial events.

use super::Simulation;
use super::context::order::shuffle;
use super::context::output::{Child, Request, rank, ranked_entity};
use super::model::{Entity, World};
use super::state::body::Body;
use super::state::item::Item;
use super::state::queue::Opened;
use super::window::Report;
use crate::engine::core::Ranked;
use crate::engine::error::{Error, ErrorKind, Failure, Fault, catch};
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::queue::calendar::Entry;

const SERIAL: EntityId = EntityId::SERIAL;

impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// `serial` is the batch of the serial events that are due, if any are.
    #[inline(never)]
    pub(super) fn run_serial_part(&mut self, report: &Report, serial: Option<Moment>) {
        // Taken first, since what the handlers have just sent for this moment is for the next round.
        let has_serial = serial.is_some_and(|moment| self.take_serial_batch(moment));
        if report.has_output {
            self.apply_output();
        }
        if has_serial && let Some(moment) = serial {
            self.core.stats.batches += u64::from(report.open <= moment);
            self.core.clock.open = moment.next_round();
            self.core.clock.window.close();
            self.run_serial_batch();
        }
    }

    fn apply_output(&mut self) {
        let mut all = std::mem::take(&mut self.runtime.output);
        for output in self.partitions.outputs() {
            self.core.stop |= std::mem::replace(&mut output.stop, Moment::NEVER) != Moment::NEVER;
            self.core.stats.undelivered += std::mem::take(&mut output.undelivered);
            all.children.append(output.children.record());
            all.requests.append(output.requests.record());
        }

        Ranked::sort(&mut all.children);
        for Ranked {
            moment,
            rank,
            value,
        } in all.children.drain_all()
        {
            let (id, Child { entity, due, event }) = (self.owner.ids.next(), value);
            let first = self.shared.item(Some(ranked_entity(rank)), id, event);
            self.partitions
                .adopt(entity, due, first, moment.next_round());
        }
        Ranked::sort(&mut all.requests);
        for Ranked {
            moment,
            rank,
            value,
        } in all.requests.drain_all()
        {
            match value {
                Request::Serial(due, item) => self.owner.serial_queue().insert(due, item),
                Request::Series(due, named) => self
                    .owner
                    .series
                    .get_or_insert_default()
                    .insert(due, Item::Named(named)),
                Request::Fail(value) => self.core.failures.push(Ranked {
                    moment,
                    rank,
                    value,
                }),
                Request::Trace(event) => self.runtime.trace.push(*event),
            }
        }
        self.runtime.output = all;
    }

    /// Takes the serial entries of `moment`, carries out their cancels, and says whether any event is left.
    fn take_serial_batch(&mut self, moment: Moment) -> bool {
        let serial = &mut **self.owner.serial.get_or_insert_default();
        let (queue, batch) = (&mut serial.queue, &mut serial.batch);
        queue.take(moment, batch);
        let mut faults = Vec::new();
        if queue.table.counts().cancels > 0 {
            faults = queue.apply_cancels(batch);
        }
        batch.record().retain_mut(|Entry { value, .. }| {
            queue.table.is_delivery(value) || queue.unstore(value.take()).is_some_and(|_| false)
        });
        if let Some(seed) = self.shared.shuffle {
            shuffle(batch, seed, moment, |_| Some(SERIAL.index()));
        }
        batch.reverse();
        let has_events = !batch.is_empty();
        for (_, fault) in faults {
            self.fail_serial(moment, Error::new(fault, moment.time(), None));
        }
        has_events
    }

    /// Runs what is left of the serial batch, which is the one before the open one.
    pub(super) fn run_serial_batch(&mut self) {
        #[cfg(feature = "tracing")]
        let _span = tracing::trace_span!("serial", time = ?self.now()).entered();
        self.partitions.deliver();
        self.runtime.in_serial_event = true;
        while let Some(entry) = self
            .owner
            .serial
            .as_mut()
            .and_then(|serial| serial.batch.pop())
        {
            let moment = self.core.clock.open.previous();
            if let Some(event) = self.open_serial(moment, entry.value) {
                self.core.stats.events += 1;
                self.core.clock.window.count += 1;
                match catch(|| M::handle_serial(event, self)) {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) => self.fail_serial(moment, error),
                    Err(fault) => self.fault_in_serial(moment, fault),
                }
            }
            if !self.runtime.in_serial_event {
                let reason = "a serial handler replaced its simulation, and the rest of its batch was dropped";
                return self.fault_in_serial(moment, ErrorKind::Setup(reason.into()));
            }
        }
        self.runtime.in_serial_event = false;
    }

    fn open_serial(&mut self, moment: Moment, mut body: Body<M::Event>) -> Option<M::Event> {
        let queue = self.owner.serial_queue();
        if let Some(tracer) = self
            .shared
            .tracer
            .as_ref()
            .filter(|tracer| tracer.has(SERIAL))
        {
            body = queue.store_traced(moment, body);
            let item = body.slot().and_then(|slot| queue.table.get(slot));
            (self.runtime.trace)
                .extend(item.and_then(|(name, action)| tracer.describe(name, action, moment)));
        }
        let Some(reference) = body.slot() else {
            return Some(body.take_event());
        };
        let Opened {
            event, next, fault, ..
        } = queue.open(reference, moment, true);
        if let Some(next) = next {
            queue.push(next, Body::stored(SERIAL, next.phase(), reference, false));
        }
        fault
            .into_iter()
            .for_each(|fault| self.fault_in_serial(moment, *fault));
        event
    }

    fn fault_in_serial(&mut self, moment: Moment, fault: Fault<W::Time>) {
        self.fail_serial(moment, self.core.error(fault, None));
    }

    fn fail_serial(&mut self, moment: Moment, error: Error<W::Time>) {
        let error = error.in_handler(moment.time(), SERIAL);
        self.core.failures.push(Ranked {
            moment,
            rank: rank(SERIAL),
            value: Failure { error, event: None },
        });
    }
}
