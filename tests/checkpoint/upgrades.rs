//! Model versions, and checkpoints that are loaded as old types and converted.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cotick::{
    Checkpoint, CheckpointError, Context, Entity, EntityId, EventKey, Executor, Nanos, Simulation,
    Upgrade,
};
use serde::{Deserialize, Deserializer, Serialize};

use crate::model::{House, Job, Post, Sim, Town, bytes, ending, results, run_to, town, visit};
use crate::version1::{EXECUTOR, SIMULATION};

fn open(bytes: &[u8]) -> Checkpoint<&[u8]> {
    Checkpoint::from_reader(bytes).unwrap()
}

#[test]
fn the_model_version_is_read_first_and_kept() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("town");
    town::<u64>(1, 4, 0).model_version(7).save(&path).unwrap();
    let checkpoint = Checkpoint::open(&path).unwrap();
    assert_eq!(checkpoint.model_version(), 7);
    let saved = bytes(&mut Sim::<u64>::from_checkpoint(checkpoint, 1).unwrap());
    assert_eq!(open(&saved).model_version(), 7);

    let mut upgraded = Sim::<u64>::upgrade(open(&saved), 1, Upgrade::to_version(8)).unwrap();
    assert_eq!(open(&bytes(&mut upgraded)).model_version(), 8);
    assert_eq!(open(&bytes(&mut town::<u64>(1, 4, 0))).model_version(), 0);
    assert_eq!(open(SIMULATION).model_version(), 0);

    Executor::<u8>::new().model_version(3).save(&path).unwrap();
    assert_eq!(Checkpoint::open(&path).unwrap().model_version(), 3);
}

/// A later model, whose every type is unreadable as the town's, and the reverse.
#[derive(Clone, Serialize, Deserialize)]
struct Boxed<V> {
    content: V,
}

impl cotick::World for Boxed<Town<u64>> {
    type Time = u64;
    type Record = Boxed<(EntityId, u64)>;
}

impl Entity<Boxed<Town<u64>>> for Boxed<House> {
    type Event = Boxed<Post>;

    fn handle(&mut self, _: Boxed<Post>, _: &mut Context<'_, Self, Boxed<Town<u64>>>) {}
}

type Later = Simulation<Boxed<House>, Boxed<Town<u64>>>;

fn wrap<V>(content: V) -> Boxed<V> {
    Boxed { content }
}

fn unwrap<V>(boxed: Boxed<V>) -> V {
    boxed.content
}

#[test]
fn converting_every_type_changes_nothing_else() {
    let mut sim = town::<u64>(3, 40, 2);
    run_to(&mut sim, 8);
    visit(&sim);
    for saved in [&bytes(&mut sim), SIMULATION] {
        let refusal = Later::load_from(saved, 1);
        assert!(matches!(refusal, Err(CheckpointError::WrongModel(_))));
        let there = Upgrade::to_version(1).events(wrap).entities(wrap);
        let mut later = Later::upgrade(open(saved), 2, there.world(wrap).records(wrap)).unwrap();
        let mut converted = Vec::new();
        later.save_to(&mut converted).unwrap();

        let back = Upgrade::to_version(0).events(unwrap).entities(unwrap);
        let back = back.world(unwrap).records(unwrap);
        let mut sim = Sim::<u64>::upgrade(open(&converted), 1, back).unwrap();
        let mut plain = Sim::<u64>::load_from(saved, 1).unwrap();
        assert!(!sim.queue().is_empty() && bytes(&mut sim) == bytes(&mut plain));
        assert_eq!(ending(sim), ending(plain));
    }
}

#[test]
fn the_old_types_of_format_1_may_have_other_names_but_not_other_fields() {
    #[derive(Deserialize)]
    struct OldHouse {
        hash: u64,
        keys: Vec<EventKey>,
    }
    #[derive(Deserialize)]
    #[expect(dead_code)]
    struct Swapped {
        keys: Vec<EventKey>,
        hash: u64,
    }
    #[derive(Deserialize)]
    #[expect(dead_code)]
    struct Longer {
        hash: u64,
        keys: Vec<EventKey>,
        added: (),
    }
    let mut seen = Vec::new();
    let upgrade = Upgrade::to_version(1).entities(|old: OldHouse| {
        seen.push(serde_json::json!({"hash": old.hash, "keys": old.keys}));
        House::default()
    });
    Sim::<u64>::upgrade(open(SIMULATION), 1, upgrade).unwrap();
    let plain = Sim::<u64>::load_from(SIMULATION, 1).unwrap();
    let houses = plain.entities().map(|(_, house)| serde_json::json!(house));
    assert_eq!(seen, houses.collect::<Vec<_>>());

    let upgrade = Upgrade::to_version(1).entities(|_: Swapped| House::default());
    let refusal = Sim::<u64>::upgrade(open(SIMULATION), 1, upgrade);
    assert!(matches!(refusal, Err(CheckpointError::WrongModel(_))));

    let upgrade = Upgrade::to_version(1).entities(|_: Longer| House::default());
    let refusal = Sim::<u64>::upgrade(open(SIMULATION), 1, upgrade);
    assert!(matches!(refusal, Err(CheckpointError::WrongModel(_))));
}

#[test]
fn an_executor_is_upgraded_too() {
    let upgrade = Upgrade::to_version(1).events(wrap::<Job>);
    let later = Executor::<_, Nanos>::upgrade(open(EXECUTOR), 1, upgrade).unwrap();
    let mut converted = Vec::new();
    later.save_to(&mut converted).unwrap();
    let upgrade = Upgrade::to_version(2).events(unwrap::<Job>);
    let back = Executor::<_, Nanos>::upgrade(open(&converted), 2, upgrade).unwrap();
    let plain = Executor::<Job, Nanos>::from_checkpoint(open(EXECUTOR), 1).unwrap();
    assert_eq!(results(back), results(plain));
}

#[test]
fn an_open_checkpoint_clones_its_periodic_events() {
    static READS: AtomicUsize = AtomicUsize::new(0);
    #[derive(Clone, Serialize)]
    struct Tick(u32);
    impl<'de> Deserialize<'de> for Tick {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            READS.fetch_add(1, Relaxed);
            u32::deserialize(deserializer).map(Self)
        }
    }
    #[derive(Serialize, Deserialize)]
    struct Meter(u32);
    impl Entity for Meter {
        type Event = Tick;

        fn handle(&mut self, tick: Tick, _: &mut Context<'_, Self>) {
            self.0 += tick.0;
        }
    }

    let (mut sim, mut saved) = (Simulation::new(), Vec::new());
    let id = sim.spawn(Meter(0));
    sim.send_periodic(id, Tick(2), 0, 1).unwrap();
    sim.save_to(&mut saved).unwrap();
    let mut loaded = Simulation::<Meter>::from_checkpoint(open(&saved), 1).unwrap();
    loaded.run_until(50).unwrap();
    assert_eq!((loaded[id].0, READS.load(Relaxed)), (100, 1));
}
