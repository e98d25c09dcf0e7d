//! A simulation's keyed events beside tokio's `DelayQueue`, on one thread.
//!
//! Deadlines are whole milliseconds within a minute, and timers are cancelled in random order. The
//! simulation's belong to 1,000 entities, and expire into their handlers. A first cycle is not timed.

use std::task::{Poll, Waker};
use std::time::Duration;

use cotick::realtime::Checksum;
use cotick::{Context, Entity, EntityId, EventKey, Simulation, after};
use cotick_benches::{Case, Sample};
use tokio_util::time::DelayQueue;

const ENTITIES: u64 = 1000;
const MINUTE: u64 = 60_000;

/// The samples of the steps of a cycle, in this order: insert, cancel, insert again, expire.
const STEPS: [(&str, usize); 3] = [("insert", 0), ("cancel", 1), ("expire", 3)];
type Cycle = [Sample; 4];

fn delays(timers: u64) -> Vec<u64> {
    Vec::from_iter((0..timers).map(|timer| 1 + Checksum::of([timer]) % (MINUTE - 1000)))
}

fn shuffle<K>(keys: &mut [K]) {
    for at in 1..keys.len() {
        keys.swap(at, Checksum::of([at, 0]) as usize % (at + 1));
    }
}

fn time(timers: u64, work: impl FnOnce()) -> Sample {
    Sample::of(|| {
        work();
        timers
    })
}

/// The sum of the timers that a cycle gets back, once by cancelling and once by expiry.
fn expected(timers: u64) -> u64 {
    timers * (timers - 1)
}

#[derive(Default)]
struct Holder {
    timers: Vec<(u64, u64)>,
    keys: Vec<EventKey>,
    sum: u64,
}

#[derive(Clone, Copy)]
enum Event {
    Timer(u64),
    Insert,
    Cancel,
}

impl Event {
    fn timer(event: Option<Self>) -> u64 {
        match event {
            Some(Self::Timer(timer)) => timer,
            _ => panic!("a timer was lost"),
        }
    }
}

impl Entity for Holder {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self>) {
        match event {
            Event::Timer(timer) => self.sum += timer,
            Event::Insert => {
                let insert = |&(timer, ms)| cx.send_keyed(cx.id(), Event::Timer(timer), after(ms));
                self.keys.clear();
                self.keys.extend(self.timers.iter().map(insert));
            }
            Event::Cancel => {
                let cancelled = self.keys.iter().map(|&key| Event::timer(cx.cancel(key)));
                self.sum += cancelled.sum::<u64>();
            }
        }
    }
}

fn simulation(timers: u64, in_handlers: bool) -> Cycle {
    let delays = delays(timers);
    let holder = |timer| EntityId::new(timer % ENTITIES);
    let mut world = Simulation::new().threads(1);
    world.extend((0..ENTITIES).map(|_| Holder::default()));
    for (timer, &ms) in (0..).zip(&delays) {
        world[holder(timer)].timers.push((timer, ms));
    }
    let tell_all = |world: &mut Simulation<Holder>, event| {
        for id in (0..ENTITIES).map(holder) {
            world.send(id, event, after(0)).expect("it is not past");
        }
        world.step().expect("no handler fails");
    };
    let insert = |world: &mut Simulation<Holder>, keys: &mut Vec<EventKey>| {
        if in_handlers {
            return tell_all(world, Event::Insert);
        }
        keys.clear();
        keys.extend((0..).zip(&delays).map(|(timer, &ms)| {
            let sent = world.send_keyed(holder(timer), Event::Timer(timer), after(ms));
            sent.expect("it is not past")
        }));
    };
    let (mut keys, mut sum) = (Vec::new(), 0);
    let [_, cycle] = [(); 2].map(|()| {
        let inserted = time(timers, || insert(&mut world, &mut keys));
        shuffle(&mut keys);
        (world.entities_mut()).for_each(|(_, holder)| shuffle(&mut holder.keys));
        let cancelled = time(timers, || {
            if in_handlers {
                tell_all(&mut world, Event::Cancel);
            }
            let cancelled = keys.iter().map(|&key| Event::timer(world.cancel(key)));
            sum += cancelled.sum::<u64>();
        });
        let again = time(timers, || insert(&mut world, &mut keys));
        let end = world.now() + MINUTE;
        let expired = time(timers, || {
            _ = world.run_until(end).expect("no handler fails")
        });
        [inserted, cancelled, again, expired]
    });
    sum += world.entities().map(|(_, holder)| holder.sum).sum::<u64>();
    assert_eq!(sum, 2 * expected(timers));
    cycle
}

async fn delay_queue_cycle(queue: &mut DelayQueue<u64>, delays: &[u64]) -> Cycle {
    let (timers, now) = (delays.len() as u64, tokio::time::Instant::now());
    let deadlines = Vec::from_iter(delays.iter().map(|&ms| now + Duration::from_millis(ms)));
    let (mut keys, mut sum) = (vec![None; delays.len()], 0);
    let insert = |queue: &mut DelayQueue<u64>, keys: &mut [_]| {
        for ((timer, &deadline), key) in (0..).zip(&deadlines).zip(keys) {
            *key = Some(queue.insert_at(timer, deadline));
        }
    };
    let inserted = time(timers, || insert(queue, &mut keys));
    shuffle(&mut keys);
    let cancelled = time(timers, || {
        let cancelled = keys.iter().flatten().map(|key| queue.remove(key));
        sum += cancelled.map(|timer| timer.into_inner()).sum::<u64>();
    });
    let again = time(timers, || insert(queue, &mut keys));
    tokio::time::advance(Duration::from_millis(MINUTE)).await;
    let expired = time(timers, || {
        let mut cx = std::task::Context::from_waker(Waker::noop());
        while let Poll::Ready(Some(timer)) = queue.poll_expired(&mut cx) {
            sum += timer.into_inner();
        }
    });
    assert_eq!(sum, expected(timers));
    [inserted, cancelled, again, expired]
}

fn delay_queue(timers: u64) -> Cycle {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build();
    // Unconstrained, or tokio's budget would hold back all but the first timers.
    let cycles = tokio::task::unconstrained(async {
        let (mut queue, delays) = (DelayQueue::new(), delays(timers));
        delay_queue_cycle(&mut queue, &delays).await;
        delay_queue_cycle(&mut queue, &delays).await
    });
    runtime.expect("the runtime starts").block_on(cycles)
}

pub fn cases() -> impl Iterator<Item = Case> {
    let sizes = [(100_000, "100k"), (1_000_000, "1M")].into_iter();
    sizes.flat_map(|(timers, size)| {
        STEPS.map(|(name, step)| {
            Case::new(format!("timers/{size}/{name}"))
                .with("DelayQueue", move || delay_queue(timers)[step])
                .with("Simulation, by its owner", move || {
                    simulation(timers, false)[step]
                })
                .with("Simulation, in handlers", move || {
                    simulation(timers, true)[step]
                })
        })
    })
}
