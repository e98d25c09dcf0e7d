//! `ConcurrentEventQueue` beside queues behind a mutex, and a bare skiplist.

mod operations;
mod peers;
mod timers;
mod workloads;

use cotick::SortedEventQueue;
use cotick_benches::Case;
use cotick_benches::serial::{Buckets, Quaternary};
use parking_lot::Mutex;

use peers::{BareSkipMap, Cotick, Sorted};
use timers::{LazyHeap, mostly_cancelled};
use workloads::Calls::{Bulk, Single};
use workloads::{Times, fill_then_drain, hold, longest_call, stream, tail};

/// A case in which each queue runs `$workload::<Queue>($arguments)`.
macro_rules! case {
    ($name:literal, $workload:ident $arguments:tt) => {
        Case::new(format!($name))
            .with("cotick", move || $workload::<Cotick> $arguments)
            .with("Mutex<4-ary heap>", move || $workload::<Mutex<Quaternary<_>>> $arguments)
            .with("Mutex<BTreeMap>", move || $workload::<Mutex<Buckets<_>>> $arguments)
            .with("Mutex<SortedEventQueue>", move || $workload::<Mutex<Sorted>> $arguments)
    };
}

fn main() {
    let mut cases = Vec::new();
    for times in [Times::Sixteen, Times::Distinct, Times::Ascending] {
        cases.extend([
            case!("single/fill-drain/{times}", fill_then_drain(Single, times))
                .with("SkipMap", move || {
                    fill_then_drain::<BareSkipMap>(Single, times)
                }),
            case!("bulk/fill-drain/{times}", fill_then_drain(Bulk, times)),
        ]);
        for threads in [2, 8] {
            cases.extend([
                case!(
                    "single/stream/{times}/{threads}",
                    stream(Single, times, threads)
                ),
                case!(
                    "bulk/stream/{times}/{threads}",
                    stream(Bulk, times, threads)
                ),
            ]);
        }
    }
    for times in [Times::Sixteen, Times::Distinct] {
        for (size, pending) in [("16", 16), ("4k", 4096), ("1M", 1_000_000)] {
            for threads in [1, 2] {
                cases.push(case!(
                    "single/hold-{size}/{times}/{threads}",
                    hold(times, pending, threads)
                ));
            }
        }
        for threads in [2, 8] {
            for (name, share) in [("p50", 0.5), ("p99", 0.99), ("p99.99", 0.9999)] {
                cases.push(case!(
                    "tail/{threads}/{times}/{name}",
                    tail(times, threads, share)
                ));
            }
        }
        cases.push(case!("longest-call/{times}", longest_call(times)));
    }
    for threads in [1, 2] {
        cases.push(
            Case::new(format!("mostly-cancelled/{threads}"))
                .with("cotick", move || mostly_cancelled::<Cotick>(threads))
                .with("Mutex<lazy 4-ary heap>", move || {
                    mostly_cancelled::<Mutex<LazyHeap>>(threads)
                })
                .with("Mutex<SortedEventQueue>", move || {
                    mostly_cancelled::<Mutex<SortedEventQueue<_>>>(threads)
                }),
        );
    }
    cotick_benches::run(cases.into_iter().chain(operations::cases()));
}
