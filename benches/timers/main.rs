//! Timers on one thread beside tokio's `DelayQueue`: insert, cancel in random order, and expiry.
//!
//! Deadlines are whole milliseconds within a minute, which is `DelayQueue`'s own resolution. Clocks
//! are moved past them all, so nothing sleeps. A first cycle, which allocates, is not timed.

mod queues;
mod simulation;

use cotick_benches::random::Random;
use cotick_benches::{Case, Sample};

use queues::{Sorted, Tokio};
use simulation::{ByOwner, InHandlers};

/// In milliseconds.
const MINUTE: u64 = 60_000;

/// A holder of timers. Timer `n` has the `n`th delay, and its event is `n`.
trait Timers: 'static {
    const NAME: &str;

    fn new() -> Self;

    /// Gets ready to insert timers with these delays in milliseconds. It is not timed.
    fn plan(&mut self, delays: Vec<u64>);

    fn insert(&mut self);

    /// Shuffles the keys. It is not timed.
    fn shuffle(&mut self, random: &mut Random);

    /// Cancels all, and gives the sum of their events.
    fn cancel(&mut self) -> u64;

    /// Lets a minute pass, and gives the sum of the events that expired.
    fn expire(&mut self) -> u64;
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Insert,
    Cancel,
    Expire,
}

/// Inserts `len` timers, cancels them or lets them expire, and gives the time that `phase` took.
fn cycle(timers: &mut impl Timers, len: u64, phase: Phase, random: &mut Random) -> Sample {
    timers.plan(Vec::from_iter(
        (0..len).map(|_| 1 + random.below(MINUTE - 1000)),
    ));
    let insert = Sample::of(|| {
        timers.insert();
        len
    });
    if phase == Phase::Cancel {
        timers.shuffle(random);
    }
    let remove = Sample::of(|| {
        let sum = match phase {
            Phase::Cancel => timers.cancel(),
            _ => timers.expire(),
        };
        assert_eq!(sum, len * (len - 1) / 2);
        len
    });
    match phase {
        Phase::Insert => insert,
        _ => remove,
    }
}

fn contend<T: Timers>(case: Case, len: u64, phase: Phase) -> Case {
    let (mut used, mut random) = (None, Random(len));
    case.with(T::NAME, move || {
        let timers = used.get_or_insert_with(|| {
            let mut timers = T::new();
            cycle(&mut timers, len, phase, &mut random);
            timers
        });
        Sample::repeated(|| cycle(timers, len, phase, &mut random))
    })
}

fn main() {
    let contenders = [
        contend::<Tokio>,
        contend::<Sorted>,
        contend::<ByOwner>,
        contend::<InHandlers>,
    ];
    let mut cases = Vec::new();
    for (len, size) in [(1_000, "1k"), (100_000, "100k"), (1_000_000, "1M")] {
        for phase in [Phase::Insert, Phase::Cancel, Phase::Expire] {
            let case = Case::new(format!(
                "timers/{}/{size}",
                format!("{phase:?}").to_lowercase()
            ));
            cases.push((contenders.iter()).fold(case, |case, add| add(case, len, phase)));
        }
    }
    cotick_benches::run(cases);
}
