//! `Simulation` and `Context`.

use std::hint::black_box;

use cotick::{EntityId, EventKey};
use cotick_benches::serial::Queue;

use crate::model::{
    Counter, END, Event, Plain, Sim, TIMES, counters, loaded, nothing, send_all, target,
};
use crate::{Call, Settle};

const PLAIN: &str = "plain";

fn scattered(len: u64) -> impl Iterator<Item = u64> {
    (0..len).map(move |n| target(n, len).0)
}

/// Each event with its entity and time.
fn additions(len: u64) -> impl Iterator<Item = (EntityId, Event, u64)> {
    (0..len).map(move |n| {
        let (to, time) = target(n, len);
        (EntityId::new(to), Event::Add(n), time)
    })
}

fn push_all(plain: &mut Plain, len: u64) -> u64 {
    plain.send_all(len, Event::Add);
    0
}

fn run(sim: &mut Sim, _: u64) -> u64 {
    nothing(sim.run().unwrap())
}

fn run_plain(plain: &mut Plain, _: u64) -> u64 {
    plain.run();
    0
}

fn set_up(threads: usize) -> impl Fn(&mut Option<Sim>, u64) -> u64 + Copy {
    move |slot, len| {
        let sim = slot.insert(Sim::default().threads(threads));
        sim.extend((0..len).map(Counter));
        send_all(sim, len, Event::Add);
        0
    }
}

impl<S: Settle> Settle for Option<S> {
    fn settle(self) -> u64 {
        self.expect("the call built it").settle()
    }
}

impl<S: Settle, K> Settle for (S, Vec<K>) {
    fn settle(self) -> u64 {
        self.0.settle()
    }
}

fn with_keys(len: u64) -> (Sim, Vec<EventKey>) {
    let mut sim = counters(len);
    let keys = additions(len).map(|(to, event, time)| sim.send_keyed(to, event, time).unwrap());
    let keys = keys.collect();
    (sim, keys)
}

fn plain_with_keys(len: u64) -> (Plain, Vec<(u64, u64)>) {
    let mut plain = Plain::counters(len);
    let keys = (0..).zip(additions(len)).map(|(n, (to, event, time))| {
        plain.keyed.insert((time, n), (to.index(), event));
        (time, n)
    });
    let keys = keys.collect();
    (plain, keys)
}

pub fn by_owner() -> Vec<Call> {
    let call = |name| Call::new(&format!("simulation/{name}"));
    vec![
        call("set-up")
            .by("cotick, 1 thread", |_| None, set_up(1))
            .by("cotick, 2 threads", |_| None, set_up(2))
            .by(
                PLAIN,
                |_| None,
                |slot, len| nothing(slot.insert(Plain::loaded(len, Event::Add))),
            ),
        call("spawn")
            .by(
                "cotick",
                |_| counters(0),
                |sim, len| (0..len).map(|n| sim.spawn(Counter(n)).index()).sum(),
            )
            .by(
                PLAIN,
                |_| Plain::default(),
                |plain, len| {
                    let spawn = |n| {
                        plain.counters.push(Some(n));
                        plain.counters.len() as u64 - 1
                    };
                    (0..len).map(spawn).sum()
                },
            ),
        call("despawn")
            .by("cotick", counters, |sim, len| {
                let despawn = |id| sim.despawn(EntityId::new(id)).unwrap().0;
                scattered(len).map(despawn).sum()
            })
            .by(PLAIN, Plain::counters, |plain, len| {
                let despawn = |id| plain.counters[id as usize].take().unwrap();
                scattered(len).map(despawn).sum()
            }),
        call("entity")
            .by("cotick", counters, |sim, len| {
                scattered(len).map(|id| sim[EntityId::new(id)].0).sum()
            })
            .by(PLAIN, Plain::counters, |plain, len| {
                let read = |id| plain.counters[id as usize].unwrap();
                scattered(len).map(read).sum()
            }),
        call("entities")
            .by("cotick", counters, |sim, _| {
                sim.entities().map(|(_, counter)| counter.0).sum()
            })
            .by(PLAIN, Plain::counters, |plain, _| {
                plain.counters.iter().flatten().sum()
            }),
        call("send")
            .by("send", counters, |sim, len| {
                send_all(sim, len, Event::Add);
                0
            })
            .by("send_periodic", counters, |sim, len| {
                let send = |(to, event, time)| sim.send_periodic(to, event, time, END).unwrap();
                nothing(additions(len).map(send).map(black_box).count())
            })
            .by("queue().enqueue", counters, |sim, len| {
                let send = |(to, event, time)| sim.queue().enqueue((to, event), time);
                nothing(additions(len).map(send).map(black_box).count())
            })
            .by(PLAIN, Plain::counters, push_all),
        call("reschedule")
            .by("cotick", with_keys, |(sim, keys), len| {
                let later = |n| sim.reschedule(keys[n as usize], TIMES + n % TIMES).unwrap();
                scattered(len).filter_map(later).count() as u64
            })
            .by("BTreeMap", plain_with_keys, |(plain, keys), len| {
                let later = |n| {
                    let event = plain.keyed.remove(&keys[n as usize])?;
                    Some(plain.keyed.insert((TIMES + n % TIMES, len + n), event))
                };
                scattered(len).filter_map(later).count() as u64
            }),
        call("next_time")
            .by(
                "cotick",
                |len| with_keys(len).0,
                |sim, len| {
                    let next = |_| black_box(&mut *sim).next_time().unwrap();
                    (0..len).map(next).sum()
                },
            )
            .by(
                "BTreeMap",
                |len| plain_with_keys(len).0,
                |plain, len| {
                    let next = |_| black_box(&plain.keyed).first_key_value().unwrap().0.0;
                    (0..len).map(next).sum()
                },
            ),
        call("drain_records")
            .by("cotick", emitted, |sim, _| sim.drain_records().sum())
            .by(PLAIN, plain_emitted, |plain, _| {
                plain.records.drain(..).sum()
            }),
    ]
}

fn emitted(len: u64) -> Sim {
    let mut sim = loaded(len, Event::Emit);
    sim.run().unwrap();
    sim
}

fn plain_emitted(len: u64) -> Plain {
    let mut plain = Plain::loaded(len, Event::Emit);
    plain.run();
    plain
}

fn serial_events(len: u64) -> Sim {
    let mut sim = counters(1);
    for (_, event, time) in additions(len) {
        sim.send(EntityId::SERIAL, event, time).unwrap();
    }
    sim
}

fn plain_serial_events(len: u64) -> Plain {
    let mut plain = Plain::counters(1);
    additions(len).for_each(|(_, event, time)| plain.queue.push(time, (0, event)));
    plain
}

/// Whole first runs, of one event for each entity.
pub fn in_handlers() -> Vec<Call> {
    let call = |name, event: fn(u64) -> Event| {
        Call::new(&format!("run/{name}"))
            .by("cotick", move |len| loaded(len, event), run)
            .by(PLAIN, move |len| Plain::loaded(len, event), run_plain)
    };
    let adding = |len| loaded(len, Event::Add);
    vec![
        call("add", Event::Add).by("cotick, run_while", adding, |sim, _| {
            nothing(sim.run_while(END, || black_box(true)).unwrap())
        }),
        call("emit", Event::Emit),
        call("rng", Event::Draw),
        call("spawn", Event::Spawn),
        call("despawn", Event::Leave),
        Call::new("run/serial events")
            .by("cotick", serial_events, run)
            .by(PLAIN, plain_serial_events, run_plain),
    ]
}
