//! A bank with one counter, and customers who give up. The source draws everything about a
//! customer, so that all versions see the same ones. The result is the number served.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use cotick::{Context, Entity, EntityId, EventKey, FloatTime, World, after};
use rand::{Rng, RngExt};
use rand_distr::Exp1;

use crate::random::Stream;
use crate::suite::{Run, Setting, Suite};

/// Patience, time of service, and the gap to the next customer.
fn draw(rng: &mut impl Rng) -> [f64; 3] {
    [
        rng.random_range(1.0..3.0),
        12.0 * rng.sample::<f64, _>(Exp1),
        10.0 * rng.sample::<f64, _>(Exp1),
    ]
}

struct Bank;

impl World for Bank {
    type Time = FloatTime;
    type Record = ();
}

const SOURCE: EntityId = EntityId::new(0);
const COUNTER: EntityId = EntityId::new(1);

#[derive(Clone)]
enum Event {
    Arrive,
    Request(EntityId),
    Granted,
    Renege,
    Finish,
    Release(EntityId),
}

/// Each customer is an entity, and so is the counter.
#[derive(Clone)]
enum Actor {
    Source {
        left: u64,
    },
    Counter {
        queue: VecDeque<EntityId>,
        served: u64,
    },
    Customer {
        patience: f64,
        service: f64,
        timeout: Option<EventKey>,
    },
}

impl Entity<Bank> for Actor {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, Bank>) {
        match (self, event) {
            (Actor::Source { left }, _) => {
                let [patience, service, gap] = draw(cx.rng());
                cx.spawn(
                    Actor::Customer {
                        patience,
                        service,
                        timeout: None,
                    },
                    Event::Arrive,
                    after(0.0),
                );
                *left -= 1;
                if *left > 0 {
                    cx.schedule(Event::Arrive, after(gap));
                }
            }
            (
                Actor::Customer {
                    patience, timeout, ..
                },
                Event::Arrive,
            ) => {
                cx.send(COUNTER, Event::Request(cx.id()), after(0.0));
                *timeout = Some(cx.schedule_keyed(Event::Renege, after(*patience)));
            }
            (
                Actor::Customer {
                    service, timeout, ..
                },
                Event::Granted,
            ) => {
                cx.cancel(timeout.unwrap());
                cx.schedule(Event::Finish, after(*service));
            }
            (Actor::Customer { .. }, Event::Renege | Event::Finish) => {
                cx.send(COUNTER, Event::Release(cx.id()), after(0.0));
                cx.despawn();
            }
            (Actor::Counter { queue, .. }, Event::Request(customer)) => {
                if queue.is_empty() {
                    cx.send(customer, Event::Granted, after(0.0));
                }
                queue.push_back(customer);
            }
            (Actor::Counter { queue, served }, Event::Release(customer)) => {
                if queue[0] != customer {
                    return queue.retain(|&other| other != customer);
                }
                queue.pop_front();
                *served += 1;
                if let Some(&next) = queue.front() {
                    cx.send(next, Event::Granted, after(0.0));
                }
            }
            _ => unreachable!(),
        }
    }
}

fn per_customer(customers: u64, setting: Setting) -> Run<u64> {
    let mut sim = setting.simulation(Bank).seed(42);
    sim.spawn(Actor::Source { left: customers });
    sim.spawn(Actor::Counter {
        queue: VecDeque::new(),
        served: 0,
    });
    sim.send(SOURCE, Event::Arrive, after(0.0)).unwrap();
    let run = Run::of(|| sim.run().unwrap());
    let Actor::Counter { served, .. } = sim[COUNTER] else {
        unreachable!()
    };
    run.giving(served).with_stats(sim.stats())
}

#[derive(Clone)]
enum Step {
    Arrive,
    Renege(u64),
    Finish,
}

#[derive(Clone, Default)]
struct Branch {
    left: u64,
    busy: bool,
    queue: VecDeque<(u64, f64, EventKey)>,
    served: u64,
}

impl Entity<Bank> for Branch {
    type Event = Step;

    fn handle(&mut self, step: Step, cx: &mut Context<Self, Bank>) {
        match step {
            Step::Arrive => {
                let [patience, service, gap] = draw(cx.rng());
                self.left -= 1;
                if self.left > 0 {
                    cx.schedule(Step::Arrive, after(gap));
                }
                if std::mem::replace(&mut self.busy, true) {
                    let key = cx.schedule_keyed(Step::Renege(self.left), after(patience));
                    self.queue.push_back((self.left, service, key));
                } else {
                    cx.schedule(Step::Finish, after(service));
                }
            }
            Step::Renege(name) => self.queue.retain(|waiting| waiting.0 != name),
            Step::Finish => {
                self.served += 1;
                self.busy = !self.queue.is_empty();
                if let Some((_, service, key)) = self.queue.pop_front() {
                    cx.cancel(key);
                    cx.schedule(Step::Finish, after(service));
                }
            }
        }
    }
}

fn one_entity(customers: u64, setting: Setting) -> Run<u64> {
    let mut sim = setting.simulation(Bank).seed(42);
    let branch = sim.spawn(Branch {
        left: customers,
        ..Branch::default()
    });
    sim.send(branch, Step::Arrive, after(0.0)).unwrap();
    let run = Run::of(|| sim.run().unwrap());
    run.giving(sim[branch].served).with_stats(sim.stats())
}

fn plain(mut left: u64) -> Run<u64> {
    const ARRIVE: u64 = u64::MAX;
    const FINISH: u64 = u64::MAX - 1; // any other event is the name of a customer who gives up
    let (mut rng, mut queue, mut busy, mut served) =
        (Stream::new(42, 0), VecDeque::new(), false, 0);
    let mut heap = BinaryHeap::from([Reverse((0, ARRIVE))]);
    let run = Run::of(|| {
        while let Some(Reverse((bits, event))) = heap.pop() {
            let mut schedule = |event, delay: f64| {
                heap.push(Reverse(((f64::from_bits(bits) + delay).to_bits(), event)))
            };
            match event {
                ARRIVE => {
                    let [patience, service, gap] = draw(&mut rng);
                    left -= 1;
                    if left > 0 {
                        schedule(ARRIVE, gap);
                    }
                    if std::mem::replace(&mut busy, true) {
                        schedule(left, patience);
                        queue.push_back((left, service));
                    } else {
                        schedule(FINISH, service);
                    }
                }
                FINISH => {
                    served += 1;
                    busy = queue
                        .pop_front()
                        .map(|(_, service)| schedule(FINISH, service))
                        .is_some();
                }
                name => queue.retain(|waiting| waiting.0 != name),
            }
        }
    });
    run.giving(served)
}

pub fn cases(suite: &mut Suite) {
    let customers = suite.length(3_000_000);
    suite
        .case("bank/one-entity")
        .against("heap", || plain(customers))
        .run(|setting| one_entity(customers, setting));
    suite
        .case("bank/entity-each")
        .against("heap", || plain(customers))
        .run(|setting| per_customer(customers, setting));
}
