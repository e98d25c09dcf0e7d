//! Groups, multicasts, colocation, reserved ids, windows and the rules for rounds go on after a load.

use std::sync::Mutex;

use cotick::{
    Checkpoint, Context, Entity, EntityId, Error, ErrorKind, Group, Outcome, Placement, Simulation,
    Snapshot, Time, World, after,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::crowd::{Call, Crowd, Echo, WIDE_ROUND, crowd, settings};
use crate::model::digest;

/// [`paused`] as format 2 was first written. Every later version must load this very file.
pub const CROWD: &[u8] = include_bytes!("version2/crowd.cotick");

const END: i64 = 12;

fn save<M, W>(sim: &mut Simulation<M, W>) -> Vec<u8>
where
    M: Entity<W, Event: Serialize + DeserializeOwned + 'static> + Serialize + DeserializeOwned,
    W: World<Record: Serialize + DeserializeOwned> + Serialize + DeserializeOwned,
    W::Time: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned,
{
    let mut bytes = Vec::new();
    sim.save_to(&mut bytes).unwrap();
    bytes
}

/// Cancels and moves some multicasts by their keys, runs to the end, and sums up all that can be seen.
fn ending(mut crowd: Crowd) -> (u64, u64) {
    let keys: Vec<_> = crowd.drain_records().collect();
    let mut found = Vec::new();
    for (number, &key) in keys.iter().enumerate() {
        found.push(match number % 3 {
            0 => crowd.cancel(key).map(|_| 0),
            1 => crowd.reschedule(key, after(2)).unwrap().map(|_| 1),
            _ => crowd.time_of(key),
        });
    }
    crowd.run_until(END).unwrap();
    let next_groups = [(); 3].map(|()| crowd.group([]));
    let (people, stats): (Vec<_>, _) = (crowd.entities().collect(), crowd.stats());
    let counts = (stats.undelivered, crowd.pending(), next_groups);
    (
        stats.events,
        digest(&(found, people, crowd.world(), counts)),
    )
}

fn pending(crowd: &Crowd) -> (usize, u64) {
    let events = crowd.pending_events();
    let events = events.map(|due| (due.time, due.phase, due.receiver, due.event));
    (crowd.pending(), digest(&events.collect::<Vec<_>>()))
}

#[test]
fn after_any_batch_on_any_threads() {
    for (seed, lookahead) in [(1, 0), (2, 2), (3, 3)] {
        let start = |threads| {
            let settings = settings(seed, lookahead, true).threads(threads);
            crowd(if seed == 3 {
                settings.shuffle_ties(9)
            } else {
                settings
            })
        };
        let (mut alone, mut spread) = (start(1), start(4).placement(Placement::Random(seed)));
        for pause in 0.. {
            if alone.next_time().is_none_or(|time| time >= END - 3) {
                assert!(pause > 15 && spread.stats().rebalances > 0);
                break;
            }
            let _ = (alone.step().unwrap(), spread.step().unwrap());
            let (saved, at) = (save(&mut alone), format!("seed {seed}, pause {pause}"));
            assert!(save(&mut spread) == saved, "{at}");
            let mut loaded = match pause % 2 {
                0 => Crowd::load_from(&saved[..], 1 + pause % 3),
                _ => Crowd::from_checkpoint(Checkpoint::from_reader(&saved[..]).unwrap(), 2),
            }
            .unwrap();
            assert_eq!(pending(&loaded), pending(&alone), "{at}");
            assert!(save(&mut loaded) == saved, "{at}");
            let expected = ending(Crowd::from_snapshot(&alone.snapshot()).threads(1));
            assert_eq!(ending(loaded), expected, "{at}");
        }
    }
}

fn paused() -> Crowd {
    let mut crowd = crowd(settings(2, 2, true).threads(1).model_version(3));
    crowd.run_until(5).unwrap();
    crowd.step().unwrap();
    crowd
}

#[test]
fn the_committed_checkpoint_loads() {
    let checkpoint = Checkpoint::from_reader(CROWD).unwrap();
    assert_eq!(checkpoint.model_version(), 3);
    let loaded = Crowd::from_checkpoint(checkpoint, 2).unwrap();
    assert_eq!(
        [ending(loaded), ending(paused())],
        [(612, 0xc6a7_6a41_c1ac_63c1); 2]
    );
}

#[test]
fn a_group_is_stored_once_and_a_range_in_a_few_bytes() {
    let size = |multicasts| {
        let mut crowd = crowd(settings(1, 0, true).threads(1));
        for _ in 0..5000 {
            crowd.reserve_id();
        }
        let list = crowd.group((0..5000).step_by(2).map(EntityId::new));
        let range = crowd.group((0..5000).map(EntityId::new));
        for group in [list, range].repeat(multicasts) {
            crowd.multicast(group, Call::Turn, 1).unwrap();
        }
        save(&mut crowd).len()
    };
    assert!(size(100) - size(0) < 200 * 20);
}

#[derive(Serialize, Deserialize)]
struct Ticker;

impl Entity for Ticker {
    type Event = ();

    fn handle(&mut self, (): (), cx: &mut Context<'_, Self>) {
        cx.schedule((), after(1));
        if cx.now() == 999 {
            cx.stop();
        }
    }
}

#[test]
fn a_stop_lands_where_it_would_have() {
    let stop = |mut sim: Simulation<Ticker>| {
        assert_eq!(sim.run(), Ok(Outcome::Stopped));
        sim.now()
    };
    let mut sim = Simulation::new().threads(1).lookahead(100);
    let id = sim.spawn(Ticker);
    sim.send(id, (), 0).unwrap();
    let saves = [0, 5, 250, 990].map(|time| {
        sim.run_until(time).unwrap();
        save(&mut sim)
    });
    let stops = saves.map(|saved| stop(Simulation::load_from(&saved[..], 1).unwrap()));
    assert_eq!(stops, [stop(sim); 4]);
}

#[test]
fn a_wide_round_still_ends_its_instant() {
    let mut sim = Simulation::new().threads(1);
    for _ in 0..2 {
        let id = sim.spawn(Echo);
        sim.send(id, Some(0), 0).unwrap();
    }
    for _ in 0..=WIDE_ROUND {
        sim.step().unwrap();
    }
    let mut loaded = Simulation::<Echo>::load_from(&save(&mut sim)[..], 1).unwrap();
    let error = loaded.step().unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::RoundLimit(WIDE_ROUND + 2));
}

#[derive(Clone, Serialize, Deserialize)]
struct Log(Vec<u8>);

static SNAPSHOT: Mutex<Option<Snapshot<Log>>> = Mutex::new(None);

impl Entity for Log {
    type Event = u8;

    fn handle(&mut self, number: u8, _: &mut Context<'_, Self>) {
        self.0.push(number);
    }

    fn handle_serial(number: u8, sim: &mut Simulation<Self>) -> Result<(), Error> {
        sim[EntityId::new(0)].0.push(number);
        if number == 1 {
            sim.send(EntityId::new(0), 9, after(0))?;
            *SNAPSHOT.lock().unwrap() = Some(sim.snapshot());
        }
        Ok(())
    }
}

#[test]
fn a_serial_batch_that_a_snapshot_interrupted_is_finished_first() {
    let mut sim = Simulation::new().threads(1);
    let id = sim.spawn(Log(Vec::new()));
    let keys = [1, 2, 3, 4].map(|number| sim.send_keyed(EntityId::SERIAL, number, 5).unwrap());
    sim.send_periodic(EntityId::SERIAL, 5, 5, 10).unwrap();
    sim.run_until(6).unwrap();
    sim.restore(&SNAPSHOT.lock().unwrap().take().unwrap());
    let mut loaded = Simulation::<Log>::load_from(&save(&mut sim)[..], 1).unwrap();
    assert_eq!(loaded.cancel(keys[2]), Some(3));
    loaded.run_until(16).unwrap();
    assert_eq!(loaded[id].0, [1, 2, 4, 5, 9, 5]);
}

#[test]
fn a_multicast_to_all_is_kept_though_no_id_has_been_given_out() {
    let mut sim = Simulation::<Log>::new();
    sim.multicast(Group::ALL, 7, 5).unwrap();
    let mut loaded = Simulation::<Log>::load_from(&save(&mut sim)[..], 1).unwrap();
    let id = loaded.spawn(Log(Vec::new()));
    loaded.run().unwrap();
    assert_eq!(loaded[id].0, [7]);
}
