//! The calls that no workload isolates, small and large, beside plain serial code.
//!
//! Figures are for each call, or for each entity or event where a call handles many. Everything is
//! on one thread unless it says otherwise.

mod checks;
mod executor;
mod model;
mod realtime;
#[cfg(feature = "serde")]
mod saving;
mod simulation;

use std::hint::black_box;

use cotick_benches::{Case, Referee, Sample};

/// What a call leaves behind.
trait Settle {
    /// Runs whatever is pending, and sums up the state.
    fn settle(self) -> u64;
}

impl Settle for () {
    fn settle(self) -> u64 {
        0
    }
}

/// One operation at each size. Its contenders must come to the same total.
struct Call([(u64, Referee, Case); 2]);

impl Call {
    fn new(name: &str) -> Self {
        Self([(64, "64"), (200_000, "200k")].map(|(len, size)| {
            let case = Case::new(format!("calls/{name}/{size}"));
            (len, Referee::default(), case)
        }))
    }

    /// Adds a contender. Only `work` is timed; what it returns counts towards the total.
    fn by<S: Settle>(
        self,
        name: &str,
        set_up: impl Fn(u64) -> S + Copy + 'static,
        work: impl Fn(&mut S, u64) -> u64 + Copy + 'static,
    ) -> Self {
        Self(self.0.map(|(len, referee, case)| {
            let own = referee.clone();
            let sample = move || {
                // Small states go 32 to a reading of the clock.
                let copies = 0..(2048 / len).max(1);
                let mut all = Vec::from_iter(copies.map(|_| (set_up(len), 0)));
                let sample = Sample::of(|| {
                    for (state, result) in &mut all {
                        *result = work(black_box(state), len);
                    }
                    len * all.len() as u64
                });
                for (state, result) in all {
                    own.check(0, state.settle() + result);
                }
                sample
            };
            let case = case.with(name, move || Sample::repeated(&sample));
            (len, referee, case)
        }))
    }
}

fn main() {
    let calls = [
        simulation::by_owner(),
        simulation::in_handlers(),
        executor::calls(),
        realtime::calls(),
        #[cfg(feature = "serde")]
        saving::calls(),
        checks::calls(),
    ];
    let sizes = calls.into_iter().flatten().flat_map(|call| call.0);
    cotick_benches::run(sizes.map(|(_, _, case)| case));
}
