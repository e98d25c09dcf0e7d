//! Ten machines that break down, and one mechanic, who drops other chores to mend them.

use cotick::process::{self, Env, ProcessError, ProcessId, Resource, Shared};
use rand::RngExt;
use rand_distr::Exp1;

async fn machine(env: Env, mechanic: Resource, parts: Shared<u32>) {
    env.spawn(wear(env, env.current()));
    loop {
        let mut done_at = env.now() + env.rng().random_range(8.0..12.0);
        while env.interruptible(env.sleep_until(done_at)).await.is_err() {
            let left = done_at - env.now();
            let _repair = mechanic.acquire().priority(1).preempt().await;
            env.sleep(30.0).await;
            done_at = env.now() + left;
            env.spawn(wear(env, env.current()));
        }
        parts.update(|count| *count += 1);
    }
}

async fn wear(env: Env, machine: ProcessId) {
    env.sleep(300.0 * env.rng().sample::<f64, _>(Exp1)).await;
    machine.interrupt("broken");
}

async fn chores(env: Env, mechanic: Resource, done: Shared<u32>) {
    loop {
        let mut left: f64 = 30.0;
        while left > 0.0 {
            let turn = mechanic.acquire().priority(2).await;
            let end = env.now() + left;
            let _ = turn.unless_preempted(env.sleep_until(end)).await;
            left = end - env.now();
        }
        done.update(|count| *count += 1);
    }
}

async fn shop(env: Env) -> (u32, u32) {
    let (mechanic, parts, done) = (env.resource(1), env.shared(0), env.shared(0));
    for _ in 0..10 {
        env.spawn(machine(env, mechanic, parts));
    }
    env.spawn(chores(env, mechanic, done));
    env.sleep(28.0 * 24.0 * 60.0).await;
    (parts.get(), done.get())
}

fn main() -> Result<(), ProcessError> {
    let (parts, chores) = process::run(42, shop)?;
    println!("in four weeks: {parts} parts and {chores} chores");
    Ok(())
}

/// `benches/processes/machine_shop.py`, with other random numbers, gives 32,860 and 217.
#[test]
fn output_is_near_simpys() {
    let (parts, chores) = process::run(42, shop).unwrap();
    assert!((32_000..35_000).contains(&parts), "{parts}");
    assert!((150..320).contains(&chores), "{chores}");
}
