//! A simulation gives back the memory of a burst.

use std::sync::{Arc, RwLock};

use allocation_counter::measure;
use cotick::{Context, Entity, EntityId, Error, Group, Placement, Simulation, Timed, after};
use rayon::ThreadPoolBuilder;

/// What a burst consists of.
#[derive(Clone, Copy, Debug)]
enum Burst {
    Sends,
    SpreadSends,
    LaterPhase,
    Keyed,
    Cancelled,
    Spawns,
    SerialEvents,
    Multicasts(Group),
    Records,
    Failures,
}

#[derive(Clone, Copy)]
enum Task {
    Tick,
    Burst(Burst),
    Nothing,
    Leave,
}

type Counting = Timed<u64, u64>;

#[derive(Clone)]
struct Source(u64);

impl Entity<Counting> for Source {
    type Event = Task;

    fn handle(&mut self, task: Task, cx: &mut Context<Self, Counting>) {
        let burst = match task {
            Task::Tick => return cx.schedule(task, after(1)),
            Task::Nothing => return,
            Task::Leave => return cx.despawn(),
            Task::Burst(burst) => burst,
        };
        for nth in 0..self.0 {
            let to = EntityId::new(nth % 100);
            match burst {
                Burst::Sends => cx.send(to, Task::Nothing, after(2)),
                Burst::SpreadSends => cx.send(to, Task::Nothing, after(2 + nth % 50)),
                Burst::LaterPhase => cx.send(to, Task::Nothing, after(2).phase(3)),
                Burst::Keyed => _ = cx.send_keyed(to, Task::Nothing, after(2)),
                Burst::Cancelled => {
                    let key = cx.send_keyed(to, Task::Nothing, after(1 << 30));
                    cx.cancel(key);
                }
                Burst::Spawns => cx.spawn(Source(0), Task::Leave, after(2)),
                Burst::SerialEvents => cx.send(EntityId::SERIAL, Task::Nothing, after(2)),
                Burst::Multicasts(group) => cx.multicast(group, Task::Nothing, after(2)),
                Burst::Records => cx.emit(nth),
                Burst::Failures => cx.schedule(Task::Nothing, 0),
            }
        }
    }

    fn handle_serial(_: Task, _: &mut Simulation<Self, Counting>) -> Result<(), Error> {
        Ok(())
    }
}

#[test]
fn memory_comes_back_after_any_kind_of_burst() {
    const SIZE: u64 = 100_000;
    // With its pool's threads blocked, the caller does the work of both workers, and all is counted.
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap());
    let gate = Arc::new(RwLock::new(()));
    let (_closed, waiting) = (gate.write(), gate.clone());
    pool.spawn_broadcast(move |_| drop(waiting.read()));

    let two = || {
        Simulation::default()
            .pool(pool.clone())
            .placement(Placement::Even)
    };
    let setups: [&dyn Fn() -> _; 3] = [
        &|| Simulation::default().threads(1),
        &|| two().lookahead(2),
        &|| two().speculate(),
    ];
    let mut kept = Vec::new();
    for (setup, kind) in (0..setups.len()).flat_map(|setup| (0..10).map(move |kind| (setup, kind)))
    {
        let mut sim = setups[setup]();
        sim.extend((0..100).map(|_| Source(SIZE)));
        use Burst::*;
        let group = Multicasts(sim.group([EntityId::new(3), EntityId::new(97)]));
        let burst = [
            Sends,
            SpreadSends,
            LaterPhase,
            Keyed,
            Cancelled,
            Spawns,
            SerialEvents,
            group,
            Records,
            Failures,
        ][kind];
        (0..100).for_each(|id| sim.send(EntityId::new(id), Task::Tick, 0).unwrap());
        sim.run_until(10).unwrap();
        let used = measure(|| {
            sim.send(EntityId::new(0), Task::Burst(burst), 10).unwrap();
            assert_eq!(sim.run_until(20).is_err(), matches!(burst, Failures));
            sim.drain_records().for_each(drop);
            sim.run_until(2000).unwrap();
        });
        assert!(used.bytes_max > 8 * SIZE, "{burst:?}: {used:?}");
        let steady = measure(|| _ = sim.run_until(2500).unwrap());
        if used.bytes_current > 200_000 || steady.count_total > 50 {
            kept.push((setup, burst, used.bytes_current, steady.count_total));
        }
    }
    assert!(
        kept.is_empty(),
        "set-up, burst, bytes kept, later allocations: {kept:?}"
    );
}
