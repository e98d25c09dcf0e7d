//! On the real clock: how late ticks start, and how much processor time waiting takes.

use std::thread;
use std::time::{Duration, Instant};

use cotick::realtime::{Pacer, Rate, WithHandler};
use cotick::{Executor, Nanos, Placement};
use cotick_benches::{Case, Sample};
use cpu_time::ProcessTime;

use crate::{clients, game};

const SECONDS: u32 = 3;
/// Processor time needs no long tail of ticks.
const IDLE_SECONDS: u32 = 1;

/// Prints the spread of `late`, and returns its 99th percentile.
fn p99(name: &str, mut late: Vec<Duration>, started: Instant) -> Sample {
    let took = started.elapsed();
    late.sort();
    let [p50, p99, max] = [50, 99, 100].map(|rank| late[(late.len() * rank).div_ceil(100) - 1]);
    let ticks = late.len();
    println!(
        "  ({name}: {ticks} ticks in {took:.4?}; p50 {p50:.0?}, p99 {p99:.0?}, max {max:.0?})"
    );
    Sample {
        elapsed: p99,
        operations: 1,
    }
}

fn serve(players: u32, hz: u32) -> Pacer<game::Game> {
    let game = game::new(players, 2).expect("the game is set up");
    Pacer::fixed(game, Rate::hz(hz.into()).expect("it is a rate"))
}

fn play(server: &mut Pacer<game::Game>, ticks: u32) -> Vec<Duration> {
    let mut tick = |_| {
        server
            .tick()
            .expect("no handler fails")
            .expect("nobody stops")
    };
    let late = (0..ticks).map(|n| tick(n).late).collect();
    assert_eq!(server.model().now(), u64::from(ticks));
    late
}

fn lateness(players: u32, hz: u32) -> Sample {
    let mut server = serve(players, hz);
    let network = server.handle();
    let clients = thread::spawn(move || clients::play(&network, players));
    let started = Instant::now();
    let sample = p99("Pacer", play(&mut server, hz * SECONDS), started);
    let unplayed = server.shutdown().expect("no tick has begun").len() as u64;
    let accepted = clients.join().expect("the clients do not panic");
    assert_eq!(accepted, server.report().inputs + unplayed);
    sample
}

/// What the system allows a loop that has no work at all.
fn bare_lateness(hz: u32) -> Sample {
    let started = Instant::now();
    let late = (1..=hz * SECONDS).map(|tick| {
        let due = Duration::from_secs(tick.into()) / hz;
        thread::sleep(due.saturating_sub(started.elapsed()));
        started.elapsed().saturating_sub(due)
    });
    p99("thread::sleep", late.collect(), started)
}

/// All threads' processor time for each 100 ns of `work`, so that nanoseconds read as per cent.
fn share_of_a_core(work: impl FnOnce()) -> Sample {
    let (cpu, started) = (ProcessTime::now(), Instant::now());
    work();
    Sample {
        elapsed: cpu.elapsed(),
        operations: started.elapsed().as_nanos() as u64 / 100,
    }
}

/// A batch wakes both threads, and then nothing is due until the end.
fn nothing_due() -> Sample {
    let executor = Executor::<bool, Nanos>::default().threads(2);
    let executor = executor.placement(Placement::Even);
    let end = Nanos::new(Duration::from_secs(IDLE_SECONDS.into())).expect("it is a time");
    executor.queue().enqueue(true, end);
    for _ in 0..64 {
        executor.queue().enqueue(false, Nanos::default());
    }
    let model = WithHandler::new(executor, |last, cx| _ = last.then(|| cx.stop()));
    let mut pacer = Pacer::free(model, Rate::REAL_TIME);
    let sample = share_of_a_core(|| while pacer.tick().expect("no handler fails").is_some() {});
    assert_eq!(pacer.model().executor.stats().events, 65);
    sample
}

pub fn cases() -> [Case; 2] {
    [
        Case::new("paced/late p99/10k players at 128 Hz")
            .with("Pacer, 2 threads", || lateness(10_000, 128))
            .with("thread::sleep, no work", || bare_lateness(128)),
        Case::new("paced/processor time in 100 ns")
            .with("1 player at 20 Hz", || {
                share_of_a_core(|| drop(play(&mut serve(1, 20), 20 * IDLE_SECONDS)))
            })
            .with("free-running, nothing due", nothing_due),
    ]
}
