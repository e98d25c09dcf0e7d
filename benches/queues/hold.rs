//! Hold: dequeue the first event, and enqueue it again a random delay later.

use cotick_benches::random::Random;
use cotick_benches::serial::{Buckets, Heap, Quaternary};
use cotick_benches::{Case, Referee, Sample};

use crate::digest;
use crate::peers::{Cotick, Queue, Radix};

/// Makes the next time from the present one and a random number.
trait Step: Fn(u64, u64) -> u64 + Copy + 'static {}

impl<F: Fn(u64, u64) -> u64 + Copy + 'static> Step for F {}

fn tick(now: u64, random: u64) -> u64 {
    now + 1 + (random & 15)
}

fn continuous(now: u64, random: u64) -> u64 {
    now + 100_000_000 + (u64::from(random.trailing_zeros()) << 29) + (random >> 35)
}

/// Mostly short delays, and one in sixteen a thousand times as long.
fn bimodal(now: u64, random: u64) -> u64 {
    now + (random >> if random & 15 == 0 { 34 } else { 44 })
}

/// One in sixteen of the first events is never due.
fn sentinel(now: u64, random: u64) -> u64 {
    if now == 0 && random >> 60 == 0 {
        1 << 62
    } else {
        continuous(now, random)
    }
}

/// The bits of a positive float order as the float does.
fn float(now: u64, random: u64) -> u64 {
    (f64::from_bits(now) + continuous(0, random) as f64 * 1e-9).to_bits()
}

struct Hold<Q> {
    queue: Q,
    random: Random,
}

impl<Q: Queue> Hold<Q> {
    /// A queue in its steady state.
    fn new(pending: u64, step: impl Step) -> Self {
        let mut hold = Self {
            queue: Q::default(),
            random: Random(1),
        };
        for event in 0..pending {
            hold.queue.enqueue(event, step(0, hold.random.draw()));
        }
        hold.run(pending, step);
        hold
    }

    /// Gives the digests of the times and of the events.
    #[inline(never)]
    fn run(&mut self, count: u64, step: impl Step) -> (u64, u64) {
        let (mut times, mut events) = (0, 0);
        let mut random = Random(self.random.draw());
        for _ in 0..count {
            let (time, event) = self.queue.dequeue().expect("the queue stays full");
            self.queue.enqueue(event, step(time, random.draw()));
            (times, events) = (digest(times, time), digest(events, event));
        }
        (times, events)
    }
}

fn contend<Q: Queue>(case: Case, pending: u64, step: impl Step, referees: &[Referee; 2]) -> Case {
    let (referees, mut hold, mut round) = (referees.clone(), None, 0);
    case.with(Q::NAME, move || {
        let hold = hold.get_or_insert_with(|| Hold::<Q>::new(pending, step));
        // Long enough to turn the whole queue over, so that no amortised cost is left out.
        let count = (pending * 5 / 4).max(300_000);
        let sample = Sample::of(|| {
            let (times, events) = hold.run(count, step);
            referees[0].check(round, times);
            if Q::IS_FIFO {
                referees[1].check(round, events);
            }
            count
        });
        round += 1;
        sample
    })
}

fn sizes(name: &str, step: impl Step) -> [Case; 4] {
    [
        (16, "16"),
        (1_000, "1k"),
        (100_000, "100k"),
        (1_000_000, "1M"),
    ]
    .map(|(pending, size)| {
        let contenders = [
            contend::<Cotick>,
            contend::<Heap<u64>>,
            contend::<Quaternary<u64>>,
            contend::<Buckets<u64>>,
            contend::<Radix>,
            #[cfg(all(feature = "peers", target_feature = "avx2"))]
            contend::<crate::peers::simd::Quick>,
            #[cfg(all(feature = "peers", target_feature = "avx2"))]
            contend::<crate::peers::simd::QuickBare>,
        ];
        let (case, referees) = (Case::new(format!("{name}/{size}")), Default::default());
        contenders.iter().fold(case, |case, contend| {
            contend(case, pending, step, &referees)
        })
    })
}

pub fn cases() -> Vec<Case> {
    let cases = [
        sizes("hold/tick", tick),
        sizes("hold/continuous", continuous),
        sizes("shapes/bimodal", bimodal),
        sizes("shapes/sentinel", sentinel),
        sizes("shapes/float", float),
    ];
    cases.into_iter().flatten().collect()
}
