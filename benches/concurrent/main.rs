//! `ConcurrentEventQueue` beside a bare skiplist and queues behind a mutex.

mod operations;
mod peers;
mod workloads;

use cotick_benches::Case;
use cotick_benches::serial::{Buckets, Heap, Quaternary};
use parking_lot::Mutex;

use peers::{BareSkipMap, Cotick};
use workloads::{Feed, Times, fill_then_drain, hold, stream, tail};

/// Adds each queue to a case, running `$workload::<Queue>($arguments)`.
macro_rules! everyone {
    ($case:expr, $workload:ident $arguments:tt) => {
        $case
            .with("cotick", move || $workload::<Cotick> $arguments)
            .with("SkipMap", move || $workload::<BareSkipMap> $arguments)
            .with("Mutex<BinaryHeap>", move || $workload::<Mutex<Heap<_>>> $arguments)
            .with("Mutex<4-ary heap>", move || $workload::<Mutex<Quaternary<_>>> $arguments)
            .with("Mutex<BTreeMap>", move || $workload::<Mutex<Buckets<_>>> $arguments)
    };
}

/// The same for a workload that can buffer: ours with producers, then the peers without and with.
macro_rules! buffered {
    ($case:expr, $workload:ident($($argument:expr),*)) => {
        $case
            .with("cotick producers", move || $workload::<Cotick>(Feed::Buffered, $($argument),*))
            .with("Mutex<4-ary heap>", move || {
                $workload::<Mutex<Quaternary<_>>>(Feed::Single, $($argument),*)
            })
            .with("Mutex<BTreeMap>", move || $workload::<Mutex<Buckets<_>>>(Feed::Single, $($argument),*))
            .with("Mutex<4-ary heap>, buffered", move || {
                $workload::<Mutex<Quaternary<_>>>(Feed::Buffered, $($argument),*)
            })
            .with("Mutex<BTreeMap>, buffered", move || {
                $workload::<Mutex<Buckets<_>>>(Feed::Buffered, $($argument),*)
            })
    };
}

fn main() {
    let mut cases = Vec::new();
    for times in [Times::Sixteen, Times::Distinct, Times::Ascending] {
        let case = Case::new(format!("fill-drain/single/{times}"));
        cases.push(everyone!(case, fill_then_drain(Feed::Single, times)));
        let case = Case::new(format!("fill-drain/producers/{times}"));
        cases.push(buffered!(case, fill_then_drain(times)));
    }
    for threads in [2, 8] {
        for times in [Times::Sixteen, Times::Distinct] {
            let case = Case::new(format!("stream/single/{times}/{threads}"));
            cases.push(everyone!(case, stream(Feed::Single, times, threads)));
            let case = Case::new(format!("stream/producers/{times}/{threads}"));
            cases.push(buffered!(case, stream(times, threads)));
            let case = Case::new(format!("hold/{times}/{threads}"));
            cases.push(everyone!(case, hold(times, threads)));
            for (name, share) in [("p50", 0.5), ("p99", 0.99), ("p99.99", 0.9999)] {
                let case = Case::new(format!("tail/{times}/{threads}/{name}"));
                cases.push(everyone!(case, tail(times, threads, share)));
            }
        }
    }
    cotick_benches::run(cases.into_iter().chain(operations::cases()));
}
