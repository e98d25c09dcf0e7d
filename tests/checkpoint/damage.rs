//! Data that is cut, altered, or something else.

use cotick::CheckpointError::{
    Altered, Newer, NotACheckpoint, Truncated, WrongKind, WrongModel, WrongTime,
};
use cotick::{CheckpointError, Executor, FloatTime, Nanos};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::forged::{blocks, seal};
use crate::model::{Job, Sim, bytes, town};
use crate::version1::{EXECUTOR, SIMULATION};

fn refusal(bytes: &[u8]) -> CheckpointError {
    Sim::<u64>::load_from(bytes, 1).unwrap_err()
}

#[test]
fn every_cut() {
    for len in 0..SIMULATION.len() {
        assert!(matches!(refusal(&SIMULATION[..len]), Truncated), "{len}");
    }
    for len in 0..EXECUTOR.len() {
        let loaded = Executor::<Job, Nanos>::load_from(&EXECUTOR[..len], 1);
        assert!(matches!(loaded, Err(Truncated)), "{len}");
    }
}

#[test]
fn every_flipped_bit() {
    let mut bytes = SIMULATION.to_vec();
    for (at, bit) in (0..bytes.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        bytes[at] ^= 1 << bit;
        match (at, refusal(&bytes)) {
            (..8, NotACheckpoint) | (8.., Altered) => {}
            (_, error) => panic!("byte {at}, bit {bit}: {error}"),
        }
        bytes[at] ^= 1 << bit;
    }
}

#[test]
fn a_lost_or_repeated_block() {
    let saved = bytes(&mut town::<u64>(1, 20_000, 0));
    let blocks = blocks(&saved);
    let start = 16 + (blocks[0].len() + 16);
    let end = start + blocks[1].len() + 16;
    assert!(matches!(
        refusal(&[&saved[..start], &saved[end..]].concat()),
        Altered
    ));
    assert!(matches!(
        refusal(&[&saved[..end], &saved[start..]].concat()),
        Altered
    ));
}

#[test]
fn a_length_that_nothing_backs() {
    for len in [1 << 40, u64::MAX] {
        let (version, len) = (1_u32.to_le_bytes(), len.to_le_bytes());
        let sum = crc32fast::hash(&[&version[..], &len].concat()).to_le_bytes();
        let bytes = [&SIMULATION[..16], &len, &sum, &[0; 100]].concat();
        assert!(matches!(refusal(&bytes), Truncated));
    }
}

#[test]
fn another_format_version_kind_or_time() {
    assert!(matches!(refusal(b"{}"), NotACheckpoint));
    assert!(matches!(refusal(&[0; 100]), NotACheckpoint));
    assert!(matches!(refusal(&seal(2, b"anything")), Newer(2)));
    assert!(matches!(refusal(EXECUTOR), WrongKind));
    assert!(matches!(
        Executor::<Job>::load_from(SIMULATION, 1),
        Err(WrongKind)
    ));
    assert!(matches!(
        Sim::<FloatTime>::load_from(SIMULATION, 1),
        Err(WrongTime { saved, expected }) if saved == "u64" && expected == "f64"
    ));
    assert!(matches!(
        Executor::<Job, u64>::load_from(EXECUTOR, 1),
        Err(WrongTime { .. })
    ));
}

/// Saves `event`, and loads it as an `E`.
fn convert<S, E>(event: S) -> Result<Executor<E>, CheckpointError>
where
    S: Serialize + DeserializeOwned + Send + 'static,
    E: Serialize + DeserializeOwned + Send + 'static,
{
    let (mut executor, mut saved) = (Executor::new(), Vec::new());
    executor.schedule(event, 1).unwrap();
    executor.save_to(&mut saved)?;
    Executor::load_from(&saved[..], 1)
}

macro_rules! signals {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(rename = "Signal")]
        enum $name { $($variant),* }
    )*};
}

signals! {
    Old { Stop, Go }
    Longer { Stop, Go, Wait }
    Reordered { Go, Stop }
    Renamed { Stop, Gone }
}

#[test]
fn another_model() {
    let error = convert::<u64, i64>(1).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the checkpoint is of another model: its event type is `u64`, not `i64`"
    );
    assert!(matches!(convert::<Job, u64>(Job(1)), Err(WrongModel(_))));
    assert!(matches!(
        convert::<Vec<u8>, Vec<bool>>(vec![7]),
        Err(WrongModel(_))
    ));
    assert!(matches!(
        convert::<Old, Reordered>(Old::Go),
        Err(WrongModel(_))
    ));
    assert!(matches!(
        convert::<Old, Renamed>(Old::Go),
        Err(WrongModel(_))
    ));
    assert!(matches!(
        convert::<Longer, Old>(Longer::Go),
        Err(WrongModel(_))
    ));
    assert_eq!(convert::<Old, Longer>(Old::Go).unwrap().pending(), 1);
}

#[test]
fn what_would_not_load_is_not_saved() {
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
    }

    #[derive(Serialize, Deserialize)]
    struct Sparse {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hint: Option<u8>,
    }

    let nested = convert::<_, ()>(vec![Untagged::Number(1)]);
    assert!(matches!(nested, Err(CheckpointError::Unsavable(_))));
    let sparse = convert::<_, ()>(Sparse { hint: None });
    assert!(matches!(sparse, Err(CheckpointError::Unsavable(_))));
}

#[test]
fn a_value_may_be_larger_than_a_block() {
    let text = "long ".repeat(300_000);
    let mut loaded = convert::<_, String>(text.clone()).unwrap();
    let mut seen = Vec::new();
    loaded.step_into(&mut seen, |text, _| text).unwrap();
    assert!(seen == [text]);
}
