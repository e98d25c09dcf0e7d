//! Checkpoints with good checksums, written here in version 1 of the format or altered in either.

use cotick::{
    CheckpointError, Context, Entity, EntityId, ErrorKind, FloatTime, Placement, Simulation, World,
    after,
};
use serde::{Deserialize, Serialize};

use crate::crowd::Crowd;
use crate::damage::both_versions;
use crate::groups::CROWD;
use crate::model::Sim;

/// Frames the blocks, and adds the end mark.
pub fn seal(version: u32, blocks: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let (mut bytes, mut sum) = (b"\x89cotick\n".to_vec(), crc32fast::Hasher::new());
    let mut field = |field: &[u8]| {
        sum.update(field);
        bytes.extend(field);
        bytes.extend(sum.clone().finalize().to_le_bytes());
    };
    field(&version.to_le_bytes());
    for block in blocks.iter().map(AsRef::as_ref).chain([&[][..]]) {
        field(&(block.len() as u64).to_le_bytes());
        field(block);
    }
    bytes
}

pub fn blocks(checkpoint: &[u8]) -> Vec<&[u8]> {
    let (mut rest, mut blocks) = (&checkpoint[16..], Vec::new());
    while let Some(len) = rest.first_chunk() {
        let len = u64::from_le_bytes(*len) as usize;
        blocks.push(&rest[12..12 + len]);
        rest = &rest[16 + len..];
    }
    blocks
}

#[derive(Serialize, Deserialize)]
struct Cell;

#[derive(Serialize, Deserialize)]
struct Dish;

impl World for Dish {
    type Time = FloatTime;
    type Record = ();
}

impl Entity<Dish> for Cell {
    type Event = ();

    fn handle(&mut self, (): (), _: &mut Context<'_, Self, Dish>) {}
}

type Key = (u64, u64, u64);

fn key(time: f64, to: u64, periodic: bool) -> Key {
    (time.to_bits() | 1 << 63, to, u64::from(periodic) << 63)
}

#[derive(Serialize)]
enum Form {
    Plain(u64),
    Keyed(Key),
    Periodic(Key, f64, u64),
    Cancel(Key),
    Despawn(Key),
}

struct State {
    types: Vec<&'static str>,
    now: (f64, u8, u64),
    round_limit: u32,
    count: u64,
    spawned: u64,
    ids: Vec<u64>,
    events: Vec<(f64, u8, Form)>,
    /// The end of the records.
    end: Vec<u8>,
}

fn load(change: impl FnOnce(&mut State)) -> Result<Simulation<Cell, Dish>, CheckpointError> {
    let mut state = State {
        types: vec!["()", "Cell", "Dish", "()"],
        now: (5.0, 1, 2),
        round_limit: 9,
        count: 100,
        spawned: 3,
        ids: vec![0, 2],
        events: vec![
            (5.0, 1, Form::Plain(0)),
            (6.0, 0, Form::Cancel(key(7.0, 2, false))),
            (7.0, 0, Form::Periodic(key(1.0, 0, true), 2.0, 3)),
            (7.0, 0, Form::Keyed(key(7.0, 2, false))),
            (8.0, 0, Form::Despawn(key(8.0, 0, false))),
        ],
        end: vec![0],
    };
    change(&mut state);
    let identity = (0_u32, "f64", &state.types);
    let counts = (state.count, 0_u64, 0_u64);
    let clock = (state.now, None::<f64>, state.round_limit, counts, false);
    let owner = (1_u64, state.spawned, 0_u64, 0_u32);
    let mut block = postcard::to_allocvec(&(identity, clock, owner)).unwrap();
    for id in state
        .ids
        .iter()
        .map(|id| Some((id, 0_u64, 0_u32)))
        .chain([None])
    {
        block = postcard::to_extend(&id, block).unwrap();
    }
    // A block may end after any item.
    let mut blocks = vec![block];
    for event in state.events.iter().map(Some).chain([None]) {
        blocks.push(postcard::to_allocvec(&event).unwrap());
    }
    blocks.last_mut().unwrap().extend(state.end);
    Simulation::load_from(&seal(1, &blocks)[..], 1)
}

#[test]
fn the_documented_format_loads() {
    let mut sim = load(|_| {}).unwrap();
    sim.run().unwrap();
    assert_eq!((sim.stats().events, sim.stats().undelivered), (102, 1));
    assert_eq!((sim.now().get(), sim.entity_count()), (9.0, 1));
}

#[test]
fn impossible_states_are_refused() {
    type Change = fn(&mut State);
    const SERIAL: u64 = EntityId::SERIAL.index();
    let cases: &[(&str, Change)] = &[
        ("not valid", |s| s.now.0 = f64::NAN),
        ("not valid", |s| s.events[4].0 = f64::NAN),
        ("too large", |s| s.now.2 = u64::MAX),
        ("too large", |s| s.count = u64::MAX),
        ("type is missing", |s| s.types.truncate(3)),
        ("round limit", |s| s.round_limit = 0),
        ("more ids", |s| s.spawned = SERIAL + 1),
        ("entities are out of order", |s| s.ids = vec![2, 0]),
        ("entities are out of order", |s| s.ids = vec![2, 2]),
        ("entity's id", |s| s.ids = vec![0, 3]),
        ("in the past", |s| s.events[0].0 = 4.0),
        ("in the past", |s| s.events[0].1 = 0),
        ("events are out of order", |s| s.events.swap(0, 1)),
        ("events are out of order", |s| s.events.swap(2, 3)),
        ("is for an id", |s| s.events[0].2 = Form::Plain(3)),
        ("is for an id", |s| s.events[0].2 = Form::Plain(1 << 48)),
        ("is for an id", |s| {
            s.events[1].2 = Form::Cancel(key(7.0, 3, false))
        }),
        ("its key", |s| s.events[3].0 = 7.5),
        ("its key", |s| {
            s.events[3].2 = Form::Keyed(key(7.0, 2, true))
        }),
        ("period", |s| {
            s.events[2].2 = Form::Periodic(key(1.0, 0, true), 2.0, 2)
        }),
        ("period", |s| {
            s.events[2].2 = Form::Periodic(key(7.0, 0, true), 0.0, 0)
        }),
        ("period", |s| {
            s.events[2].2 = Form::Periodic(key(7.0, 0, true), 0.0, 1)
        }),
        ("period", |s| {
            s.events[2].2 = Form::Periodic(key(f64::NAN, 0, true), 2.0, 3)
        }),
        ("despawned", |s| {
            s.events[4].2 = Form::Despawn(key(8.0, SERIAL, false))
        }),
        ("is missing", |s| s.end.clear()),
        ("there is more", |s| s.end.push(0)),
    ];
    for (case, (expected, change)) in cases.iter().enumerate() {
        match load(change) {
            Err(CheckpointError::Inconsistent(reason)) if reason.contains(expected) => {}
            other => panic!("case {case}: {other:?}"),
        }
    }
}

/// It has run a batch at time 1.5, and has an event at time 2.
fn small_state(has_multicast: bool) -> Simulation<Cell, Dish> {
    let time = |time| FloatTime::new(time).unwrap();
    let mut sim = Simulation::with_world(Dish).threads(1);
    sim.extend((0..100).map(|_| Cell));
    sim.colocate(EntityId::new(70)..=EntityId::new(79)).unwrap();
    sim.send(EntityId::new(0), (), time(1.5)).unwrap();
    sim.send(EntityId::new(0), (), time(2.0)).unwrap();
    if has_multicast {
        let group = sim.group((50..90).map(EntityId::new));
        sim.multicast_keyed(group, (), time(2.0)).unwrap();
    }
    sim.step().unwrap();
    sim
}

/// Why the checkpoint of `sim` is refused once `old`, in the last block that has it, has become `new`.
fn refusal(mut sim: Simulation<Cell, Dish>, old: &[u8], new: &[u8]) -> String {
    let mut saved = Vec::new();
    sim.save_to(&mut saved).unwrap();

    let mut blocks = Vec::from_iter(blocks(&saved).into_iter().map(<[u8]>::to_vec));
    blocks.pop();
    let place = |block: &[u8]| block.windows(old.len()).position(|bytes| bytes == old);
    let mut places = blocks
        .iter_mut()
        .filter_map(|block| Some((place(block)?, block)));
    let (at, block) = places.next_back().expect("the bytes are there");
    block.splice(at..at + old.len(), new.iter().copied());
    match Simulation::<Cell, Dish>::load_from(&seal(2, &blocks)[..], 1) {
        Err(CheckpointError::Inconsistent(reason)) => reason.into(),
        other => panic!("{old:x?}: {other:?}"),
    }
}

/// In CBOR, 0x18 starts a number of one byte, 0x1B one of eight, and 0x60 + n a text of n bytes.
#[test]
fn impossible_states_are_refused_in_version_2() {
    let ordinal = |time| key(time, 0, false).0;
    let long = |number: u64| [&[0x1B][..], &number.to_be_bytes()].concat();
    // A key has its time's difference from the event's, its sender, and then a number that is odd if it is periodic.
    let owner = long(EntityId::SERIAL.index());
    let once = [&[0], &owner[..], &[0]].concat();
    let since_nan = [&long(ordinal(2.0) ^ ordinal(f64::NAN)), &owner[..], &[1]].concat();
    let cases: [(&[u8], &[u8], _); 5] = [
        (&long(ordinal(1.5)), &long(ordinal(f64::NAN)), "not valid"),
        (&once, &since_nan, "not valid"),
        (&[0x18, 70, 0x18, 80], &[0x18, 70, 0x18, 70], "colocated"),
        (&[0x18, 70, 0x18, 80], &[0x18, 70, 0x18, 101], "colocated"),
        (
            &[0x18, 50, 0x18, 90],
            &[0x18, 50, 0x18, 101],
            "a multicast is for an id",
        ),
    ];
    for (old, new, expected) in cases {
        let reason = refusal(small_state(true), old, new);
        assert!(reason.contains(expected), "{new:x?}: {reason}");
    }
}

#[test]
fn an_event_in_the_wrong_part_is_refused() {
    let mut not_begun = Simulation::with_world(Dish);
    not_begun.send(EntityId::SERIAL, (), after(0.0)).unwrap();
    for (sim, part) in [
        (small_state(false), &b"\x66Series"[..]),
        (small_state(false), b"\x6BSerialBatch"),
        (not_begun, b"\x6BSerialBatch"),
    ] {
        assert_eq!(
            refusal(sim, b"\x66Events", part),
            "an event is in the wrong part"
        );
    }
}

/// Alters each byte of `saved` in turn, mends the checksums, and runs whatever then loads.
fn alter_and_run<M: Entity<W>, W: World>(
    version: u32,
    saved: &[u8],
    load: impl Fn(&[u8]) -> Result<Simulation<M, W>, CheckpointError>,
    is_models_own: impl Fn(&str) -> bool,
) {
    let mut blocks: Vec<_> = blocks(saved).into_iter().map(<[u8]>::to_vec).collect();
    blocks.pop();
    let places = |block: usize| (0..blocks[block].len()).map(move |at| (block, at));
    let places: Vec<_> = (0..blocks.len()).flat_map(places).collect();
    let mut loaded = 0;
    for &(block, at) in &places {
        let flip = [1, 2, 0x40, 0x80, 0xFF][at % 5];
        blocks[block][at] ^= flip;
        if let Ok(sim) = load(&seal(version, &blocks)) {
            loaded += 1;
            let threads = 1 + usize::from(at % 8 == 0);
            let mut sim = sim.threads(threads).placement(Placement::Even);
            for _ in 0..12 {
                let _ = sim.step();
                for failure in sim.drain_failures() {
                    if let ErrorKind::Panic(text) = failure.error.kind() {
                        assert!(is_models_own(text), "block {block}, byte {at}: {text}");
                    }
                }
            }
        }
        blocks[block][at] ^= flip;
    }
    assert!(loaded > 0 && loaded < places.len());
}

#[test]
fn whatever_loads_also_runs() {
    for (version, saved) in (1..).zip(both_versions()) {
        alter_and_run(
            version,
            &saved,
            |bytes| Sim::<u64>::load_from(bytes, 1),
            |_| false,
        );
    }
}

#[test]
fn whatever_loads_with_groups_also_runs() {
    // The model insists that its groups are there to be freed.
    alter_and_run(
        2,
        CROWD,
        |bytes| Crowd::load_from(bytes, 1),
        |text| text.contains("unwrap"),
    );
}
