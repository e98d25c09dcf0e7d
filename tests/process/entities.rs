//! Processes as entities of a simulation.

use std::error::Error as _;

use cotick::process::{self, Event, ProcessError, ProcessErrorKind, Processes, Resource};
use cotick::realtime::{Pacer, Rate};
use cotick::{Context, Entity, EntityId, Outcome, Placement, Simulation, Timed, after};
use rand::RngExt;

type Records<R> = Timed<u64, R>;
type Env<R> = process::Env<u64, Records<R>>;
type Model<R> = Simulation<Processes<u64, Records<R>>, Records<R>>;

const SITES: u64 = 9;
const LOOKAHEAD: u64 = 3;

/// Each job competes for a machine, with many ties, and goes on to another site.
async fn site(env: Env<[u64; 3]>) {
    let machine = env.resource(2);
    for job in 0..4 {
        env.send(env.entity(), job, job % 2);
    }
    loop {
        let job = env.inbox().get().await;
        env.spawn(async move {
            let request = machine.acquire().priority((job % 3) as u8).preempt();
            if let Some(turn) = env.within(2, request).await {
                let work = env.sleep(env.rng().random_range(0..5));
                if turn.unless_preempted(work).await.is_ok() {
                    env.emit([env.now(), env.entity().index(), job]);
                }
            }
            let next = EntityId::new(env.rng().random_range(0..SITES));
            env.send(next, job + 1, LOOKAHEAD + job % 2);
        });
    }
}

fn records(mut simulation: Model<[u64; 3]>, stretch: usize) -> Vec<[u64; 3]> {
    for _ in 0..SITES {
        Processes::new(site).start(&mut simulation).unwrap();
    }
    for time in (0..=210).step_by(stretch) {
        simulation.run_until(time).unwrap();
    }
    simulation.drain_records().collect()
}

#[test]
fn one_result_on_any_threads_lookahead_and_pauses() {
    let expected = records(Model::default().threads(1), 210);
    assert!(expected.len() > 500);
    for threads in [1, 2, 4] {
        let model = || Model::default().threads(threads).placement(Placement::Even);
        assert_eq!(records(model(), 7), expected);
        assert_eq!(records(model().lookahead(LOOKAHEAD), 210), expected);
        assert_eq!(records(model().lookahead(LOOKAHEAD), 5), expected);
    }
    assert_ne!(records(Model::default().seed(1), 210), expected);
}

/// An ordinary entity beside one with processes.
enum Node {
    Doubler,
    Client(Processes<u64, Records<[u64; 2]>>),
}

impl From<Processes<u64, Records<[u64; 2]>>> for Node {
    fn from(processes: Processes<u64, Records<[u64; 2]>>) -> Self {
        Self::Client(processes)
    }
}

impl Entity<Records<[u64; 2]>> for Node {
    type Event = Event<u64>;

    fn handle(&mut self, event: Event<u64>, cx: &mut Context<Self, Records<[u64; 2]>>) {
        match (self, event) {
            (Self::Client(processes), event) => processes.handle(event, cx),
            (Self::Doubler, Event::Message(number)) => {
                cx.send(EntityId::new(1), Event::Message(2 * number), after(5));
            }
            (Self::Doubler, Event::Wake) => unreachable!(),
        }
    }
}

#[test]
fn messages_pass_to_and_from_ordinary_entities() {
    let mut simulation = Simulation::default().lookahead(5);
    let doubler = simulation.spawn(Node::Doubler);
    let client = async move |env: Env<[u64; 2]>| {
        for number in [1, 21] {
            env.send(doubler, number, 5);
            let reply = env.within(1000, env.inbox().get()).await.unwrap();
            env.emit([env.now(), reply]);
        }
    };
    Processes::new(client).start(&mut simulation).unwrap();
    assert_eq!(simulation.run(), Ok(Outcome::Empty));
    assert!(simulation.drain_records().eq([[10, 2], [20, 42]]));
    assert_eq!(simulation.now(), 20, "no event is left of the timeouts");
}

#[test]
fn a_message_comes_after_the_sleeps_of_its_time() {
    let mut simulation = Model::default();
    let main = async |env: Env<_>| env.emit(env.within(4, env.inbox().get()).await);
    let id = Processes::new(main).start(&mut simulation).unwrap();
    simulation.send(id, Event::Message(1), 4).unwrap();
    simulation.run().unwrap();
    assert!(simulation.drain_records().eq([None]));
}

#[test]
fn many_messages_at_one_time_are_no_endless_chain() {
    let mut simulation = Model::<()>::default();
    let main = async |env: Env<_>| {
        env.set_round_limit(10);
        while env.inbox().get().await < 99 {}
        env.emit(());
    };
    let id = Processes::new(main).start(&mut simulation).unwrap();
    for number in 0..100 {
        simulation.send(id, Event::Message(number), 1).unwrap();
    }
    simulation.run().unwrap();
    assert_eq!(simulation.drain_records().len(), 1);
}

#[test]
fn a_failure_ends_one_process_and_the_run_goes_on() {
    let mut simulation = Model::default();
    let main = async |env: Env<_>| {
        let desk = env.resource(1);
        let clumsy = env.spawn(async move {
            let _turn = desk.acquire().await;
            env.sleep(3).await;
            panic!("dropped it");
        });
        let outcome = clumsy.named("clumsy").await;
        let _turn = desk.acquire().await;
        env.sleep(1).await;
        env.emit((outcome, env.now()));
        env.inbox().get().await;
    };
    let id = Processes::new(main).start(&mut simulation).unwrap();
    let error = simulation.run().unwrap_err();
    let cause: &ProcessError<u64> = error.source().unwrap().downcast_ref().unwrap();
    assert_eq!(
        (error.entity(), cause.process(), cause.time()),
        (Some(id), Some("clumsy #1"), 3)
    );
    assert_eq!(cause.kind(), &ProcessErrorKind::Panic("dropped it".into()));

    simulation.run().unwrap();
    assert!(simulation.drain_records().eq([(None::<()>, 4)]));
    let waiting = simulation[id].waiting();
    assert!(
        waiting
            .iter()
            .map(ToString::to_string)
            .eq(["main #0 waits for store \"inbox\""])
    );
}

#[test]
fn the_owner_can_use_handles_in_a_pause() {
    let mut simulation = Model::<Resource>::default();
    simulation.run_until(100).unwrap();
    let main = async |env: Env<_>| {
        let desk = env.resource(4);
        env.emit(desk);
        let _turn = desk.acquire().await;
        env.sleep(50).await;
    };
    let id = Processes::new(main).start(&mut simulation).unwrap();
    let early = simulation[id].enter(100, |_| ());
    assert_eq!(early.unwrap_err().kind(), &ProcessErrorKind::NoSimulation);

    simulation.run_until(110).unwrap();
    let desk = simulation.drain_records().next().unwrap();
    assert_eq!(simulation[id].waiting()[0].target, "time 150");
    let usage = simulation[id].enter(110, |_| desk.usage()).unwrap();
    assert_eq!((usage.used.integral(), usage.utilization()), (10.0, 0.25));

    let spawn = |env: Env<_>| drop(env.spawn(async move { env.stop() }));
    simulation[id].enter(110, spawn).unwrap();
    simulation.send(id, Event::Wake, 110).unwrap();
    assert_eq!(
        (simulation.run(), simulation.now()),
        (Ok(Outcome::Stopped), 110)
    );
}

#[test]
fn a_pacer_runs_them_and_feeds_their_inbox() {
    let mut simulation = Model::default();
    let main = async |env: Env<_>| {
        let input = env.inbox().get().await;
        let start = env.now();
        env.sleep(input).await;
        env.emit(env.now() - start);
        env.stop();
    };
    let id = Processes::new(main).start(&mut simulation).unwrap();
    let mut pacer = Pacer::fixed(simulation, Rate::hz(2000.0).unwrap());
    pacer.handle().send((id, Event::Message(3))).unwrap();
    while pacer.tick().unwrap().is_some() {}
    assert!(pacer.model_mut().drain_records().eq([3]));
}
