//! Each operation alone, at two sizes. The ratio is that of the cost per event, so a quadratic
//! pattern would show as 10. The `queues` target sets these operations beside a peer.

use std::hint::black_box;
use std::thread;

use cotick::{ConcurrentKey, Wakeup};
use cotick_benches::{Case, Sample};

use crate::peers::Cotick;
use crate::workloads::Times;

type Pattern = fn(u64) -> u64;

const PATTERNS: [(&str, Pattern); 4] = [
    ("equal", |_| 7),
    ("ascending", |event| event),
    ("descending", |event| (1 << 40) - event),
    ("scattered", |event| Times::Distinct.of(event) >> 1),
];

/// A queue of `size` events, and their keys in a scattered order.
struct Filled {
    queue: Cotick,
    keys: Vec<(ConcurrentKey, u64)>,
    size: u64,
    time: Pattern,
}

impl Filled {
    fn new(size: u64, time: Pattern) -> Self {
        let queue = Cotick::new();
        let enqueue = |event| (queue.enqueue(event, time(event)), event);
        let mut keys: Vec<_> = (0..size).map(enqueue).collect();
        keys.sort_by_cached_key(|&(_, event)| Times::Distinct.of(!event));
        Self {
            queue,
            keys,
            size,
            time,
        }
    }

    /// Counts the events for which `call`, given the key and the time, is true.
    fn each(&self, call: impl Fn(ConcurrentKey, u64) -> bool) -> usize {
        let passes = |&&(key, event): &&(_, u64)| call(key, (self.time)(event));
        self.keys.iter().filter(passes).count()
    }
}

/// Each handles every event once, and gives how many it did.
type Operation = fn(&mut Filled) -> usize;

const OPERATIONS: [(&str, Operation); 16] = [
    ("enqueue", |f| {
        (f.size..2 * f.size).for_each(|event| _ = f.queue.enqueue(event, (f.time)(event)));
        f.queue.len() / 2
    }),
    ("producer", |f| {
        (f.queue).extend((f.size..2 * f.size).map(|event| ((f.time)(event), event)));
        f.queue.len() / 2
    }),
    ("dequeue", |f| {
        std::iter::from_fn(|| f.queue.dequeue()).count()
    }),
    ("dequeue_all", |f| {
        let batches = std::iter::from_fn(|| f.queue.dequeue_all());
        batches.map(|(_, events)| events.len()).sum()
    }),
    ("dequeue_all_at", |f| {
        let take = |&(_, event): &(_, u64)| f.queue.dequeue_all_at((f.time)(event)).len();
        f.keys.iter().map(take).sum()
    }),
    ("dequeue_through", |f| {
        f.queue.dequeue_through(u64::MAX).len()
    }),
    ("early-burst", |f| {
        f.each(|_, _| {
            f.queue.enqueue(0, 0);
            f.queue.dequeue().is_some_and(|(time, _)| time == 0)
        })
    }),
    ("cancel", |f| f.each(|key, _| f.queue.cancel(key).is_some())),
    ("reschedule", |f| {
        f.each(|key, time| f.queue.reschedule(key, time + 1).is_some())
    }),
    ("min_time", |f| {
        f.each(|_, time| f.queue.min_time() <= Some(time))
    }),
    ("next_time_after", |f| {
        f.each(|_, time| f.queue.next_time_after(time).is_none_or(|next| next > time))
    }),
    ("len", |f| f.each(|_, _| f.queue.len() as u64 == f.size)),
    ("iter", |f| f.queue.iter().map(black_box).count()),
    ("time_of-absent", |f| {
        f.queue.time_of(&u64::MAX).map_or(f.keys.len(), |_| 0)
    }),
    ("remove-absent", |f| {
        f.queue.remove(&u64::MAX).map_or(f.keys.len(), |_| 0)
    }),
    ("clear", |f| {
        f.queue.clear();
        f.keys.len() - f.queue.len()
    }),
];

fn measure(operation: Operation, time: Pattern, size: u64) -> Sample {
    let mut filled = Filled::new(size, time);
    let sample = Sample::of(|| operation(&mut filled) as u64);
    assert_eq!(sample.operations, size);
    sample
}

/// Two threads pass one event back and forth, each asleep until it arrives.
fn hand_over() -> Sample {
    const PASSES: u64 = 2000;
    let relay = |from: &Cotick, to: &Cotick| {
        for _ in 0..PASSES {
            assert_eq!(from.waiter().wait(.., None), Wakeup::Ready(0));
            to.enqueue(from.dequeue().unwrap().1, 0);
        }
    };
    let (here, there) = (Cotick::new(), Cotick::new());
    here.enqueue(0, 0);
    Sample::of(|| {
        thread::scope(|scope| {
            scope.spawn(|| relay(&there, &here));
            relay(&here, &there);
        });
        2 * PASSES
    })
}

fn on_empty(call: impl Fn(&Cotick)) -> Sample {
    const CALLS: u64 = 1_000_000;
    let queue = Cotick::new();
    Sample::of(|| {
        (0..CALLS)
            .map(|_| call(black_box(&queue)))
            .fold(0, |calls, ()| calls + 1)
    })
}

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("alone/wait").with("sleep and be woken", hand_over),
        Case::new("alone/empty")
            .with("min_time", || {
                on_empty(|queue| assert_eq!(queue.min_time(), None))
            })
            .with("dequeue", || {
                on_empty(|queue| assert_eq!(queue.dequeue(), None))
            })
            .with("wake", || on_empty(Cotick::wake)),
    ];
    for (name, operation) in OPERATIONS {
        for (pattern, time) in PATTERNS {
            cases.push(
                Case::new(format!("alone/{name}/{pattern}"))
                    .with("10,000 events", move || measure(operation, time, 10_000))
                    .with("100,000 events", move || measure(operation, time, 100_000)),
            );
        }
    }
    cases
}
