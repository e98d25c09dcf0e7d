//! Memory follows what exists, and not what has happened.

use cotick::process::first;

use crate::{Env, run};

fn peak_bytes(run: impl FnOnce()) -> u64 {
    let counts = allocation_counter::measure(run);
    assert_eq!(counts.bytes_current, 0, "something leaked");
    counts.bytes_max
}

#[test]
fn a_waiting_process_takes_under_400_bytes() {
    // A million is just below a power of two too, so the tables are as full.
    const PROCESSES: u64 = 15_625;
    for way in 0..3 {
        let main = async move |env: Env| {
            let desk = env.resource(0);
            for delay in 0..PROCESSES {
                env.spawn(async move {
                    match way {
                        0 => env.sleep(2 + delay).await,
                        1 => drop(desk.acquire().await),
                        _ => drop(env.within(2 + delay, desk.acquire()).await),
                    }
                });
            }
            env.sleep(1).await;
        };
        let each = peak_bytes(|| run(main)) / PROCESSES;
        assert!(each < 400, "{way}: {each}");
    }
}

#[test]
fn a_long_run_takes_no_more_than_a_short_one() {
    let peak = |jobs| {
        let main = async move |env: Env| {
            let (closed, never, flag) = (env.resource(0), env.signal::<()>(), env.shared(false));
            env.spawn(closed.acquire());
            let parent = env.current();
            for _ in 0..jobs {
                let (done, tray) = (env.signal(), env.store::<u8>());
                let waits = first(first(never.wait(), parent.ended()), flag.until(|&set| set));
                let waits = first(waits, first(closed.acquire(), tray.get()));
                let job =
                    env.spawn(env.interruptible(env.within(1_000_000, first(done.wait(), waits))));
                env.spawn(env.sleep(1_000_000)).cancel();
                env.sleep(1).await;
                done.fire(());
                job.await;
                tray.free();
            }
        };
        peak_bytes(|| run(main))
    };
    assert_eq!(peak(5000), peak(500));
}

#[test]
fn a_process_for_each_customer_allocates_nothing_for_each() {
    let allocations = |customers| {
        let main = async move |env: Env| {
            let desk = env.resource(1);
            for _ in 0..customers {
                env.spawn(async move {
                    let _turn = desk.acquire().await;
                    env.sleep(1).await;
                });
                env.sleep(1).await;
            }
        };
        allocation_counter::measure(|| run(main)).count_total
    };
    assert_eq!(allocations(1000), allocations(100));
}
