//! Bad calls and panics name their process and time.

use cotick::TimeError;
use cotick::process::{self, Env, ProcessErrorKind as Kind, first_of};

/// The failure of a process that runs `body` at time 2.
#[track_caller]
fn failure<F: Future<Output: Send> + Send>(body: impl FnOnce(Env) -> F + Send + 'static) -> Kind {
    let outcome = process::run(0, async move |env: Env| {
        env.sleep(2.0).await;
        let culprit = env.spawn(async move { drop(body(env).await) });
        culprit.named("culprit").await;
        env.sleep(1.0).await;
    });
    let error = outcome.unwrap_err();
    assert_eq!(
        (error.process(), error.time().get()),
        (Some("culprit #1"), 2.0)
    );
    error.kind().clone()
}

fn beyond(requested: f64, capacity: f64) -> Kind {
    Kind::BeyondCapacity {
        requested,
        capacity,
    }
}

#[test]
fn bad_delays() {
    assert_eq!(failure(|env| env.sleep(-1e-300)), Kind::NegativeDelay);
    assert_eq!(failure(|env| env.sleep_until(1.0)), Kind::NegativeDelay);
    assert_eq!(
        failure(|env| env.sleep(f64::NAN)),
        Kind::Time(TimeError::NotANumber)
    );
    let overflow = crate::try_run(async |env: crate::Env| {
        env.sleep(1).await;
        env.sleep(u64::MAX).await;
    });
    assert_eq!(
        overflow.unwrap_err().kind(),
        &Kind::Time(TimeError::Overflow)
    );
}

#[test]
fn requests_beyond_a_capacity() {
    assert_eq!(
        failure(|env| env.resource(2).acquire().units(3)),
        beyond(3.0, 2.0)
    );
    assert_eq!(
        failure(|env| env.container(5.0, 0.0).get(6.0)),
        beyond(6.0, 5.0)
    );
    assert_eq!(
        failure(|env| env.container(5.0, 0.0).put(6.0)),
        beyond(6.0, 5.0)
    );
    assert_eq!(
        failure(async |env| env.container(5.0, 7.0)),
        beyond(7.0, 5.0)
    );
}

#[test]
fn invalid_numbers() {
    let messages = [
        failure(|env| env.container(5.0, 0.0).get(-1.0)),
        failure(async |env| env.container(f64::NAN, 0.0)),
        failure(async |env| env.bounded_store::<()>(0)),
        failure(|env| env.resource(1).acquire().priority(f64::NAN)),
        failure(|env| env.resource(1).acquire().units(0)),
        failure(async |env| env.tally().record(f64::INFINITY)),
        failure(async |env| env.level(0.0).change_by(f64::NAN)),
        failure(|_| first_of::<process::Sleep>([])),
    ];
    let expected = [
        "-1 is not a valid amount",
        "NaN is not a valid capacity",
        "0 is not a valid capacity",
        "NaN is not a valid priority",
        "0 is not a valid number of units",
        "inf is not a valid observation",
        "NaN is not a valid level",
        "0 is not a valid number of futures to race",
    ];
    assert_eq!(messages.map(|kind| kind.to_string()), expected);
}

#[test]
fn handles_of_another_entity() {
    let (env, desk, grant, id, signal) = process::run(0, async |env: Env| {
        let desk = env.resource(1);
        (env, desk, desk.acquire().await, env.current(), env.signal())
    })
    .unwrap();
    let kinds = [
        failure(move |_| env.sleep(1.0)),
        failure(move |_| desk.acquire()),
        failure(async move |_| drop(grant)),
        failure(async move |_| id.interrupt(())),
        failure(async move |_| signal.fire(())),
        failure(async move |own| {
            let held = own.resource(1).acquire().await;
            env.spawn(async { drop(held) });
        }),
    ];
    assert_eq!(kinds, [const { Kind::ForeignHandle }; 6]);

    let outside = std::panic::catch_unwind(|| desk.capacity()).unwrap_err();
    assert_eq!(
        outside.downcast_ref(),
        Some(&Kind::ForeignHandle.to_string())
    );
}

#[test]
fn handles_that_are_freed_or_in_use() {
    let reuse = async |env: Env| {
        let old = env.shared(1);
        old.free();
        env.shared(2);
        old.get()
    };
    assert_eq!(failure(reuse), Kind::Freed);
    let nest = async |env: Env| {
        let value = env.shared(1);
        value.update(|_| value.get())
    };
    assert_eq!(failure(nest), Kind::InUse);
    let filter = async |env: Env| {
        let store = env.store();
        env.spawn(store.put(1.0));
        store.get_where(move |&item| item < env.now()).await
    };
    assert_eq!(failure(filter), Kind::InUse);
    let free_held = async |env: Env| {
        let desk = env.resource(1);
        let _turn = desk.acquire().await;
        desk.free();
    };
    assert_eq!(failure(free_held), Kind::InUse);
}

#[test]
fn a_future_of_another_runtime() {
    assert_eq!(
        failure(|_| std::future::pending::<()>()),
        Kind::ForeignFuture
    );
    let after_a_race = async |env: Env| {
        env.within(5.0, env.sleep(0.0)).await;
        std::future::pending::<()>().await;
    };
    assert_eq!(failure(after_a_race), Kind::ForeignFuture);
}

#[test]
fn panics_in_a_body_a_destructor_and_a_filter() {
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("boom");
        }
    }

    let cancelled = async |env: Env| {
        let _bomb = Bomb;
        env.current().cancel();
        env.sleep(1.0).await;
    };
    let filtered = async |env: Env| {
        let store = env.store();
        env.spawn(store.put(1));
        store.get_where(|_| panic!("boom")).await
    };
    let kinds = [
        failure(async |_| drop(Bomb)),
        failure(cancelled),
        failure(filtered),
    ];
    assert_eq!(kinds, ["boom"; 3].map(|text| Kind::Panic(text.into())));
}

#[test]
fn an_endless_chain_without_delay_but_not_a_long_queue() {
    let spin = async |env: Env| {
        env.set_round_limit(100);
        for _ in 0..u64::MAX {
            env.sleep(0.0).await;
        }
    };
    assert_eq!(failure(spin), Kind::RoundLimit(100));

    crate::run(async |env: crate::Env| {
        env.set_round_limit(10);
        let gate = env.resource(0);
        for _ in 0..1000 {
            env.spawn(async move {
                let _turn = gate.acquire().await;
                env.sleep(0).await;
            });
        }
        env.sleep(1).await;
        gate.set_capacity(1);
        env.idle().await;
        assert_eq!(gate.usage().served, 1000);
    });
}

#[test]
fn a_holder_that_ignores_its_preemption() {
    async fn sleeper(env: Env, desk: process::Resource) {
        let _turn = desk.acquire().await;
        env.sleep(5.0).await;
    }

    let outcome = process::run(0, async |env: Env| {
        let desk = env.resource(1);
        env.spawn(sleeper(env, desk));
        env.sleep(1.0).await;
        let _turn = desk.acquire().priority(-1).preempt().await;
        env.idle().await;
    });
    let message = outcome.unwrap_err().to_string();
    assert!(
        message.starts_with("process sleeper #1 failed at time 5.0: it went on"),
        "{message}"
    );
}

#[test]
fn a_deadlock_lists_who_waits_for_what() {
    async fn diner(env: Env, forks: [process::Resource; 2]) {
        let _first = forks[0].acquire().await;
        env.sleep(1.0).await;
        let _second = forks[1].acquire().await;
    }

    let outcome = process::run(0, async |env: Env| {
        let [left, right] = ["left", "right"].map(|name| env.resource(1).named(name));
        env.spawn(diner(env, [left, right]));
        env.spawn(diner(env, [right, left])).await;
    });
    assert_eq!(
        outcome.unwrap_err().to_string(),
        "failed at time 1.0: the main process can never end; main #0 waits for process diner #2; \
         diner #1 waits for resource \"right\"; diner #2 waits for resource \"left\""
    );
}

#[test]
fn a_run_alone_has_no_entities_and_may_be_stopped() {
    let send = async |env: Env| env.send(cotick::EntityId::new(0), (), 1.0);
    assert_eq!(failure(send), Kind::NoSimulation);
    let stopped = process::run(0, async |env: Env| {
        env.stop();
        env.sleep(1.0).await;
    });
    assert_eq!(stopped.unwrap_err().kind(), &Kind::Unfinished);
}
