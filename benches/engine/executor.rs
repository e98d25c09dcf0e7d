//! `Executor`, with handlers that do some work and then schedule their event again.

use std::hint::black_box;

use cotick::{Executor, ExecutorContext, Outcome, after};
use cotick_benches::random::draw;
use cotick_benches::serial::{Buckets, Heap, Queue};
use cotick_benches::{Case, Sample};

#[derive(Clone, Copy)]
struct Load {
    pending: u64,
    /// The number of distinct times, and the delay.
    times: u64,
    work: u64,
    /// How often each event runs.
    laps: u64,
}

impl Load {
    #[inline]
    fn handle(self, mut event: u64) -> u64 {
        for _ in 0..self.work {
            event = draw(&mut event);
        }
        event
    }

    fn on_executor(self, threads: usize, stepping: bool) -> impl FnMut() -> Sample {
        move || {
            let mut executor = Executor::new().threads(threads);
            for event in 0..self.pending {
                executor.queue().enqueue(event, event % self.times);
            }
            let handler = |event, cx: &mut ExecutorContext<u64>| {
                cx.schedule(self.handle(event), after(self.times))
            };
            let events = self.laps * self.pending;
            Sample::of(|| {
                while stepping && executor.stats().events < events {
                    assert_eq!(executor.step(handler), Ok(Outcome::Paused));
                }
                executor.run_until(self.laps * self.times, handler).unwrap();
                assert_eq!(executor.stats().events, events);
                events
            })
        }
    }

    fn on_loop<Q: Queue<u64>>(self) -> impl FnMut() -> Sample {
        move || {
            let mut queue = Q::default();
            (0..self.pending).for_each(|event| queue.push(event % self.times, event));
            Sample::of(|| {
                for _ in 0..self.laps * self.pending {
                    let (time, event) = queue.pop().unwrap();
                    queue.push(time + self.times, self.handle(event));
                }
                black_box(&queue);
                self.laps * self.pending
            })
        }
    }

    fn case(self, name: &str, stepping: bool) -> Case {
        Case::new(format!("executor/{name}"))
            .with("cotick, 2 threads", self.on_executor(2, stepping))
            .with("cotick, 1 thread", self.on_executor(1, stepping))
            .with("BinaryHeap", self.on_loop::<Heap<_>>())
            .with("BTreeMap buckets", self.on_loop::<Buckets<_>>())
    }
}

pub fn cases() -> Vec<Case> {
    let empty = Load {
        pending: 4096,
        times: 16,
        work: 0,
        laps: 500,
    };
    vec![
        empty.case("empty", false),
        Load { laps: 1, ..empty }.case("empty, once from the concurrent queue", false),
        Load {
            pending: 1 << 20,
            laps: 8,
            ..empty
        }
        .case("empty, a million pending", false),
        Load {
            work: 30,
            laps: 200,
            ..empty
        }
        .case("light work", false),
        Load {
            work: 600,
            laps: 20,
            ..empty
        }
        .case("heavy work", false),
        Load {
            times: 4096,
            ..empty
        }
        .case("distinct times", false),
        empty.case("stepping", true),
    ]
}
