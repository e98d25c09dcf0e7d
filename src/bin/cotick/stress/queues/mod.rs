//! Random workloads for the concurrent queue, on real threads, with their histories checked.

mod caller;
pub mod history;
pub mod linear;
pub mod subject;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use cotick::oracle::dice::{Dice, digest};

use caller::{Arena, Caller, Kind};
use history::{Breach, Call, TIMES, Violation};
use subject::Queue;

/// Histories of up to this many calls have only single enqueues and dequeues at one time, and go
/// through the linearizability checker as well.
const SHORT: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload {
    pub seed: u64,
    pub threads: u64,
    /// Each thread's calls in one round.
    pub calls: u64,
    /// Each round has a new queue and a history of its own.
    pub rounds: u64,
}

impl Workload {
    pub fn random(seed: u64, threads: u64) -> Self {
        let mut dice = Dice(digest(seed));
        // With surplus threads, the system stalls some in the middle of a call.
        let threads = if dice.one_in(8) { threads * 4 } else { threads };
        let (threads, calls, rounds) = match dice.below(4) {
            0 => (threads.min(4), SHORT / threads.min(4), 64),
            1 => (threads, 40, 32),
            _ => (threads, 100 + dice.below(20_000) / threads, 1),
        };
        Self {
            seed,
            threads,
            calls,
            rounds,
        }
    }

    fn is_short(self) -> bool {
        self.threads * self.calls <= SHORT
    }

    /// Runs it, and returns the number of calls checked.
    pub fn check<Q: Queue>(self) -> Result<u64, Violation> {
        let arenas: Vec<Arena<Q>> = (0..self.rounds).map(|_| Arena::default()).collect();
        let censuses: Vec<Arc<()>> = (0..self.threads).map(|_| Arc::default()).collect();
        let arrived = AtomicUsize::new(0);
        // A thread that stalls while it is pinned holds up the collector, and must hold up no call.
        let pinned = self.seed.is_multiple_of(8).then(crossbeam_epoch::pin);
        let mut logs: Vec<_> = thread::scope(|scope| {
            let (arenas, arrived) = (&arenas, &arrived);
            let spawn = |(thread, census)| {
                scope.spawn(move || {
                    let rounds = arenas.iter().enumerate().map(|(round, arena)| {
                        wait_for_all(arrived, (round + 1) * self.threads as usize);
                        let caller = Caller::new(arena, census, thread);
                        catch_unwind(AssertUnwindSafe(|| self.play(caller, round, thread)))
                    });
                    rounds.collect::<Vec<_>>().into_iter()
                })
            };
            let threads: Vec<_> = censuses.iter().enumerate().map(spawn).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("panics are caught"))
                .collect()
        });
        drop(pinned);

        let mut checked = 0;
        for (round, arena) in arenas.into_iter().enumerate() {
            let mut calls = Vec::new();
            for log in &mut logs {
                let Some(Ok(log)) = log.next() else {
                    return Breach::Panicked.because("a call on the queue panicked".into());
                };
                calls.extend(log);
            }
            if self.is_short() {
                linear::check(&calls)?;
            }
            // The other half of the queues are dropped with their events.
            if digest((self.seed, round)).is_multiple_of(2) {
                let mut last = Caller::new(&arena, &censuses[0], self.threads as usize);
                last.call(Kind::DequeueThrough, TIMES - 1, 1, &mut Dice(0));
                calls.append(&mut last.calls);
            }
            history::check(&calls, arena.queue.len())?;
            checked += calls.len() as u64;
        }
        match censuses
            .iter()
            .map(|census| Arc::strong_count(census) - 1)
            .sum()
        {
            0_usize => Ok(checked),
            leaked => Breach::Lost.because(format!("{leaked} events outlived their queues")),
        }
    }

    fn play<Q: Queue>(self, mut caller: Caller<'_, Q>, round: usize, thread: usize) -> Vec<Call> {
        let mut shared = Dice(digest((self.seed, round)));
        let mut dice = Dice(digest((self.seed, round, thread)));
        let (mut spread, mut calls_per_time) = (1, u64::MAX);
        let mut menu = vec![Kind::Enqueue, Kind::Dequeue];
        if !self.is_short() {
            spread = shared.pick(&[1, 1, 2, 4, 16, 200]);
            calls_per_time = shared.pick(&[2, 30, u64::MAX, u64::MAX]);
            // Each thread leans its own way, so some only fill the queue and some only drain it.
            menu = [
                (Kind::Enqueue, 24),
                (Kind::Flush, 2),
                (Kind::Dequeue, 12),
                (Kind::DequeueAll, 2),
                (Kind::DequeueAllAt, 1),
                (Kind::DequeueThrough, 1),
                (Kind::Cancel, 4),
                (Kind::MinTime, 2),
            ]
            .into_iter()
            .flat_map(|(kind, weight)| std::iter::repeat_n(kind, weight * dice.below(3) as usize))
            .chain([[Kind::Enqueue, Kind::Dequeue][thread % 2]])
            .collect();
        }
        for step in 0..self.calls {
            match dice.below(8192) {
                0 => thread::sleep(Duration::from_micros(50)),
                1..4 => thread::yield_now(),
                _ => {}
            }
            caller.call(dice.pick(&menu), step / calls_per_time, spread, &mut dice);
        }
        caller.calls
    }

    /// Smaller workloads to try in place of one that fails.
    pub fn smaller(self) -> impl Iterator<Item = Self> {
        let less = |value: u64| {
            [1, value / 2, value - value.div_ceil(8)]
                .into_iter()
                .filter(move |less| (1..value).contains(less))
        };
        (less(self.threads).map(move |threads| Self { threads, ..self }))
            .chain(less(self.calls).map(move |calls| Self { calls, ..self }))
            .chain(less(self.rounds).map(move |rounds| Self { rounds, ..self }))
    }
}

/// A barrier that spins, since threads that wake from a sleep start too far apart to race.
/// It guards no data.
fn wait_for_all(arrived: &AtomicUsize, all: usize) {
    arrived.fetch_add(1, Relaxed);
    let backoff = crossbeam_utils::Backoff::new();
    while arrived.load(Relaxed) < all {
        backoff.snooze();
    }
}
