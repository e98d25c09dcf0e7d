//! Data that is cut, altered, or something else.

use cotick::CheckpointError::{Altered, Newer, NotACheckpoint, Truncated, WrongKind, WrongTime};
use cotick::{CheckpointError, Executor, FloatTime, Nanos};

use crate::forged::{blocks, seal};
use crate::model::{Job, Sim, bytes, town};
use crate::version1::{EXECUTOR, SIMULATION};

fn refusal(bytes: &[u8]) -> CheckpointError {
    Sim::<u64>::load_from(bytes, 1).unwrap_err()
}

/// One state in each version of the format.
pub fn both_versions() -> [Vec<u8>; 2] {
    let current = bytes(&mut Sim::<u64>::load_from(SIMULATION, 1).unwrap());
    [SIMULATION.to_vec(), current]
}

#[test]
fn every_cut() {
    for bytes in both_versions() {
        for len in 0..bytes.len() {
            assert!(matches!(refusal(&bytes[..len]), Truncated), "{len}");
        }
    }
    for len in 0..EXECUTOR.len() {
        let loaded = Executor::<Job, Nanos>::load_from(&EXECUTOR[..len], 1);
        assert!(matches!(loaded, Err(Truncated)), "{len}");
    }
}

#[test]
fn every_flipped_bit() {
    for mut bytes in both_versions() {
        for (at, bit) in (0..bytes.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
            bytes[at] ^= 1 << bit;
            match (at, refusal(&bytes)) {
                (..8, NotACheckpoint) | (8.., Altered) => {}
                (_, error) => panic!("byte {at}, bit {bit}: {error}"),
            }
            bytes[at] ^= 1 << bit;
        }
    }
}

#[test]
fn a_lost_or_repeated_block() {
    let saved = bytes(&mut town::<u64>(1, 20_000, 0));
    let blocks = blocks(&saved);
    let start = 16 + (blocks[0].len() + 16) + (blocks[1].len() + 16);
    let end = start + blocks[2].len() + 16;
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
    assert!(matches!(refusal(&seal(3, &[b"anything"])), Newer(3)));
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
