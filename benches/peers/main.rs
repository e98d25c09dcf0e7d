//! PHOLD on cotick, NeXosim and simcore, with the same handler.
//!
//! The engines order equal times differently, which changes the digest but not the number of
//! events. So every run must count as many as cotick does.

#![allow(unexpected_cfgs, reason = "the command's features mean nothing here")]

#[path = "../../src/bin/cotick/phold/model.rs"]
#[allow(dead_code)]
mod model;
mod on_nexosim;
mod on_simcore;

use cotick_benches::{Case, Referee, Sample};

use model::{Delay, Phold};
use on_nexosim::Route;

fn on_cotick(phold: Phold, until: u64, threads: usize) -> Sample {
    let mut simulation = phold.simulation(threads).unwrap();
    Sample::of(|| {
        simulation.run_until(until).unwrap();
        simulation.stats().events
    })
}

/// All run about `events` events from the start. The set-up is not timed.
fn case(name: &str, phold: Phold, events: f64) -> Case {
    let until = phold.time_for(events);
    let referee = Referee::default();
    let add = |case: Case, name: String, run: Box<dyn Fn() -> Sample>| {
        let referee = referee.clone();
        case.with(name, move || {
            let sample = run();
            referee.check(0, sample.operations);
            sample
        })
    };
    let mut case = Case::new(format!("peers/{name}"));
    for (threads, label) in [(2, "2 threads"), (1, "1 thread")] {
        let run = move || on_cotick(phold, until, threads);
        case = add(case, format!("cotick, {label}"), Box::new(run));
    }
    // Which of these is fastest depends on the case.
    for (threads, label) in [(2, "2 threads"), (1, "1 thread")] {
        // It runs only equal times in parallel. Without them, a second thread slows it thirtyfold.
        if threads > 1 && phold.delay == Delay::Continuous {
            continue;
        }
        for (route, by) in [(Route::Ports, "ports"), (Route::Scheduler, "sched.")] {
            let run = move || on_nexosim::run(phold, until, threads, route);
            case = add(case, format!("NeXosim {by}, {label}"), Box::new(run));
        }
    }
    let run = move || on_simcore::run(phold, until);
    add(case, "simcore".into(), Box::new(run))
}

fn main() {
    let mut cases = Vec::new();
    for (delay, kind) in [(Delay::Tick, "tick"), (Delay::Continuous, "continuous")] {
        for (entities, events) in [(1024, 3e5), (65_536, 6e5)] {
            let phold = Phold::new(entities, delay);
            cases.push(case(&format!("{kind}/{entities}"), phold, events));
        }
        let phold = Phold {
            work: 400,
            ..Phold::new(1024, delay)
        };
        cases.push(case(&format!("work/{kind}"), phold, 1e5));
    }
    cotick_benches::run(cases);
}
