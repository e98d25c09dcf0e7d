//! What resources do that SimPy's do not, and the ties that differ.

use cotick::process::{Process, Resource, all_of};

use crate::{Env, run};

/// Gives the time of its grant.
fn user(env: Env, resource: Resource, units: u32, hold: u64) -> Process<u64> {
    env.spawn(async move {
        let _turn = resource.acquire().units(units).await;
        let start = env.now();
        env.sleep(hold).await;
        start
    })
}

#[test]
fn a_larger_capacity_serves_at_once_and_a_smaller_waits_for_releases() {
    run(async |env: Env| {
        let desks = env.resource(0);
        let users = [10, 20, 1, 1].map(|hold| user(env, desks, 1, hold));
        env.sleep(5).await;
        desks.set_capacity(2);
        env.sleep(1).await;
        desks.set_capacity(1);
        assert_eq!(
            (desks.capacity(), desks.in_use(), desks.queue_len()),
            (1, 2, 2)
        );
        assert!(desks.try_acquire().is_none());
        assert_eq!(all_of(users).await, [5, 5, 25, 26].map(Some));
        assert!(desks.try_acquire().is_some());
    });
}

#[test]
fn nobody_overtakes_a_large_request_until_it_gives_up() {
    run(async |env: Env| {
        let cores = env.resource(4);
        let first = user(env, cores, 2, 10);
        env.spawn(env.within(3, cores.acquire().units(4)));
        let small = user(env, cores, 1, 1);
        assert_eq!(all_of([first, small]).await, [Some(0), Some(3)]);
    });
}

#[test]
fn preemption_takes_enough_units_or_none() {
    run(async |env: Env| {
        let cores = env.resource(6);
        let take = |units, priority: i32| cores.acquire().units(units).priority(priority);
        let held = [take(2, 0).await, take(3, 5).await, take(1, 9).await];
        let lost = || held.each_ref().map(|grant| grant.preemption().is_some());
        assert!(env.within(1, take(5, 0).preempt()).await.is_none());
        assert_eq!(lost(), [false; 3]);
        let _urgent = take(3, 0).preempt().await;
        assert_eq!(lost(), [false, true, false]);
        assert_eq!(cores.in_use(), 6);
    });
}

#[test]
fn a_process_that_releases_and_asks_again_competes_by_priority() {
    for (priority, expected) in [(-1, 2), (0, 1)] {
        let start = run(async move |env: Env| {
            let desk = env.resource(1);
            let other = user(env, desk, 1, 1);
            for _ in 0..2 {
                let _turn = desk.acquire().priority(priority).await;
                env.sleep(1).await;
            }
            other.await
        });
        assert_eq!(start, Some(expected));
    }
}

#[test]
fn a_grant_can_be_released_by_another_process() {
    run(async |env: Env| {
        let (pallets, belt) = (env.resource(1), env.store());
        belt.put(pallets.acquire().await).await;
        env.spawn(async move {
            env.sleep(4).await;
            drop(belt.get().await);
        });
        assert_eq!(user(env, pallets, 1, 0).await, Some(4));
    });
}

#[test]
fn a_request_that_need_not_wait_does_not_suspend() {
    run(async |env: Env| {
        let other_ran = env.shared(false);
        env.spawn(async move { other_ran.set(true) });
        let _turn = env.resource(1).acquire().await;
        env.store().put(()).await;
        assert!(!other_ran.get());
        env.sleep(0).await;
        assert!(other_ran.get());
    });
}
