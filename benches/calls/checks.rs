//! The checks of `cotick::harness`, beside one run of the model. All include their set-ups.

use cotick::harness::{check_threads, check_ties};

use crate::Call;
use crate::model::{END, Event, loaded};

pub fn calls() -> Vec<Call> {
    let build = |len| loaded(len, Event::Add);
    let call = Call::new("harness")
        .by("one run", drop, move |(), len| {
            let mut sim = build(len);
            sim.run_until(END).unwrap();
            sim.stats().events
        })
        .by("check_threads", drop, move |(), len| {
            check_threads(|| build(len), END, |counter| counter.0).unwrap();
            len
        })
        .by("check_ties", drop, move |(), len| {
            check_ties(|| build(len), END, |counter| counter.0).unwrap();
            len
        });
    vec![call]
}
