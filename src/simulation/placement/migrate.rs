//! Moves entities, with their events, from one layout to another.

use super::Layout;
use super::governor::Advice;
use crate::engine::mailbox::{Mailbox, Mailboxes};
use crate::mix::mix;
use crate::simulation::worker::{LetterOf, Report, Roster, Worker};
use crate::{Entity, EntityId, Placement, Simulation, World};

/// What one worker hands another.
struct Parcel<M: Entity<W>, W: World> {
    entities: Roster<M>,
    events: LetterOf<M, W>,
}

impl<M: Entity<W>, W: World> Default for Parcel<M, W> {
    fn default() -> Self {
        Self {
            entities: Roster::default(),
            events: LetterOf::<M, W>::default(),
        }
    }
}

impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// Spreads the entities evenly, unless that is done or measurements have taken over.
    ///
    /// Work of unknown cost starts in parallel: a cheap window wastes a microsecond that way, and a
    /// dear one could waste minutes the other.
    pub(crate) fn spread(&mut self) {
        let entities = self.entity_count();
        let threads = match self.team.placement {
            Placement::Measured if self.governor.has_measured() => return,
            Placement::Measured => self.team.cores(),
            _ => self.team.size(),
        };
        let workers = threads.min(entities).max(1);
        let share = entities.div_ceil(workers);
        let crowded = |worker: &Worker<M, W>| worker.roster.len() > share + share / 8;
        if workers != self.workers.len() || self.workers.iter().any(crowded) {
            self.resize(workers);
        }
    }

    /// Acts on the placement policy, after a timed window.
    #[inline(never)]
    pub(crate) fn review_placement(&mut self) {
        match self.team.placement {
            Placement::Even => self.spread(),
            Placement::Random(seed) => self.scatter(mix(seed ^ mix(self.core.stats.windows))),
            Placement::Measured if !self.governor.is_ripe() => {}
            Placement::Measured => {
                let (mut size, mut keyed) = (0, 0);
                for Worker {
                    roster, pending, ..
                } in &self.workers
                {
                    size += roster.len().saturating_add_signed(pending.len());
                    keyed += pending.table.len();
                }
                let team = &mut self.team;
                match self
                    .governor
                    .advise(size, keyed, |events, nanos| team.workers_for(events, nanos))
                {
                    Advice::Stay => {}
                    Advice::Resize(workers) => self.resize(workers),
                    Advice::Level(costs) => self.divide(&costs, even(self.workers.len())),
                }
            }
        }
    }

    fn scatter(&mut self, mut random: u64) {
        let mut draw = || {
            random = mix(random.wrapping_add(1));
            random
        };
        if draw() % 4 == 0 {
            let cuts = draw() % self.team.size() as u64;
            let mut cuts: Vec<_> = (0..cuts).map(|_| draw() as f64 / u64::MAX as f64).collect();
            cuts.sort_by(f64::total_cmp);
            self.divide(&self.populations(), cuts.into_iter());
        }
    }

    fn resize(&mut self, workers: usize) {
        self.divide(&self.populations(), even(workers));
    }

    fn populations(&self) -> Vec<f64> {
        self.workers
            .iter()
            .map(|worker| worker.roster.len() as f64)
            .collect()
    }

    /// Cuts the entities at each fraction of the total cost, taking each worker's to be spread evenly.
    fn divide(&mut self, costs: &[f64], cuts: impl Iterator<Item = f64>) {
        let total: f64 = costs.iter().sum();
        let (mut worker, mut before) = (0, 0.0);
        let starts = cuts.map(|cut| {
            while worker + 1 < costs.len() && before + costs[worker] <= cut * total {
                before += costs[worker];
                worker += 1;
            }
            let id = self.workers[worker]
                .roster
                .quantile((cut * total - before) / costs[worker]);
            id.map_or(
                self.shared.layout.range(worker, self.shared.spawned).start,
                EntityId::index,
            )
        });
        let layout = Layout {
            starts: starts.collect(),
            rank: self.shared.layout.rank.clone(),
        };
        if layout != self.shared.layout {
            self.migrate(layout);
        }
    }

    /// Takes time in proportion to the entities and pending events, shared among the workers.
    fn migrate(&mut self, layout: Layout) {
        #[cfg(feature = "tracing")]
        let _span =
            tracing::trace_span!("rebalance", time = ?self.now(), workers = layout.workers())
                .entered();
        self.settle();
        let seats = layout.workers().max(self.workers.len());
        self.workers.resize_with(seats, Worker::default);
        let (old, spawned) = (&self.shared.layout, self.shared.spawned);
        let mut post = Mailboxes::<Parcel<M, W>>::new(seats);

        let pack = |worker: &mut Worker<M, W>, mut mailbox: Mailbox<'_, Parcel<M, W>>| {
            let seat = mailbox.worker();
            for (receiver, parcel) in mailbox.slots().enumerate().rev() {
                parcel.entities = worker
                    .roster
                    .split_off(EntityId::new(layout.range(receiver, spawned).start));
            }
            let (had, keeps) = (old.range(seat, spawned), layout.range(seat, spawned));
            if had.start < keeps.start || had.end > keeps.end {
                worker.pending.extract(
                    |id| !keeps.contains(&id.index()),
                    |due, item| {
                        mailbox
                            .slot(layout.owner(item.entity()))
                            .events
                            .enclose(due, item)
                    },
                );
            }
            Report::IDLE
        };
        self.team
            .meet(&mut self.workers, &mut post, pack, |_, _| {});

        // All of an entity's events come in one letter, so they stay FIFO.
        let unpack = |worker: &mut Worker<M, W>, mut mailbox: Mailbox<'_, Parcel<M, W>>| {
            for parcel in mailbox.slots() {
                let Parcel {
                    entities,
                    mut events,
                } = std::mem::take(parcel);
                worker.roster.append(entities);
                worker.pending.receive_one(&mut events);
            }
            Report::IDLE
        };
        self.team
            .meet(&mut self.workers, &mut post, unpack, |_, _| {});

        self.gather_records();
        self.workers.truncate(layout.workers());
        let workers = layout.workers();
        self.post = Mailboxes::of(workers, || LetterOf::<M, W>::among(workers));
        self.shared.layout = layout;
        self.core.stats.rebalances += u64::from(self.core.stats.windows > 0);
    }
}

fn even(workers: usize) -> impl Iterator<Item = f64> {
    (1..workers).map(move |cut| cut as f64 / workers as f64)
}
