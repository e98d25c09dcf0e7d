//! The workloads on odem-rs.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::pin;
use std::time::Instant;

use cotick::Random;
use odem_rs::prelude::*;
use rand_core::{Rng, TryRng};

use crate::workloads::{ARRIVAL_RATE, Outcome, SEED, Workload, exponential};

/// Its two ways to make many processes.
#[derive(Clone, Copy)]
pub enum Spawning {
    /// From a pool, which reuses their memory.
    Jobs,
    Agents,
}

/// A stream with its next number drawn already, as those of cotick's processes have, which is faster.
struct Prefetched(u64, Random);

impl Prefetched {
    fn new(name: &str) -> Self {
        let mut random = Random::new(SEED, name);
        Self(random.next_u64(), random)
    }
}

impl TryRng for Prefetched {
    type Error = Infallible;

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(std::mem::replace(&mut self.0, self.1.next_u64()))
    }

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.next_u64() >> 32) as u32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

#[derive(Config)]
struct Model {
    service: RefCell<Prefetched>,
    server: Facility,
    total_time: Cell<f64>,
    holds: Cell<u64>,
}

fn service_time(sim: &Sim<Model>) -> f64 {
    exponential(&mut *sim.global().service.borrow_mut(), 1.0)
}

fn depart(sim: &Sim<Model>, arrival: f64) {
    let total = &sim.global().total_time;
    total.set(total.get() + (sim.now() - arrival));
}

async fn customer(sim: &Sim<Model>) {
    let arrival = sim.now();
    let turn = sim.global().server.seize().await;
    sim.advance(service_time(sim)).await;
    depart(sim, arrival);
    turn.release();
}

async fn holder(sim: &Sim<Model>) {
    let holds = &sim.global().holds;
    loop {
        sim.advance(service_time(sim)).await;
        holds.set(holds.get() + 1);
    }
}

struct Customer;

impl Behavior<Model> for Customer {
    type Output = ();

    fn actions(&self, sim: &Sim<Model>) -> impl Future<Output = ()> {
        customer(sim)
    }
}

struct Holder;

impl Behavior<Model> for Holder {
    type Output = ();

    fn actions(&self, sim: &Sim<Model>) -> impl Future<Output = ()> {
        holder(sim)
    }
}

async fn main(sim: &Sim<Model>, workload: Workload, spawning: Spawning, count: u64) -> Outcome {
    let start = Instant::now();
    let outcome = |count, total_time: f64| Outcome {
        count,
        mean_time: total_time / count as f64,
        elapsed: start.elapsed(),
    };
    let mut arrivals = Prefetched::new("arrivals");
    let mut gap = move || exponential(&mut arrivals, ARRIVAL_RATE);
    match workload {
        Workload::Store => {
            let (sender, receiver) = channel(VecDeque::new());
            let source = pin!(Job::new(async move {
                for _ in 0..count {
                    sim.advance(gap()).await;
                    sender.send(sim.now()).await.unwrap();
                }
            }));
            sim.activate(source);
            for _ in 0..count {
                let arrival = receiver.recv().await.unwrap();
                sim.advance(service_time(sim)).await;
                depart(sim, arrival);
            }
            outcome(count, sim.global().total_time.get())
        }
        Workload::Resource => {
            let pool = pin!(Pool::dynamic().with(Job::new));
            for _ in 0..count {
                sim.advance(gap()).await;
                match spawning {
                    Spawning::Jobs => drop(sim.activate(pool.alloc(customer(sim)))),
                    Spawning::Agents => drop(sim.spawn(Customer)),
                }
            }
            // The last customer joins the queue first.
            sim.advance(1e-6).await;
            sim.global().server.seize().await.release();
            outcome(count, sim.global().total_time.get())
        }
        Workload::Hold(processes) => {
            let pool = pin!(Pool::dynamic().with(Job::new));
            for _ in 0..processes {
                match spawning {
                    Spawning::Jobs => drop(sim.activate(pool.alloc(holder(sim)))),
                    Spawning::Agents => drop(sim.spawn(Holder)),
                }
            }
            sim.advance(count as f64 / f64::from(processes)).await;
            outcome(sim.global().holds.get(), sim.now() * f64::from(processes))
        }
    }
}

pub fn run(workload: Workload, spawning: Spawning, count: u64) -> Outcome {
    let model = Model {
        service: Prefetched::new("service").into(),
        server: Facility::default(),
        total_time: Cell::default(),
        holds: Cell::default(),
    };
    let outcome = Simulator::new(model).run(async |sim| main(sim, workload, spawning, count).await);
    outcome.unwrap()
}
