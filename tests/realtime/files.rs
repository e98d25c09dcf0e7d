//! Recordings as files.

use std::hash::Hasher;
use std::io;

use cotick::realtime::{Checksum, ReadError, Recording, Replay};
use cotick::{EntityId, FloatTime, Nanos};

use super::replay::{Input, cells, checksum, record};
use super::*;

/// Never write this file again: it stands for the recordings that users have kept.
const VERSION_1: &[u8] = include_bytes!("version-1.rec");
const INPUTS: [(u64, u64, u8); 3] = [(1, 0, 9), (7, 3, 2), (7, 11, 200)];

fn read<T: Time>(file: &[u8]) -> Result<Recording<Input, T>, ReadError> {
    Recording::read(file, "cells", |bytes| {
        let [cell, hops] = bytes.try_into().ok()?;
        Some((EntityId::new(cell.into()), hops))
    })
}

fn write(recording: &Recording<Input>) -> Vec<u8> {
    let mut file = Vec::new();
    let encode = |&(cell, hops): &Input, bytes: &mut Vec<u8>| {
        io::Write::write_all(bytes, &[cell.index() as u8, hops])
    };
    recording.write(&mut file, encode).unwrap();
    file
}

/// A file with a right header and checksum around any body.
fn seal(body: &[u8]) -> Vec<u8> {
    let mut checksum = Checksum::default();
    checksum.write(body);
    let [length, checksum] = [body.len() as u64, checksum.finish()].map(u64::to_le_bytes);
    [&VERSION_1[..16], &length, body, &checksum].concat()
}

#[test]
fn version_1_is_still_read_and_written() {
    let recording = read(VERSION_1).unwrap();
    assert_eq!(recording, record(&INPUTS));
    assert_eq!(
        (recording.name(), recording.setup()),
        ("cells", &[1, 2][..])
    );
    assert_eq!(write(&recording), VERSION_1);
    let mut replay = Replay::new(recording).checksum(checksum);
    replay.run(&mut cells(3)).unwrap();
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    for at in 0..VERSION_1.len() {
        assert!(matches!(
            read::<u64>(&VERSION_1[..at]),
            Err(ReadError::Truncated)
        ));
        for bit in 0..8 {
            let mut file = VERSION_1.to_vec();
            file[at] ^= 1 << bit;
            match (at, read::<u64>(&file).unwrap_err()) {
                (0..8, ReadError::NotARecording)
                | (8..16, ReadError::Newer(2..))
                | (16..24, ReadError::Truncated)
                | (8.., ReadError::Altered) => {}
                (_, error) => panic!("byte {at}: {error}"),
            }
        }
    }
    let longer = [VERSION_1, &[0]].concat();
    assert!(matches!(read::<u64>(&longer), Err(ReadError::Altered)));
}

#[test]
fn each_kind_of_foreign_file_is_named() {
    let newer = [&VERSION_1[..8], &[2], &VERSION_1[9..]].concat();
    let named = |name| Recording::<()>::read(VERSION_1, name, |_| None).err();
    let errors = [
        (read::<u64>(b"{}").err(), "not a cotick recording"),
        (read::<u64>(&newer).err(), "has format 2"),
        (
            read::<Nanos>(VERSION_1).err(),
            r#"for "u64 times", not for "Nanos times""#,
        ),
        (named("chess"), r#"for "cells", not for "chess""#),
        (named("cells"), "input 0"),
    ];
    for (error, reason) in errors {
        let error = error.unwrap().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_right_checksum_does_not_make_nonsense_readable() {
    let huge = [[0xFF; 9].as_slice(), &[1]].concat();
    let head = |time: &str| [b"\x05cells", &[time.len() as u8][..], time.as_bytes()].concat();
    let file = |time, rest: &[&[u8]]| seal(&[head(time), rest.concat()].concat());
    assert!(read::<u64>(&file("u64 times", &[&[0; 6]])).is_ok());
    let bodies: [&[&[u8]]; 6] = [
        &[&huge],
        &[&[0; 4], &huge],
        &[&[0; 5], &huge],
        &[&[0], &[0xFF; 11]],
        &[&[0; 7]],
        &[&[0, 0, 9, 9, 2], &[5, 2, 0, 0], &[4, 2, 0, 0], &[0]],
    ];
    for body in bodies {
        let result = read::<u64>(&file("u64 times", body));
        assert!(matches!(result, Err(ReadError::Altered)), "{body:?}");
    }
    let times: &[&[u8]] = &[&[0], &huge, &huge, &[0; 3]];
    let nan = read::<FloatTime>(&file("FloatTime times", times)).err();
    for error in [nan, read::<u8>(&file("u8 times", times)).err()] {
        assert!(matches!(error, Some(ReadError::Altered)));
    }
}

#[test]
fn a_failed_write_is_reported() {
    let recording = record(&INPUTS);
    assert!(recording.write(&mut [0; 40][..], |_, _| Ok(())).is_err());
    let refuse = |_: &Input, _: &mut Vec<u8>| Err(io::ErrorKind::InvalidData.into());
    assert!(recording.write(io::sink(), refuse).is_err());
}

#[cfg(feature = "serde")]
#[test]
fn serde_stores_a_recording() {
    let recording = record(&INPUTS);
    let bytes = postcard::to_allocvec(&recording).unwrap();
    assert_eq!(postcard::from_bytes(&bytes), Ok(recording));
}
