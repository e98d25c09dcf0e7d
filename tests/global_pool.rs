//! Rayon's global pool starts once in a process, so each of these tests runs in a process of its own.

use std::process::Command;

use cotick::{Context, Entity, Executor, Placement, Simulation, after};
use rayon::ThreadPoolBuilder;

/// Runs `test` in a child process that has these environment variables.
fn in_own_process(name: &str, variables: &[(&str, &str)], test: fn()) {
    const CHILD: &str = "COTICK_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        return test();
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", name, "--test-threads=1", "--nocapture"])
        .env(CHILD, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(output.status.success() && passed, "{output:?}");
}

/// Runs one batch of four events, and returns the number of workers that it had.
fn workers_of_a_batch(executor: Executor<u32>) -> usize {
    let mut executor = executor.placement(Placement::Even);
    (0..4).for_each(|n| executor.schedule(n, 0).unwrap());
    let mut results = Vec::new();
    executor.step_into(&mut results, |n, _| n * n).unwrap();
    assert_eq!(results, [0, 1, 4, 9]);
    executor.stats().workers.len()
}

struct Ticker;

impl Entity for Ticker {
    type Event = ();

    fn handle(&mut self, (): (), cx: &mut Context<Self>) {
        cx.schedule((), after(1));
    }
}

#[test]
fn only_parallel_work_on_it_starts_the_pool() {
    in_own_process("only_parallel_work_on_it_starts_the_pool", &[], || {
        let mut executor = Executor::new();
        executor.schedule((), 0).unwrap();
        (executor.run_until(100, |(), cx| cx.schedule((), after(1)))).unwrap();
        let mut sim = Simulation::new();
        let ticker = sim.spawn(Ticker);
        sim.send(ticker, (), 0).unwrap();
        sim.run_until(100).unwrap();
        assert_eq!(workers_of_a_batch(Executor::new().threads(2)), 2);

        let builder = ThreadPoolBuilder::new().num_threads(3);
        builder.build_global().expect("the pool has not started");
        assert_eq!(workers_of_a_batch(Executor::new()), 3);
    });
}

/// No address space has room for a stack of this size.
#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn a_pool_that_cannot_start_leaves_the_work_to_the_caller() {
    let name = "a_pool_that_cannot_start_leaves_the_work_to_the_caller";
    in_own_process(name, &[("RUST_MIN_STACK", "1000000000000000000")], || {
        std::panic::set_hook(Box::new(|panic| {
            eprintln!("{panic}");
            std::process::exit(1);
        }));
        assert!(std::thread::Builder::new().spawn(|| ()).is_err());
        assert_eq!(workers_of_a_batch(Executor::new()), 1);

        let error = Executor::new().threads(2).run(|(), _| {}).unwrap_err();
        assert!(
            error.to_string().contains("could not be started"),
            "{error}"
        );
    });
}

#[test]
fn so_does_a_pool_that_the_user_failed_to_start() {
    in_own_process("so_does_a_pool_that_the_user_failed_to_start", &[], || {
        let builder = ThreadPoolBuilder::new().spawn_handler(|_| Err(std::io::Error::other("no")));
        builder.build_global().unwrap_err();
        assert_eq!(workers_of_a_batch(Executor::new()), 1);
    });
}
