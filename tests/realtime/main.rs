//! The real-time layer, through its public API. Clocks are manual except where a test is about waking.

mod files;
mod fixed;
mod float;
mod free;
mod inputs;
mod overload;
mod replay;
mod rollback;
mod streaming;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cotick::realtime::{ManualClock, Model, Pacer, Rate, Tick, WithHandler};
use cotick::{Executor, Time};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Job {
    Note(u32),
    /// Takes this many milliseconds.
    Work(u64),
    Stop,
    Panic,
}

/// The clock of a model of [`Job`]s, and its notes with their times.
#[derive(Clone)]
struct Probe<T> {
    clock: ManualClock,
    notes: Arc<Mutex<Vec<(T, u32)>>>,
}

impl<T: Time> Probe<T> {
    fn notes(&self) -> Vec<(T, u32)> {
        self.notes.lock().unwrap().clone()
    }
}

/// A model on one thread that starts with `jobs`, each at a time and phase.
fn model<T: Time>(jobs: &[(T, u8, Job)]) -> (impl Model<Time = T, Input = Job> + use<T>, Probe<T>) {
    let mut executor = Executor::default().threads(1);
    for &(time, phase, job) in jobs {
        executor
            .schedule(job, cotick::at(time).phase(phase))
            .unwrap();
    }
    let probe = Probe {
        clock: ManualClock::new(),
        notes: Arc::default(),
    };
    let Probe { clock, notes } = probe.clone();
    let model = WithHandler::new(executor, move |job, cx| match job {
        Job::Note(note) => notes.lock().unwrap().push((cx.now(), note)),
        Job::Work(millis) => clock.advance(ms(millis)),
        Job::Stop => cx.stop(),
        Job::Panic => std::panic::resume_unwind(Box::new("on purpose")),
    });
    (model, probe)
}

/// That model at 100 Hz, on its manual clock.
fn fixed(
    jobs: &[(u64, u8, Job)],
) -> (
    Pacer<impl Model<Time = u64, Input = Job> + use<>>,
    Probe<u64>,
) {
    let (model, probe) = model(jobs);
    let pacer = Pacer::fixed(model, Rate::hz(100.0).unwrap());
    (pacer.clock(probe.clock.clone()), probe)
}

fn next(pacer: &mut Pacer<impl Model>) -> Tick {
    pacer.tick().unwrap().expect("the pacer has not stopped")
}

/// The numbers of the ticks that a frame completes, and its fraction.
fn frame(pacer: &mut Pacer<impl Model>, elapsed: Duration) -> (Vec<u64>, f64) {
    let mut ticks = Vec::new();
    let fraction = pacer.advance(elapsed, |_, tick| ticks.push(tick.number));
    (ticks, (fraction.unwrap() * 1e6).round() / 1e6)
}
