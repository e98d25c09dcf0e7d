//! Clients whose requests are answered nine times in ten, which cancels their timeouts.

use cotick::{Context, Entity, EntityId, EventKey, Simulation, after};
use cotick_benches::random::{draw, seed};
use cotick_benches::serial::{Heap, Queue};
use cotick_benches::{Case, Sample};

const TIMEOUT: u64 = 100;
/// The mean time from one request to the next.
const CYCLE: u64 = 18;

/// How long the next reply takes, if it comes.
#[inline]
fn reply_delay(state: &mut u64) -> Option<u64> {
    let x = draw(state);
    (x >= u64::MAX / 10).then_some(1 + x % 16)
}

struct Client {
    state: u64,
    timeout: Option<EventKey>,
}

impl Entity for Client {
    /// A reply or a timeout. Either leads to the next request.
    type Event = ();

    #[inline]
    fn handle(&mut self, (): (), cx: &mut Context<Self>) {
        self.timeout.and_then(|key| cx.cancel(key));
        self.timeout = Some(cx.schedule_keyed((), after(TIMEOUT)));
        if let Some(delay) = reply_delay(&mut self.state) {
            cx.schedule((), after(delay));
        }
    }
}

fn on_engine(clients: u64, until: u64, threads: usize) -> Sample {
    let mut simulation = Simulation::new().threads(threads);
    simulation.extend((0..clients).map(|id| Client {
        state: seed(id),
        timeout: None,
    }));
    for id in 0..clients {
        simulation.send(EntityId::new(id), (), id % 16).unwrap();
    }
    let sample = Sample::of(|| {
        simulation.run_until(until).unwrap();
        simulation.stats().events
    });
    assert!(simulation.pending() as u64 <= 2 * clients);
    sample
}

/// An event names its request, and is skipped if the client has moved on.
fn on_lazy_heap(clients: u64, until: u64) -> Sample {
    let mut states: Vec<_> = (0..clients).map(|id| (seed(id), 0u32)).collect();
    let mut heap = Heap::default();
    (0..clients).for_each(|id| heap.push(id % 16, (id as u32, 0)));
    Sample::of(|| {
        let mut events = 0;
        while let Some((now, (id, request))) = heap.pop().filter(|&(time, _)| time < until) {
            let (state, current) = &mut states[id as usize];
            if request == *current {
                events += 1;
                *current += 1;
                heap.push(now + TIMEOUT, (id, *current));
                if let Some(delay) = reply_delay(state) {
                    heap.push(now + delay, (id, *current));
                }
            }
        }
        events
    })
}

pub fn cases() -> Vec<Case> {
    let case = |clients: u64| {
        let until = (2_000_000 / clients * CYCLE).max(3 * TIMEOUT);
        Case::new(format!("timeouts/{clients}"))
            .with("cotick, 2 threads", move || on_engine(clients, until, 2))
            .with("cotick, 1 thread", move || on_engine(clients, until, 1))
            .with("BinaryHeap, lazy", move || on_lazy_heap(clients, until))
    };
    [1024, 65_536].map(case).into()
}
