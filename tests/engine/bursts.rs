//! A simulation gives back the memory of a burst.

use allocation_counter::measure;
use cotick::{Context, Entity, EntityId, Error, Group, Placement, Simulation, Timed, after};

use crate::probe::blocked_pool;

const SIZE: u64 = 30_000;

/// What a burst consists of.
#[derive(Clone, Copy, Debug)]
enum Burst {
    None,
    Sends,
    SpreadSends,
    LaterPhase,
    Keyed,
    Cancelled,
    Spawns,
    SerialEvents,
    Multicasts,
    Records,
    Failures,
}

#[derive(Clone, Copy)]
enum Task {
    Tick,
    Burst(Burst, Group),
    Nothing,
    Leave,
}

type Counting = Timed<u64, u64>;

#[derive(Clone)]
struct Source;

impl Entity<Counting> for Source {
    type Event = Task;

    fn handle(&mut self, task: Task, cx: &mut Context<Self, Counting>) {
        let (burst, group) = match task {
            Task::Tick => return cx.schedule(task, after(1)),
            Task::Nothing => return,
            Task::Leave => return cx.despawn(),
            Task::Burst(burst, group) => (burst, group),
        };
        for nth in 0..SIZE {
            let to = EntityId::new(nth % 100);
            match burst {
                Burst::None => {}
                Burst::Sends => cx.send(to, Task::Nothing, after(2)),
                Burst::SpreadSends => cx.send(to, Task::Nothing, after(2 + nth % 50)),
                Burst::LaterPhase => cx.send(to, Task::Nothing, after(2).phase(3)),
                Burst::Keyed => _ = cx.send_keyed(to, Task::Nothing, after(2)),
                Burst::Cancelled => {
                    let key = cx.send_keyed(to, Task::Nothing, after(1 << 30));
                    cx.cancel(key);
                }
                Burst::Spawns => cx.spawn(Source, Task::Leave, after(2)),
                Burst::SerialEvents => cx.send(EntityId::SERIAL, Task::Nothing, after(2)),
                Burst::Multicasts => cx.multicast(group, Task::Nothing, after(2)),
                Burst::Records => cx.emit(nth),
                Burst::Failures => cx.schedule(Task::Nothing, 0),
            }
        }
    }

    fn handle_serial(_: Task, _: &mut Simulation<Self, Counting>) -> Result<(), Error> {
        Ok(())
    }
}

/// The bytes that `sim` has gained a while after `burst`, with 100 events pending.
fn kept_after(mut sim: Simulation<Source, Counting>, burst: Burst) -> i64 {
    sim.extend((0..100).map(|_| Source));
    let group = sim.group([EntityId::new(3), EntityId::new(97)]);
    (0..100).for_each(|id| sim.send(EntityId::new(id), Task::Tick, 0).unwrap());
    let used = measure(|| {
        sim.send(EntityId::new(0), Task::Burst(burst, group), 10)
            .unwrap();
        assert_eq!(sim.run_until(20).is_err(), matches!(burst, Burst::Failures));
        sim.drain_records().for_each(drop);
        // As under a pacer.
        (1..=250).for_each(|tick| _ = sim.run_until(20 + tick).unwrap());
    });
    let steady = measure(|| (1..=50).for_each(|tick| _ = sim.run_until(270 + tick).unwrap()));
    assert!(steady.count_total < 100, "after {burst:?}: {steady:?}");
    used.bytes_current
}

fn assert_gives_back(new: impl Fn() -> Simulation<Source, Counting>) {
    use Burst::*;
    let bursts = [
        Sends,
        SpreadSends,
        LaterPhase,
        Keyed,
        Cancelled,
        Spawns,
        SerialEvents,
        Multicasts,
        Records,
        Failures,
    ];
    let usual = kept_after(new(), None);
    let kept = bursts.map(|burst| (burst, kept_after(new(), burst) - usual));
    assert!(kept.iter().all(|&(_, bytes)| bytes < 150_000), "{kept:?}");
}

#[test]
fn one_worker_gives_back_the_memory_of_any_burst() {
    assert_gives_back(|| Simulation::default().threads(1));
}

#[test]
fn so_do_two_workers() {
    let (pool, _gate) = blocked_pool(2);
    let two = || {
        Simulation::default()
            .pool(pool.clone())
            .placement(Placement::Even)
    };
    assert_gives_back(|| two().lookahead(2));
    assert_gives_back(|| two().speculate());
}
