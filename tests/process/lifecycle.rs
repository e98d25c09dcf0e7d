//! Spawning, interrupting, cancelling, signals and conditions.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use cotick::process::{self, Shared, all_of};
use cotick::{Nanos, Timed};
use rand::RngExt;

use crate::{Env, run};

#[test]
fn a_cancelled_process_releases_what_it_holds_and_waits_for() {
    run(async |env: Env| {
        let (desk, store) = (env.resource(1), env.store::<u8>());
        let worker = env.spawn(async move {
            let _turn = desk.acquire().await;
            env.within(100, store.get()).await
        });
        let id = worker.id();
        env.sleep(1).await;
        assert!(worker.cancel() && !id.is_alive() && !id.cancel() && !id.interrupt(()));
        assert_eq!(worker.await, None);
        store.put(1).await;
        env.idle().await;
        assert_eq!((env.now(), desk.in_use(), store.len()), (1, 0, 1));
    });
}

#[test]
fn a_process_can_be_cancelled_before_it_starts_or_by_itself() {
    run(async |env: Env| {
        let steps = env.shared(0);
        let unborn = env.spawn(async move { steps.set(100) });
        unborn.cancel();
        let quitter = env.spawn(async move {
            env.current().cancel();
            steps.update(|steps| *steps += 1);
            env.sleep(0).await;
            steps.set(100);
        });
        assert_eq!((unborn.await, quitter.await, steps.get()), (None, None, 1));
    });
}

#[test]
fn an_old_id_does_not_name_a_later_process() {
    run(async |env: Env| {
        let old = env.spawn(async {}).id();
        old.ended().await;
        let later = env.spawn(env.sleep(1));
        assert!(!old.cancel());
        assert_eq!(later.await, Some(()));
    });
}

#[test]
fn interrupts_are_kept_in_order_for_the_innermost_interruptible_wait() {
    run(async |env: Env| {
        let worker = env.spawn(async move {
            env.sleep(5).await;
            let cause = async || {
                let interrupt = env.interruptible(env.sleep(10)).await.unwrap_err();
                assert_eq!(interrupt.cause::<u8>(), None);
                (env.now(), *interrupt.cause::<char>().unwrap())
            };
            let kept = [cause().await, cause().await];
            (kept, env.interruptible(cause()).await.unwrap())
        });
        for (time, cause) in [(1, 'a'), (2, 'b'), (7, 'c')] {
            env.sleep_until(time).await;
            worker.interrupt(cause);
        }
        assert_eq!(worker.await, Some(([(5, 'a'), (5, 'b')], (7, 'c'))));
    });
}

#[test]
fn a_signal_stays_fired_and_no_later_firing_hides_one() {
    run(async |env: Env| {
        let signal = env.signal();
        let early = env.spawn(signal.wait());
        env.sleep(1).await;
        signal.fire(1);
        signal.fire(2);
        assert_eq!((early.await, signal.wait().await), (Some(1), 2));
        assert!(signal.has_fired());
        signal.reset();
        assert_eq!(env.within(1, signal.wait()).await, None);
    });
}

#[test]
fn a_condition_holds_when_its_process_goes_on() {
    run(async |env: Env| {
        let tokens = env.shared(0);
        let takers = [(); 2].map(|()| {
            env.spawn(async move {
                tokens.until(|&tokens| tokens > 0).await;
                tokens.update(|tokens| *tokens -= 1);
                env.now()
            })
        });
        for _ in 0..2 {
            env.sleep(3).await;
            tokens.update(|tokens| *tokens += 1);
        }
        assert_eq!(all_of(takers).await, [Some(3), Some(6)]);
    });
}

#[test]
fn the_processes_that_are_left_are_dropped_while_their_handles_work() {
    struct Visitor(Shared<Arc<()>>, Arc<std::sync::OnceLock<usize>>);

    impl Drop for Visitor {
        fn drop(&mut self) {
            self.1.get_or_init(|| self.0.with(Arc::strong_count));
        }
    }

    let (token, seen) = (Arc::new(()), Arc::new(std::sync::OnceLock::new()));
    let (own_token, own_seen) = (token.clone(), seen.clone());
    run(async move |env: Env| {
        let visitor = Visitor(env.shared(own_token), own_seen);
        env.spawn(async move {
            let _visitor = visitor;
            loop {
                env.sleep(1).await;
            }
        });
        env.sleep(10).await;
    });
    assert_eq!((seen.get(), Arc::strong_count(&token)), (Some(&2), 1));
}

#[test]
fn a_process_can_run_a_model_of_its_own() {
    run(async |env: Env| {
        let total = env.shared(1);
        let inner = async |env: Env| (env.sleep(7).await, env.now()).1;
        total.update(|total| *total += run(inner));
        assert_eq!((total.get(), env.now()), (8, 0));
    });
}

#[test]
fn time_may_be_a_duration_and_a_float_sleep_endless() {
    let end = process::run(0, async |env: process::Env<(), Timed<Nanos>>| {
        let level = env.level(2.0);
        env.sleep(Duration::from_millis(1500)).await;
        (env.now(), level.get().integral())
    });
    assert_eq!(end, Ok((Duration::from_millis(1500), 3.0)));

    let end = process::run(0, async |env: process::Env| {
        env.spawn(env.sleep(f64::INFINITY));
        env.idle().await;
        (env.now(), env.waiting()[0].target.clone())
    });
    assert_eq!(end, Ok((0.0, "an infinite time".into())));
}

#[test]
fn a_named_stream_goes_on_where_it_was_whatever_the_others_draw() {
    let draws = |seed, others| {
        let main = async move |env: Env| {
            [(); 2].map(|()| {
                for _ in 0..others {
                    let _: [u64; 2] = [env.rng().random(), env.stream("service").random()];
                }
                env.stream("arrivals").random::<u64>()
            })
        };
        process::run(seed, main).unwrap()
    };
    let mut expected = cotick::Random::new(1, "arrivals");
    assert_eq!(draws(1, 0), [expected.random::<u64>(), expected.random()]);
    assert_eq!(draws(1, 0), draws(1, 3));
    assert_ne!(draws(1, 0), draws(2, 0));
}

/// A `'static` bound in the wrong place has the compiler fail to prove such a process `Send`.
#[test]
fn everything_can_carry_a_string_literal() {
    async fn echo(env: process::Env<&'static str>) -> Option<&'static str> {
        env.inbox().put("a").await;
        env.within(1.0, env.inbox().get()).await
    }
    let _: process::Processes<_> = process::Processes::new(async |env| _ = echo(env).await);

    let word = run(async |env: Env| {
        let (store, shared, signal) = (env.store(), env.shared("a"), env.signal());
        shared.until(|word| *word == "a").await;
        store.put(shared.get()).await;
        store.put(store.get().await).await;
        signal.fire(store.get_where(|word| *word == "a").await);
        let word = env.interruptible(signal.wait()).await.unwrap();
        all_of([env.spawn(async move { word })]).await
    });
    assert_eq!(word, [Some("a")]);
}

#[test]
fn an_interrupt_that_was_never_taken_is_dropped_while_its_handles_work() {
    let inner = async |env: Env| {
        let turn = env.resource(1).acquire().await;
        env.spawn(env.sleep(10)).interrupt(turn);
    };
    // Dropped any later, the grant would be a foreign handle in this process.
    run(async move |_: Env| run(inner));
}

#[test]
fn a_future_is_dropped_as_its_process_ends_though_its_memory_is_kept() {
    run(async |env: Env| {
        let token = Arc::new(());
        for round in 0..6 {
            let held = Arc::clone(&token);
            // Unlike an `async` block, this still has what it holds when it is ready.
            let holder = std::future::poll_fn(move |_| Poll::Ready(Arc::strong_count(&held)));
            assert_eq!(env.spawn(holder).await, Some(2));
            assert_eq!(Arc::strong_count(&token), 1);
            if round % 2 == 0 {
                assert_eq!(env.spawn(async move { round }).await, Some(round));
            }
        }
    });
}
