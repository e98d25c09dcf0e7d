//! The ways of running a stretch: on one worker, on several, and on several that speculate.

use super::Partitions;
use crate::engine::core::Clock;
use crate::engine::mailbox::{Mailbox, Mailboxes};
use crate::engine::moment::Moment;
use crate::engine::sampler::Stopwatch;
use crate::engine::team::Team;
use crate::engine::window::Stretch;
use crate::simulation::context::output::Output;
use crate::simulation::context::shared::Shared;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::layout::Layout;
use crate::simulation::state::owner::IdCounts;
use crate::simulation::window::speculate::Speculator;
use crate::simulation::window::{DeepRounds, Horizon, Job, LetterOf, Report, Solo, Worker};

/// A stretch for several workers, and all that they read while they run it.
pub(crate) struct Task<'a, M: Entity<W>, W: World> {
    pub(crate) stretch: Stretch,
    pub(crate) clock: &'a mut Clock<W::Time>,
    pub(crate) ids: IdCounts,
    pub(crate) shared: &'a Shared<M, W>,
    pub(crate) is_timed: bool,
}

impl<M: Entity<W>, W: World> Partitions<M, W> {
    /// Whether one worker holds the whole model.
    #[inline(always)]
    pub(crate) fn is_alone(&self) -> bool {
        self.workers.len() == 1 && !self.layout.is_partial()
    }

    /// Has the only worker run the stretch, and go on for as long as `solo` lets it.
    #[inline(always)]
    pub(crate) fn run_alone(
        &mut self,
        stretch: Stretch,
        shared: &Shared<M, W>,
        solo: Solo<'_, '_, M, W>,
    ) -> Report {
        #[cfg(feature = "tracing")]
        let _span = crate::engine::drive::window_span::<W::Time>(0, stretch.first);
        let job = Job {
            stretch,
            rules: solo.clock.rules,
            ids: *solo.ids,
            shared,
            layout: &self.layout,
        };
        let report = self.workers[0].run_alone(&job, solo, self.mailboxes.only_mailbox().slot(0));
        self.next = Some(report.next);
        report
    }

    /// Has all workers run the stretch. `sum` turns what this process knows of a deep round into
    /// what all know, and is called at least once.
    #[inline(never)]
    pub(crate) fn run_together(
        &mut self,
        mut task: Task<'_, M, W>,
        mut sum: impl FnMut(&mut Self, DeepRounds) -> DeepRounds,
    ) -> Report {
        let addressees = self.in_transit.take();
        self.busy.clear();
        let mut total = self.meet(&task, move |worker, job, mut mailbox| {
            if let Some(addressees) = addressees {
                worker.receive(&mut mailbox, addressees);
            }
            worker.run_stretch(job, mailbox)
        });

        let mut is_deep = total.is_deep;
        loop {
            let here = if is_deep {
                self.take_deep_rounds()
            } else {
                DeepRounds::NONE
            };
            let DeepRounds { waits_at, events } = sum(self, here);
            task.clock.rules.count_batch(task.stretch.first, events);
            if waits_at == Moment::NEVER {
                break;
            }
            // The others have written their letters, which must stay where they are.
            self.mailboxes.repeat_epoch();
            task.stretch.first = waits_at;
            total.merge(
                self.meet(&task, |worker, job, mailbox| match worker.deep.waits_at {
                    waits_at if waits_at == job.stretch.first => worker.run_stretch(job, mailbox),
                    _ => Report::IDLE,
                }),
            );
            is_deep = true;
        }
        self.conclude(total)
    }

    fn take_deep_rounds(&mut self) -> DeepRounds {
        let mut all = DeepRounds::NONE;
        for Worker { deep, .. } in &mut self.workers {
            all.waits_at = all.waits_at.min(deep.waits_at);
            all.events += std::mem::take(&mut deep.events);
        }
        all
    }

    /// Has all workers run ahead from the stretch's first batch, and then undo what was too early.
    /// Returns the report of what stands, and the number of events undone.
    #[inline(never)]
    pub(crate) fn speculate(
        &mut self,
        task: Task<'_, M, W>,
        speculator: &Speculator<M, W>,
    ) -> (Report, u64) {
        let (addressees, shared_horizon) = (self.in_transit.take(), &Horizon::new());
        self.busy.clear();
        let ahead = self.meet(&task, move |worker, job, mut mailbox| {
            if let Some(addressees) = addressees {
                worker.receive(&mut mailbox, addressees);
            }
            worker.run_ahead(job, (speculator, shared_horizon), mailbox)
        });
        // So that each letter is written where it was just read.
        self.mailboxes.repeat_epoch();
        let total = self.meet(&task, move |worker, job, mailbox| {
            worker.commit(ahead.next, job.layout, mailbox)
        });
        (self.conclude(total), ahead.events - total.events)
    }

    /// Has each worker do `work`, adds its time to `busy`, and merges the reports.
    #[inline(always)]
    fn meet(
        &mut self,
        task: &Task<'_, M, W>,
        work: impl Fn(&mut Worker<M, W>, &Job<'_, M, W>, Mailbox<'_, LetterOf<M, W>>) -> Report + Sync,
    ) -> Report {
        let (layout, is_timed): (&Layout, _) = (&self.layout, task.is_timed);
        let job = Job {
            stretch: task.stretch,
            rules: task.clock.rules,
            ids: task.ids,
            shared: task.shared,
            layout,
        };
        let work = move |worker: &mut Worker<M, W>, mailbox: Mailbox<'_, LetterOf<M, W>>| {
            #[cfg(feature = "tracing")]
            let _span =
                crate::engine::drive::window_span::<W::Time>(mailbox.worker(), job.stretch.first);
            let stopwatch = Stopwatch::start(is_timed);
            let report = work(worker, &job, mailbox);
            let busy = stopwatch.nanos().unwrap_or(0.0) as f32;
            Report { busy, ..report }
        };
        let mut total = Report::IDLE;
        if is_timed {
            self.busy.resize(self.workers.len(), 0.0);
        }
        run_all(
            (!self.takes_turns).then_some(&mut self.team),
            &mut self.workers,
            &mut self.mailboxes,
            work,
            |worker, report| {
                if is_timed {
                    self.busy[worker] += f64::from(report.busy);
                }
                total.merge(report);
            },
        );
        total
    }

    #[inline(always)]
    fn conclude(&mut self, total: Report) -> Report {
        self.next = Some(total.next);
        self.in_transit = total.has_mail.then_some(total.addressees);
        total
    }

    /// The nanoseconds that each of several workers was busy in the last stretch, if it was timed.
    pub(crate) fn busy(&self) -> &[f64] {
        &self.busy
    }

    /// What each worker's handlers have asked for.
    pub(crate) fn outputs(&mut self) -> impl Iterator<Item = &mut Output<M, W>> {
        self.workers.iter_mut().map(|worker| &mut worker.output)
    }
}

/// Runs `job` on each worker: with the team if there is one and they are several, and otherwise in turn.
#[inline(always)]
pub(super) fn run_all<S: Send, L: Send>(
    team: Option<&mut Team<Report>>,
    workers: &mut [S],
    mailboxes: &mut Mailboxes<L>,
    job: impl Fn(&mut S, Mailbox<'_, L>) -> Report + Sync,
    mut collect: impl FnMut(usize, Report),
) {
    match team {
        Some(team) if workers.len() > 1 => team.meet(workers, mailboxes, job, collect),
        _ => mailboxes.in_turn(|mailbox| {
            let worker = mailbox.worker();
            collect(worker, job(&mut workers[worker], mailbox));
        }),
    }
}
