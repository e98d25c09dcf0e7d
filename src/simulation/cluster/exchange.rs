//! The engine's loop on every rank, kept in step by one exchange after each stretch.
//!
//! A rank's workers follow the lower ranks' in the order of ids, so letters from other ranks merge
//! with the local ones just as those do with each other. Each message is headed by the sender's
//! [`Summary`]. Every rank reads all of those, and so comes to the same next stretch, or the same end.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Cluster;
use crate::encoding::codec::CodecError;
use crate::engine::core::{Core, Ranked};
use crate::engine::drive::{Backend, Condition, Limit, Outcome, drive};
use crate::engine::error::{Error, ErrorKind, Failure, catch};
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::engine::window::Stretch;
use crate::mix::mix;
use crate::simulation::mail::wire::{self, NewSeries};
use crate::simulation::model::{Entity, World};
use crate::simulation::state::item::{Action, Item, occurrence};
use crate::time::Time;

/// What a rank tells all others. It is written as a tuple, since names would double the cost of an exchange.
#[derive(Serialize, Deserialize)]
struct Summary<T>(Progress, Option<First<T>>, Terms);

/// The least moment of what it holds or has just sent; its open batch; the last round that the rules have set;
/// the events that it has handled in all, and in this stretch; and whether it must stop.
type Progress = (Moment, Moment, Option<Moment>, u64, u64, bool);
/// A first failure, after its moment and its place in its batch.
type First<T> = (Moment, u64, Error<T>);
/// What must be the same on all ranks. It is empty after a stretch.
type Terms = String;

impl<M, W> Cluster<M, W>
where
    M: Entity<W, Event: Serialize + DeserializeOwned>,
    W: World<Time: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned>,
{
    pub(super) fn drive(&mut self, limit: Limit<W::Time>) -> Result<Outcome, Error<W::Time>> {
        let local = &mut self.local;
        local.core.failures.clear();
        let ready = match local.core.inbox.get() {
            Some(_) => Err(ErrorKind::OneProcessOnly),
            None => local.prepare_workers().map_err(ErrorKind::Setup),
        };
        if let Err(fault) = ready {
            self.fail(fault);
        }
        let (rules, shared) = (self.local.core.clock.rules, &self.local.shared);
        self.agree(format!(
            "a run to {limit:?} with lookahead {:?}, seed {}, round limit {:?}, shuffling {:?} and \
             periodic multicasts {:x}",
            rules.lookahead,
            shared.seed,
            rules.round_limit,
            shared.shuffle,
            self.series_digest(),
        ))?;

        let outcome = drive(self, limit, None);
        // Only its receiver knows if the last stretch's mail was unreadable.
        self.agree("the end of a run".into()).and(outcome)
    }

    /// Of when the periodic multicasts are due. They end stretches, so all ranks must have the same.
    fn series_digest(&self) -> u64 {
        let Some(queue) = &self.local.owner.series else {
            return 0;
        };
        let digests = queue.iter_unordered().filter_map(|(due, body)| {
            let (name, Action::Repeat(series)) = queue.table.get(body.slot()?)? else {
                return None;
            };
            let next = occurrence::<W::Time>(name.ordinal(), series.period, series.count + 1, due);
            let parts = [
                due.ordinal(),
                due.phase().into(),
                next.map_or(0, Moment::ordinal),
            ];
            Some(parts.into_iter().fold(1, |digest, part| mix(digest ^ part)))
        });
        digests.fold(0, u64::wrapping_add)
    }

    /// Brings the ranks into step, checks that all are at the same `terms`, and returns any's failure.
    pub(super) fn agree(&mut self, terms: Terms) -> Result<(), Error<W::Time>> {
        self.local.partitions.settle();
        self.exchange(terms, 0, Vec::new());
        let first = self.local.core.failures.first();
        first.map_or(Ok(()), |first| Err(first.value.error.clone()))
    }

    pub(super) fn fail(&mut self, fault: ErrorKind<W::Time>) {
        let core = &mut self.local.core;
        let value = core.refuse(fault, None);
        core.failures.push(Ranked {
            moment: core.clock.open,
            rank: 0,
            value,
        });
    }

    /// Runs code that writes or reads messages, which calls the user's serde implementations.
    pub(super) fn convey(
        code: impl FnOnce() -> Result<(), CodecError>,
    ) -> Result<(), ErrorKind<W::Time>> {
        let reason = |error| format!("a value could not be sent between ranks: {error}");
        catch(code)?.map_err(|error| ErrorKind::Setup(reason(error)))
    }

    /// Takes back the messages if they cannot be sent, and says whether they can.
    pub(super) fn check_messages(&mut self, written: Result<(), ErrorKind<W::Time>>) -> bool {
        let checked = written.and_then(|()| self.link.check().map_err(ErrorKind::Setup));
        let discard = |fault| {
            self.link.discard();
            self.fail(fault);
        };
        checked.map_err(discard).is_ok()
    }

    /// Writes the mail, with the `series` that handlers have begun, and says whether it can be sent.
    fn write_mail(&mut self, series: &[NewSeries<M::Event, W::Time>]) -> bool {
        let (own, messages) = (self.link.rank(), &mut self.link.messages);
        let mut written = Self::convey(|| {
            let mut others = (messages.iter_mut().enumerate()).filter(|(rank, _)| *rank != own);
            others
                .try_for_each(|(_, to)| series.iter().try_for_each(|new| wire::put_series(new, to)))
        });
        // Every letter is emptied, even after a failure.
        for remote in self.local.partitions.remotes() {
            written = written.and(Self::convey(|| remote.send(messages, &self.ranks)));
        }
        self.check_messages(written)
    }

    /// Follows a stretch in which this rank has `handled` so many events, and begun these `series`.
    fn exchange(
        &mut self,
        terms: Terms,
        handled: u64,
        mut series: Vec<NewSeries<M::Event, W::Time>>,
    ) {
        if !self.write_mail(&series) {
            series.clear();
        }
        if let Some(fault) = self.unreadable.take() {
            self.fail(fault);
        }
        let own = self.summary(terms, handled);
        (self.next, self.events) = (Moment::NEVER, 0);
        if let Err(reason) = self.link.exchange(&own) {
            self.events = self.local.core.stats.events;
            return self.fail(ErrorKind::Setup(reason));
        }

        let Self { local, link, .. } = self;
        let (rank, mut first, mut letters) = (link.rank(), None::<First<W::Time>>, 0);
        for sender in 0..link.ranks() {
            let (Summary(progress, failure, terms), mail) = link.message(sender);
            let (next, open, last_round, events, handled, stop) = progress;
            let (clock, core) = (local.core.clock, &mut local.core);
            (self.next, self.events) = (self.next.min(next), self.events + events);
            core.clock.open = clock.open.max(open);
            let known = Some(clock.rules.last_round).filter(|&last| last != Moment::NEVER);
            core.clock.rules.last_round = known.max(last_round).unwrap_or(Moment::NEVER);
            core.stop |= stop;
            first = (first.into_iter().chain(failure)).min_by_key(|first| (first.0, first.1));
            if terms != own.2 {
                let reason = format!(
                    "the ranks disagree: rank {sender} is at {terms}, and rank {rank} at {}",
                    own.2
                );
                first = Some((
                    Moment::new(0, 0),
                    0,
                    core.error(ErrorKind::Setup(reason), None),
                ));
            }

            if sender == rank {
                (local.partitions.remotes()).for_each(|remote| remote.lower = letters);
                continue;
            }
            core.clock.window.count += handled;
            let read = Self::convey(|| {
                local
                    .partitions
                    .receive_remote(mail, &mut letters, &mut series)
            });
            self.unreadable = self.unreadable.take().or(read.err());
        }

        Ranked::sort(&mut series);
        for (due, series) in series.into_iter().map(|new| new.value) {
            self.next = self.next.min(due);
            (local.owner.series.get_or_insert_default()).insert(due, Item::Named(series));
        }
        // Another rank's failure goes before this one's own, without its event.
        if let Some((moment, rank, error)) = first.filter(|first| Some(first) != own.1.as_ref()) {
            let value = Failure { error, event: None };
            (local.core.failures).insert(
                0,
                Ranked {
                    moment,
                    rank,
                    value,
                },
            );
        }
    }

    fn summary(&mut self, terms: Terms, handled: u64) -> Summary<W::Time> {
        let (next, core) = (self.local.next(), &mut self.local.core);
        let last_round = Some(core.clock.rules.last_round).filter(|&last| last != Moment::NEVER);
        let progress = (
            next,
            core.clock.open,
            last_round,
            core.stats.events,
            handled,
            core.stop,
        );
        Ranked::sort(&mut core.failures);
        let first = core.failures.first();
        let first = first.map(|first| (first.moment, first.rank, first.value.error.clone()));
        Summary(progress, first, terms)
    }
}

impl<M, W> Backend for Cluster<M, W>
where
    M: Entity<W, Event: Serialize + DeserializeOwned>,
    W: World<Time: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned>,
{
    type Time = W::Time;
    type Event = M::Event;
    type Arrival = (EntityId, M::Event);

    fn core(&mut self) -> &mut Core<Self::Arrival, M::Event, W::Time> {
        &mut self.local.core
    }

    /// The ranks have prepared together already.
    fn prepare(&mut self) -> Result<(), String> {
        Ok(())
    }

    fn next(&mut self) -> Moment {
        self.next
    }

    fn begin(&mut self, first: Moment, opens_window: bool) -> Moment {
        self.local.begin(first, opens_window)
    }

    fn admit(&mut self, _: Moment, _: Self::Arrival) -> Moment {
        unreachable!("a run with a concurrent queue is refused before it starts");
    }

    fn run(&mut self, stretch: Stretch, _: Moment, _: &mut Condition<'_>) {
        let Self { local, link, .. } = self;
        let report = local.run_together(stretch, stretch.last, |_, deep| link.sum(deep));
        let mut series = Vec::new();
        if report.has_output {
            local.partitions.take_series(&mut series);
        }
        local.end_stretch(stretch, &report);
        self.exchange(Terms::new(), report.events, series);
        // Only now, as a move delivers the stretch's letters, and needs them all.
        self.local.review(&report);
    }

    fn finish(&mut self) {
        self.local.finish();
    }
}
