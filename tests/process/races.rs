//! A request that loses a race takes nothing, even if it was served at the same time.

use cotick::process::{Either, all_of, both, first, first_of};

use crate::{Env, run};

#[test]
fn of_two_stores_served_at_once_one_keeps_its_item_in_its_place() {
    run(async |env: Env| {
        let (left, right) = (env.store(), env.store());
        let racer = env.spawn(first(left.get(), right.get()));
        env.sleep(1).await;
        right.put(1).await;
        right.put(2).await;
        left.put(3).await;
        assert_eq!(racer.await, Some(Either::Left(3)));
        assert_eq!([right.try_get(), right.try_get()], [Some(1), Some(2)]);
    });
}

#[test]
fn what_a_loser_was_served_goes_to_the_next_in_line() {
    run(async |env: Env| {
        let (gate, store, desk) = (env.signal(), env.store(), env.resource(0));
        let tank = env.container(5.0, 0.0);
        let wants = move || both(store.get(), both(desk.acquire(), tank.get(5.0)));
        let loser = env.spawn(first(gate.wait(), wants()));
        let next = env.spawn(wants());
        env.sleep(1).await;
        gate.fire(());
        store.put('x').await;
        desk.set_capacity(1);
        tank.put(5.0).await;
        assert!(matches!(loser.await, Some(Either::Left(()))));
        assert_eq!(next.await.unwrap().0, 'x');
        assert_eq!((env.now(), tank.level(), desk.in_use()), (1, 0.0, 0));
        assert_eq!((desk.usage().served, desk.usage().abandoned), (1, 1));
    });
}

#[test]
fn a_put_that_loses_adds_nothing_and_keeps_its_item() {
    run(async |env: Env| {
        let (gate, shelf, tank) = (env.signal(), env.bounded_store(1), env.container(2.0, 2.0));
        shelf.put("old").await;
        let opened = gate.wait();
        let loser = env.spawn(async move {
            let mut put = shelf.put("new");
            first(opened, first(&mut put, tank.put(2.0))).await;
            put.into_item()
        });
        env.sleep(1).await;
        assert_eq!(shelf.get().await, "old");
        tank.get(2.0).await;
        gate.fire(());
        assert_eq!(shelf.try_put("other"), Err("other"), "the room is reserved");
        assert_eq!(loser.await, Some(Some("new")));
        assert_eq!((shelf.len(), tank.level()), (0, 0.0));
        assert_eq!(shelf.try_put("other"), Ok(()));
    });
}

#[test]
fn a_reserved_get_leaves_no_room_that_could_overfill_a_container() {
    run(async |env: Env| {
        let (gate, tank) = (env.signal(), env.container(4.0, 0.0));
        env.spawn(first(gate.wait(), tank.get(4.0)));
        env.sleep(1).await;
        gate.fire(());
        tank.put(4.0).await;
        assert_eq!(env.within(1, tank.put(4.0)).await, None);
        assert_eq!(tank.level(), 4.0);
    });
}

#[test]
fn a_request_that_is_set_aside_keeps_its_place_and_blocks_nobody() {
    run(async |env: Env| {
        let desks = env.resource(0);
        let mut request = desks.acquire();
        assert!(env.within(1, &mut request).await.is_none());
        let later = env.spawn(async move { (desks.acquire().await, env.now()).1 });
        env.sleep(1).await;
        desks.set_capacity(1);
        env.sleep(1).await;
        desks.set_capacity(2);
        assert_eq!(later.await, Some(3));
        let _turn = request.await;
        assert_eq!((env.now(), desks.in_use()), (3, 1));
    });
}

#[test]
fn a_request_that_preempts_at_once_wins_its_race() {
    run(async |env: Env| {
        let desk = env.resource(1);
        let held = desk.acquire().await;
        let race = first(desk.acquire().priority(-1).preempt(), async {});
        assert!(matches!(race.await, Either::Left(_)));
        assert_eq!(held.preemption().unwrap().by, env.current());
    });
}

#[test]
fn a_deadline_can_serve_several_races() {
    run(async |env: Env| {
        let mut deadline = env.sleep(10);
        let mut naps = 0;
        while let Either::Left(()) = first(env.sleep(3), &mut deadline).await {
            naps += 1;
        }
        assert_eq!((naps, env.now()), (3, 10));
        env.idle().await;
        assert_eq!(env.now(), 10, "the last nap's timer is gone");
    });
}

#[test]
fn a_pending_future_can_move_to_another_process() {
    run(async |env: Env| {
        let started = env.spawn(async move {
            let mut sleep = env.sleep(5);
            env.within(1, &mut sleep).await;
            Some(sleep)
        });
        let sleep = started.await.flatten().unwrap();
        assert_eq!(env.spawn(sleep).await, Some(()));
        assert_eq!(env.now(), 5);
    });
}

#[test]
fn all_of_polls_only_what_was_woken() {
    run(async |env: Env| {
        let polls = env.shared(0);
        let counted = |delay| {
            let mut sleep = env.sleep(delay);
            std::future::poll_fn(move |cx| {
                polls.update(|polls| *polls += 1);
                std::pin::Pin::new(&mut sleep).poll(cx).map(|()| delay)
            })
        };
        let groups = [500, 0].map(|count| all_of((1..=count).rev().map(counted)));
        let ends = all_of(groups).await;
        assert_eq!(ends, [Vec::from_iter((1..=500).rev()), vec![]]);
        assert_eq!((env.now(), polls.get()), (500, 1000));
        assert_eq!(first_of([3, 2, 2].map(counted)).await, (1, 2));
    });
}

#[test]
fn an_interrupt_beats_a_request_that_could_be_served() {
    run(async |env: Env| {
        let store = env.store();
        let worker = env.spawn(async move {
            let get = async || env.interruptible(store.get()).await.ok();
            [get().await, get().await, get().await]
        });
        env.sleep(1).await;
        store.put('x').await;
        worker.interrupt(());
        worker.interrupt(());
        assert_eq!(worker.await, Some([None, None, Some('x')]));
    });
}

#[test]
fn a_pending_all_of_can_move_to_another_process() {
    run(async |env: Env| {
        let mut sleeps = Box::pin(all_of([5, 9].map(|delay| env.sleep(delay))));
        assert_eq!(env.within(6, &mut sleeps).await, None);
        assert_eq!(env.spawn(sleeps).await, Some(vec![(); 2]));
        assert_eq!(env.now(), 9);
    });
}

#[test]
fn a_pending_interruptible_wait_takes_the_interrupts_of_its_new_process() {
    run(async |env: Env| {
        let mut nap = Box::pin(env.interruptible(env.sleep(10)));
        assert!(env.within(1, &mut nap).await.is_none());
        let sleeper = env.spawn(nap);
        env.sleep(1).await;
        sleeper.interrupt(());
        assert!(sleeper.await.unwrap().is_err());
        assert_eq!(env.now(), 2);
    });
}

#[test]
fn a_sleep_counts_from_the_turn_that_first_polls_it() {
    run(async |env: Env| {
        let starter = env.spawn(async move {
            let mut sleep = env.sleep(5);
            first(&mut sleep, async {}).await;
            let own = env.waiting().pop().unwrap();
            assert_eq!(own.target, "time 5");
            Some(sleep)
        });
        starter.await.flatten().unwrap().await;
        assert_eq!(env.now(), 5);
    });
}
