//! The engine's loop on every rank, kept in step by one exchange after each window.
//!
//! A rank's workers follow the lower ranks' in the order of ids, so letters from other ranks merge
//! with the local ones just as those do with each other. Each message is headed by the sender's
//! [`Summary`]. Every rank reads all of those, and so comes to the same next window, or the same end.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Cluster;
use crate::encoding::codec::CodecError;
use crate::engine::{Backend, Core, Limit, Moment, Ranked, Window, catch, drive};
use crate::simulation::pending::{Abroad, Addressees};
use crate::{Entity, EntityId, Error, ErrorKind, Failure, Outcome, Time, World};

#[derive(Serialize, Deserialize)]
struct Summary<T> {
    /// The least moment of what the rank holds or has just sent.
    next: Moment,
    open: Moment,
    events: u64,
    stop: bool,
    /// Its first failure, with that one's moment and place in its batch.
    failure: Option<(Moment, u64, Error<T>)>,
    /// What must be the same on all ranks. It is empty after a window.
    terms: String,
}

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
        let Core {
            lookahead,
            round_limit,
            ..
        } = self.local.core;
        let seed = self.local.shared.seed;
        self.agree(format!("a run to {limit:?} with lookahead {lookahead:?}, seed {seed} and round limit {round_limit}"))?;

        let outcome = drive(self, limit, None);
        // Only its receiver knows if the last window's mail was unreadable.
        self.agree("the end of a run".into()).and(outcome)
    }

    /// Brings the ranks into step, checks that all are at the same `terms`, and returns any's failure.
    pub(super) fn agree(&mut self, terms: String) -> Result<(), Error<W::Time>> {
        self.local.settle();
        self.local.next = None;
        self.exchange(terms);
        self.first_failure().map_or(Ok(()), Err)
    }

    pub(super) fn first_failure(&self) -> Option<Error<W::Time>> {
        self.local
            .core
            .failures
            .first()
            .map(|failure| failure.value.error.clone())
    }

    pub(super) fn fail(&mut self, fault: ErrorKind<W::Time>) {
        let core = &mut self.local.core;
        let value = core.refuse(fault, None);
        core.failures.push(Ranked {
            moment: core.open,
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

    /// Takes back the messages if they cannot be sent.
    pub(super) fn check_messages(&mut self, written: Result<(), ErrorKind<W::Time>>) {
        if let Err(fault) = written.and_then(|()| self.link.check().map_err(ErrorKind::Setup)) {
            self.link.discard();
            self.fail(fault);
        }
    }

    fn exchange(&mut self, terms: String) {
        let Self {
            local,
            link,
            starts,
            ..
        } = self;
        let rank_of = |id: EntityId| starts.partition_point(|&start| start <= id.index());
        // Every letter is emptied, even after a failure.
        let sent = local
            .workers
            .iter_mut()
            .map(|worker| Self::convey(|| worker.pending.abroad.send(&mut link.messages, rank_of)));
        let written = sent.reduce(Result::and).unwrap_or(Ok(()));
        self.check_messages(written);
        if let Some(fault) = self.unreadable.take() {
            self.fail(fault);
        }

        let next = self.local.next();
        let Self { local, link, .. } = self;
        let core = &mut local.core;
        Ranked::sort(&mut core.failures);
        let failure = core
            .failures
            .first()
            .map(|first| (first.moment, first.rank, first.value.error.clone()));
        let own = Summary {
            next,
            open: core.open,
            events: core.stats.events,
            stop: core.stop,
            failure,
            terms,
        };
        if let Err(reason) = link.exchange(&own) {
            self.next = Moment::NEVER;
            return self.fail(ErrorKind::Setup(reason));
        }

        let rank = link.rank();
        let (mut first, mut letters) = (None::<(Moment, u64, Error<W::Time>)>, 0);
        (self.next, self.events) = (Moment::NEVER, 0);
        for sender in 0..link.ranks() {
            let (summary, mail): (Summary<W::Time>, _) = link.message(sender);
            self.next = self.next.min(summary.next);
            self.events += summary.events;
            core.open = core.open.max(summary.open);
            core.stop |= summary.stop;
            if summary.terms != own.terms {
                let (theirs, ours) = (summary.terms, &own.terms);
                let reason = format!(
                    "the ranks disagree: rank {sender} is at {theirs}, and rank {rank} at {ours}"
                );
                first = Some((
                    Moment::new(0, 0),
                    0,
                    core.error(ErrorKind::Setup(reason), None),
                ));
            }
            first = first
                .into_iter()
                .chain(summary.failure)
                .min_by_key(|&(moment, place, _)| (moment, place));

            if sender == rank {
                local
                    .workers
                    .iter_mut()
                    .for_each(|worker| worker.pending.abroad.lower = letters);
            }
            let layout = &local.shared.layout;
            let read = Self::convey(|| {
                Abroad::receive(mail, &mut letters, &mut local.workers, |workers, id| {
                    &mut workers[layout.owner(id)].pending.abroad
                })
            });
            self.unreadable = self.unreadable.take().or(read.err());
        }
        local.in_transit.get_or_insert(Addressees::NONE);

        // Another rank's failure goes before this one's own, without its event.
        if let Some((moment, rank, error)) =
            first.filter(|first| Some(first) != own.failure.as_ref())
        {
            core.failures.insert(
                0,
                Ranked {
                    moment,
                    rank,
                    value: Failure { error, event: None },
                },
            );
        }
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

    fn admit(&mut self, _: Moment, _: Self::Arrival) {
        unreachable!("a run with a concurrent queue is refused before it starts");
    }

    fn run(&mut self, window: Window, _: Option<Moment>) {
        let review = self.local.run_window(window, None);
        self.exchange(String::new());
        // Only now, as a move delivers the window's letters, and needs them all.
        if review {
            self.local.review_placement();
        }
    }
}
