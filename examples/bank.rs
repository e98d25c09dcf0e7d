//! A bank with one counter, whose customers give up when they have waited too long.

use cotick::process::{self, Env, ProcessError, Resource, SharedTally};
use rand::RngExt;
use rand_distr::Exp1;

async fn customer(env: Env, counter: Resource, waits: SharedTally) {
    let arrival = env.now();
    let patience = env.rng().random_range(1.0..3.0);
    if let Some(_turn) = env.within(patience, counter.acquire()).await {
        waits.record(env.now() - arrival);
        env.sleep(12.0 * env.rng().sample::<f64, _>(Exp1)).await;
    }
}

async fn bank(env: Env) -> (u64, f64) {
    let (counter, waits) = (env.resource(1), env.tally());
    for _ in 0..10_000 {
        env.spawn(customer(env, counter, waits));
        env.sleep(10.0 * env.rng().sample::<f64, _>(Exp1)).await;
    }
    env.idle().await;
    (waits.get().count(), waits.get().mean())
}

fn main() -> Result<(), ProcessError> {
    let (served, wait) = process::run(42, bank)?;
    println!("{served} were served, after {wait:.2} minutes on average");
    Ok(())
}

/// `benches/processes/bank.py`, with other random numbers, serves 4,961 after 0.18 minutes.
#[test]
fn about_half_are_served() {
    let (served, wait) = process::run(42, bank).unwrap();
    assert!((4600..5200).contains(&served), "{served}");
    assert!((0.1..0.25).contains(&wait), "{wait}");
}
