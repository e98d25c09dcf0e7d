//! Three small models that cost little but their processes.

use std::time::{Duration, Instant};

use cotick::process::{self, Env, Processes};
use cotick::{Simulation, Timed};
use rand::{Rng, RngExt};
use rand_distr::Exp1;

pub const ARRIVAL_RATE: f64 = 0.9;
pub const SEED: u64 = 1;

#[derive(Clone, Copy, Debug)]
pub enum Workload {
    /// An M/M/1 queue as two processes and a store.
    Store,
    /// The same, with a process for each customer.
    Resource,
    /// This many processes, which each wait for one exponential delay after another.
    Hold(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// Customers or holds.
    pub count: u64,
    /// A customer's mean time in the system, or a hold's mean length.
    pub mean_time: f64,
    pub elapsed: Duration,
}

type AnyError = Box<dyn std::error::Error>;

impl Workload {
    /// Runs about `count` customers or holds, with no simulation around them.
    pub fn alone(self, count: u64) -> Result<Outcome, AnyError> {
        Ok(process::run(SEED, move |env| self.main(env, count))?)
    }

    /// The same, as an entity of a simulation.
    pub fn as_entity(self, count: u64) -> Result<Outcome, AnyError> {
        let mut simulation = Simulation::<Processes<(), Timed<_, Outcome>>, _>::default();
        let main = async move |env: Env<_, _>| {
            env.emit(self.main(env, count).await);
            env.stop();
        };
        Processes::new(main).start(&mut simulation)?;
        simulation.run()?;
        let outcome = simulation.drain_records().next();
        outcome.ok_or_else(|| "the workload did not end".into())
    }

    async fn main<R: Send + 'static>(self, env: Model<R>, count: u64) -> Outcome {
        let start = Instant::now();
        let process = match self {
            Self::Store => env.spawn(store(env, count)),
            Self::Resource => env.spawn(resource(env, count)),
            Self::Hold(processes) => env.spawn(hold(env, processes, count)),
        };
        let (count, total_time) = process.await.expect("a failure ends the run");
        Outcome {
            count,
            mean_time: total_time / count as f64,
            elapsed: start.elapsed(),
        }
    }
}

/// `R` is the type of record.
type Model<R> = Env<(), Timed<cotick::FloatTime, R>>;

/// The customers or holds, and their time in all.
type Totals = (u64, f64);

#[inline]
pub fn exponential(mut stream: impl Rng, rate: f64) -> f64 {
    stream.sample::<f64, _>(Exp1) * rate.recip()
}

async fn store<R: Send + 'static>(env: Model<R>, customers: u64) -> Totals {
    let (arrivals, service) = (env.stream("arrivals"), env.stream("service"));
    let line = env.store();
    env.spawn(async move {
        for _ in 0..customers {
            env.sleep(exponential(arrivals, ARRIVAL_RATE)).await;
            line.put(env.now()).await;
        }
    });
    let mut total_time = 0.0;
    for _ in 0..customers {
        let arrival = line.get().await;
        env.sleep(exponential(service, 1.0)).await;
        total_time += env.now() - arrival;
    }
    (customers, total_time)
}

async fn resource<R: Send + 'static>(env: Model<R>, customers: u64) -> Totals {
    let (arrivals, service) = (env.stream("arrivals"), env.stream("service"));
    let (server, total_time) = (env.resource(1), env.shared(0.0));
    for _ in 0..customers {
        env.sleep(exponential(arrivals, ARRIVAL_RATE)).await;
        env.spawn(async move {
            let arrival = env.now();
            let _turn = server.acquire().await;
            env.sleep(exponential(service, 1.0)).await;
            total_time.update(|total| *total += env.now() - arrival);
        });
    }
    env.idle().await;
    (customers, total_time.get())
}

async fn hold<R: Send + 'static>(env: Model<R>, processes: u32, holds: u64) -> Totals {
    let (service, count) = (env.stream("service"), env.shared(0));
    for _ in 0..processes {
        env.spawn(async move {
            loop {
                env.sleep(exponential(service, 1.0)).await;
                count.update(|count| *count += 1);
            }
        });
    }
    env.sleep(holds as f64 / f64::from(processes)).await;
    (count.get(), env.now() * f64::from(processes))
}
