//! Checks for a target with no clock and no threads. `run.mjs` calls each export, and a panic traps.

#![expect(
    unsafe_code,
    reason = "exports need `no_mangle`; no name here can clash"
)]

use std::time::Duration;

use cotick::realtime::{Checksum, Pacer, Rate, Replay, WithHandler};
use cotick::{Context, Entity, EntityId, ErrorKind, Executor, Nanos, Simulation, after};

/// Enough for the engine to time its batches, and to look for more threads.
const NODES: u64 = 5000;

/// Counts its events, and passes each on.
#[derive(Hash)]
struct Node(u64);

impl Entity for Node {
    type Event = ();

    fn handle(&mut self, (): (), cx: &mut Context<Self>) {
        self.0 += 1;
        cx.send(EntityId::new((cx.id().index() + 1) % NODES), (), after(1));
    }
}

fn ring() -> Simulation<Node> {
    let mut ring = Simulation::new();
    ring.extend((0..NODES).map(|_| Node(0)));
    for id in 0..NODES {
        ring.send(EntityId::new(id), (), 0).unwrap();
    }
    ring
}

#[unsafe(no_mangle)]
extern "C" fn simulation() {
    let mut ring = ring();
    ring.run_until(200).unwrap();
    assert!(ring.entities().all(|(_, node)| node.0 == 200));
}

#[unsafe(no_mangle)]
extern "C" fn executor() {
    let mut executor = Executor::new();
    for _ in 0..NODES {
        executor.schedule(99_u32, 0).unwrap();
    }
    let count_down = executor.run(|left, cx| {
        if left > 0 {
            cx.schedule(left - 1, after(1));
        }
    });
    count_down.unwrap();
    assert_eq!(executor.stats().events, NODES * 100);
}

#[unsafe(no_mangle)]
extern "C" fn fixed_step_frames_and_their_replay() {
    let checksum = |ring: &Simulation<Node>| Checksum::of(ring.entities());
    let pacer = Pacer::fixed(ring(), Rate::hz(50.0).unwrap()).budget(Duration::from_millis(8));
    let mut pacer = pacer.checksum(checksum).record("ring", []);
    for frame in 0..20 {
        pacer.handle().send((EntityId::new(frame), ())).unwrap();
        pacer.advance(Duration::from_millis(30), |_, _| {}).unwrap();
    }
    assert_eq!((pacer.report().ticks, pacer.report().inputs), (30, 20));
    let mut replay = Replay::new(pacer.recording().unwrap().clone()).checksum(checksum);
    replay.run(&mut ring()).unwrap();
}

#[unsafe(no_mangle)]
extern "C" fn free_running_frames_and_a_refused_sleep() {
    let timer = WithHandler::new(Executor::<(), Nanos>::default(), |(), cx| {
        cx.schedule((), after(Duration::from_millis(10)));
    });
    let mut pacer = Pacer::free(timer, Rate::REAL_TIME);
    pacer.handle().send(()).unwrap();
    for millis in [0, 55, 50] {
        let frame = pacer.advance(Duration::from_millis(millis), |_, _| {});
        frame.unwrap();
    }
    assert_eq!(pacer.model().executor.stats().events, 11);
    assert!(matches!(
        pacer.tick().unwrap_err().kind(),
        ErrorKind::Setup(_)
    ));
}
