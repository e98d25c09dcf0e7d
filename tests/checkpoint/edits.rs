//! A model is edited between saving and loading. Each value loads right, or is an error that names it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cotick::{CheckpointError, Context, Entity, EntityId, Executor, Simulation, World};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub trait Value: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<V: Serialize + DeserializeOwned + Send + Sync + 'static> Value for V {}

/// An entity of any state, with events of any type.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Holder<S, E>(S, #[serde(skip)] std::marker::PhantomData<E>);

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Shared<W, R>(W, #[serde(skip)] std::marker::PhantomData<R>);

impl<W: Value, R: Value> World for Shared<W, R> {
    type Time = u64;
    type Record = R;
}

impl<S: Value, E: Value, W: World> Entity<W> for Holder<S, E> {
    type Event = E;

    fn handle(&mut self, _: E, _: &mut Context<'_, Self, W>) {}
}

type Sim<S = (), E = (), W = (), R = ()> = Simulation<Holder<S, E>, Shared<W, R>>;

/// A checkpoint with one value of each kind. The entity has id 1, and the event is at time 7.
fn save<S: Value, E: Value, W: Value, R: Value>(
    [first, second]: [S; 2],
    event: E,
    world: W,
    record: R,
) -> Result<Vec<u8>, CheckpointError> {
    let mut sim = Sim::with_world(Shared(world, Default::default())).threads(1);
    sim.extend([first, second].map(|state| Holder(state, Default::default())));
    sim.despawn(EntityId::new(0));
    sim.send(EntityId::new(1), event, 7).unwrap();
    sim.emit(record);
    let mut bytes = Vec::new();
    sim.save_to(&mut bytes).map(|()| bytes)
}

/// Saves `old` as an entity, and loads it as a `New`.
fn entity_as<New: Value>(old: impl Value + Clone) -> Result<New, String> {
    let bytes = save([old.clone(), old], (), (), ()).unwrap();
    let mut sim = Sim::<New>::load_from(&bytes[..], 1).map_err(|error| error.to_string())?;
    Ok(sim.despawn(EntityId::new(1)).unwrap().0)
}

/// Saves `old` as an executor's event, and loads it as a `New`.
fn event_as<New: Value>(old: impl Value) -> Result<New, String> {
    let (mut executor, mut bytes, mut seen) = (Executor::new().threads(1), Vec::new(), Vec::new());
    executor.schedule(old, 7).unwrap();
    executor.save_to(&mut bytes).unwrap();
    let mut loaded =
        Executor::<New>::load_from(&bytes[..], 1).map_err(|error| error.to_string())?;
    loaded.step_into(&mut seen, |event, _| event).unwrap();
    Ok(seen.remove(0))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Account<N> {
    balance: N,
}

#[test]
fn a_number_keeps_its_value_in_another_type() {
    let loaded = entity_as(Account { balance: 1001_u64 });
    assert_eq!(loaded, Ok(Account { balance: 1001_i64 }));
    assert_eq!(event_as(-3_i8), Ok(-3.0_f64));
}

#[test]
fn fields_and_variants_go_by_name() {
    #[derive(Clone, Serialize, Deserialize)]
    enum Old {
        Gone,
        Unit { hp: u32, ammo: u32, tint: String },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum New {
        Wall,
        Door,
        #[serde(alias = "Unit")]
        Soldier {
            ammo: u32,
            #[serde(default)]
            armour: u8,
            #[serde(alias = "hp")]
            health: u32,
        },
    }
    let old = Old::Unit {
        hp: 100,
        ammo: 7,
        tint: "red".into(),
    };
    let new = New::Soldier {
        ammo: 7,
        armour: 0,
        health: 100,
    };
    assert_eq!(entity_as(old), Ok(new));
    let error = entity_as::<New>(Old::Gone).unwrap_err();
    assert!(
        error.contains("entity 1: unknown variant `Gone`"),
        "{error}"
    );
}

#[test]
fn a_skipped_variant_shifts_nothing() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Order {
        #[serde(skip)]
        Audit,
        Deposit(u64),
        Withdraw(u64),
    }
    assert_eq!(event_as(Order::Deposit(100)), Ok(Order::Deposit(100)));
    let Err(CheckpointError::Unsavable(why)) = save([(), ()], Order::Audit, (), ()) else {
        panic!("a skipped variant was saved");
    };
    assert!(
        why.starts_with("an event for entity 1 at time 7: "),
        "{why}"
    );
}

#[test]
fn a_large_world_may_use_any_attribute() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Setting {
        Number(u8),
        Other(serde_json::Value),
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Map {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hint: Option<u8>,
        terrain: String,
        #[serde(flatten)]
        settings: BTreeMap<String, Setting>,
    }
    let rules = Setting::Other(serde_json::json!({"fog": [true, 0.1, null]}));
    let map = Map {
        hint: None,
        terrain: "hill ".repeat(300_000),
        settings: [
            ("level".into(), Setting::Number(3)),
            ("rules".into(), rules),
        ]
        .into(),
    };
    let bytes = save([(), ()], (), map.clone(), ()).unwrap();
    let loaded = Sim::<(), (), Map>::load_from(&bytes[..], 1).unwrap();
    assert!(loaded.world().0 == map);
}

#[test]
fn an_error_names_the_value_and_the_field() {
    type Wide = Account<u16>;
    type Narrow = Account<u8>;
    fn refusal<S: Value, E: Value, W: Value, R: Value>() -> String {
        let wide = || Wide { balance: 300 };
        let bytes = save([wide(), wide()], wide(), wide(), wide()).unwrap();
        match Sim::<S, E, W, R>::load_from(&bytes[..], 1) {
            Err(CheckpointError::WrongModel(how)) => how,
            other => panic!("{other:?}"),
        }
    }
    for (error, subject) in [
        (refusal::<Narrow, Wide, Wide, Wide>(), "entity 1"),
        (
            refusal::<Wide, Narrow, Wide, Wide>(),
            "an event for entity 1 at time 7",
        ),
        (refusal::<Wide, Wide, Narrow, Wide>(), "the world"),
        (refusal::<Wide, Wide, Wide, Narrow>(), "record 0"),
    ] {
        let cause = "at `balance`: invalid value: integer `300`, expected u8";
        assert_eq!(error, format!("{subject}: {cause}"));
    }
    assert_eq!(
        event_as::<Wide>(BTreeMap::from([("cents".to_owned(), 1)])).unwrap_err(),
        "the checkpoint does not fit the model: an event at time 7: missing field `balance`"
    );
}

#[test]
fn an_error_gives_the_number_of_its_record() {
    #[derive(Serialize, Deserialize)]
    enum Entry {
        Amount(u16),
        #[serde(skip)]
        Secret,
    }
    #[derive(Serialize, Deserialize)]
    enum Narrow {
        Amount(u8),
    }
    let mut sim = Sim::<(), (), (), Entry>::with_world(Shared((), Default::default()));
    for amount in [1, 2, 300] {
        sim.emit(Entry::Amount(amount));
    }
    let mut bytes = Vec::new();
    sim.save_to(&mut bytes).unwrap();
    let error = Sim::<(), (), (), Narrow>::load_from(&bytes[..], 1).unwrap_err();
    assert!(error.to_string().contains("record 2: "), "{error}");
    sim.emit(Entry::Secret);
    let error = sim.save_to(&mut bytes).unwrap_err();
    assert!(error.to_string().contains("record 3: "), "{error}");
}

#[test]
fn an_error_shows_sixteen_steps_of_its_path() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Nest(Vec<Nest>);
    for (depth, more) in [(16, ""), (17, "...")] {
        let nest = (0..depth).fold(serde_json::json!(1), |inner, _| serde_json::json!([inner]));
        let error = event_as::<Nest>(nest).unwrap_err();
        let path = format!("at `{}{more}`", "[0]".repeat(16));
        assert!(error.contains(&path), "{error}");
    }
}

#[test]
fn saving_makes_and_drops_no_copies() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    #[derive(Serialize, Deserialize)]
    struct Spool;
    impl Drop for Spool {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Relaxed);
        }
    }
    save([Spool, Spool], Spool, Spool, Spool).unwrap();
    assert_eq!(DROPS.load(Relaxed), 5);
}

#[test]
fn a_value_may_be_larger_than_a_frame() {
    let text = "long ".repeat(300_000);
    assert!(event_as(text.clone()) == Ok(text));
}

#[test]
fn structs_side_by_side_do_not_count_as_nested() {
    let accounts = vec![Account { balance: 1_u8 }; 1000];
    assert!(event_as(accounts.clone()) == Ok(accounts));
}
