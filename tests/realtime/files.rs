//! Recordings as files.

use std::hash::Hasher;
use std::io;

use cotick::realtime::{Checksum, ReadError, Recording, Replay};
use cotick::{EntityId, FloatTime, Nanos};

use super::replay::{Input, cells, checksum, record};
use super::*;

/// Never write these files again: they stand for the recordings that users have kept.
const VERSION_1: &[u8] = include_bytes!("version-1.rec");
const VERSION_2: &[u8] = include_bytes!("version-2.rec");
const INPUTS: [(u64, u64, u8); 3] = [(1, 0, 9), (7, 3, 2), (7, 11, 200)];

pub fn read<T: Time>(file: &[u8]) -> Result<Recording<Input, T>, ReadError> {
    Recording::read(file, "cells", |bytes| {
        let [cell, hops] = bytes.try_into().ok()?;
        Some((EntityId::new(cell.into()), hops))
    })
}

pub fn encode(&(cell, hops): &Input, bytes: &mut Vec<u8>) -> io::Result<()> {
    io::Write::write_all(bytes, &[cell.index() as u8, hops])
}

/// A version 1 file with a right header and checksum around any body.
fn seal(body: &[u8]) -> Vec<u8> {
    let mut checksum = Checksum::default();
    checksum.write(body);
    let [length, checksum] = [body.len() as u64, checksum.finish()].map(u64::to_le_bytes);
    [&VERSION_1[..16], &length, body, &checksum].concat()
}

/// A later file with right checksums around any frames.
fn framed(version: u32, frames: &[&[u8]]) -> Vec<u8> {
    let (mut file, mut sum) = (VERSION_2[..8].to_vec(), crc32fast::Hasher::new());
    let mut field = |field: &[u8]| {
        sum.update(field);
        file.extend([field, &sum.clone().finalize().to_le_bytes()].concat());
    };
    field(&version.to_le_bytes());
    for frame in frames.iter().chain([&&[][..]]) {
        field(&(frame.len() as u64).to_le_bytes());
        field(frame);
    }
    file
}

#[test]
fn every_version_is_read_and_the_last_is_written() {
    for file in [VERSION_1, VERSION_2] {
        let recording = read(file).unwrap();
        assert_eq!(recording, record(&INPUTS));
        assert_eq!(
            (recording.name(), recording.setup()),
            ("cells", &[1, 2][..])
        );
        let mut written = Vec::new();
        recording.write(&mut written, encode).unwrap();
        assert_eq!(written, VERSION_2);
        let mut replay = Replay::new(recording).checksum(checksum);
        replay.run(&mut cells(3)).unwrap();
    }
}

#[test]
fn a_recording_of_many_frames_is_read_back() {
    let mut pacer = fixed(&[]).0.record("notes", []);
    for note in 0..100 {
        pacer.handle().send(Job::Note(note)).unwrap();
        next(&mut pacer);
    }
    let (recording, mut file) = (pacer.recording().unwrap(), Vec::new());
    let encode = |job: &Job, bytes: &mut Vec<u8>| match *job {
        Job::Note(note) => io::Write::write_all(bytes, &[note as u8; 2000]),
        _ => unreachable!(),
    };
    recording.write(&mut file, encode).unwrap();
    let read = Recording::read(&file[..], "notes", |bytes| Some(Job::Note(bytes[0].into())));
    assert_eq!(&read.unwrap(), recording);
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    for whole in [VERSION_1, VERSION_2] {
        for at in 0..whole.len() {
            assert!(matches!(
                read::<u64>(&whole[..at]),
                Err(ReadError::Truncated)
            ));
            for bit in 0..8 {
                let mut file = whole.to_vec();
                file[at] ^= 1 << bit;
                match (at, read::<u64>(&file).unwrap_err()) {
                    (0..8, ReadError::NotARecording) | (8.., ReadError::Altered) => {}
                    (16..24, ReadError::Truncated) if whole == VERSION_1 => {}
                    (_, error) => panic!("byte {at}: {error}"),
                }
            }
        }
        let longer = [whole, &[0]].concat();
        assert!(matches!(read::<u64>(&longer), Err(ReadError::Altered)));
    }
}

#[test]
fn each_kind_of_foreign_file_is_named() {
    let newer = framed(3, &[]);
    let named = |name| Recording::<()>::read(VERSION_1, name, |_| None).err();
    let errors = [
        (read::<u64>(b"{}").err(), "not a cotick recording"),
        (read::<u64>(&newer).err(), "has format 3"),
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
fn right_frames_do_not_make_nonsense_readable() {
    let file = |entries: &[u8]| framed(2, &[b"\x05cells\x09u64 times\0\0\0", entries]);
    assert_eq!(read::<u64>(&file(&[3, 9, 9])).unwrap().ticks(), 9);
    let bad: [&[u8]; 5] = [
        &[5],
        &[3, 9],
        &[0, 0, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F],
        &[0, 5, 3, 2, 0, 0, 0, 4, 3, 2, 0, 0],
        &[2, 0, 5, 0, 2, 1, 4, 0],
    ];
    for bytes in bad
        .map(file)
        .into_iter()
        .chain([framed(2, &[]), framed(0, &[])])
    {
        assert!(
            matches!(read::<u64>(&bytes), Err(ReadError::Altered)),
            "{bytes:?}"
        );
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_input_loads_as_an_edited_type_or_names_the_field() {
    use serde::{Deserialize, Serialize};

    #[derive(Clone, Serialize)]
    enum Old {
        Walk { dx: i32, dy: i32 },
    }
    #[derive(Debug, PartialEq, Deserialize)]
    enum New {
        Jump,
        Walk {
            dy: i64,
            dx: u8,
            #[serde(default)]
            dz: i32,
        },
    }
    let saved = |inputs: &[Old]| {
        let model = WithHandler::new(Executor::new(), |_: Old, _| {});
        let mut pacer = Pacer::fixed(model, Rate::hz(100.0).unwrap()).record("cells", []);
        for input in inputs {
            pacer.handle().send(input.clone()).unwrap();
        }
        frame(&mut pacer, ms(10));
        let mut file = Vec::new();
        pacer.recording().unwrap().save_to(&mut file).unwrap();
        file
    };
    let load = |file: &[u8]| Recording::<New>::load_from(file, "cells");
    let walks = [1, -1].map(|dx| Old::Walk { dx, dy: 2 });
    let loaded = load(&saved(&walks[..1])).unwrap();
    assert_eq!(
        loaded.inputs(),
        [(
            0,
            New::Walk {
                dy: 2,
                dx: 1,
                dz: 0
            }
        )]
    );
    let error = load(&saved(&walks)).unwrap_err().to_string();
    assert!(
        error.contains("input 1") && error.contains("Walk.dx"),
        "{error}"
    );

    let mixed = [
        load(VERSION_1).err(),
        load(VERSION_2).err(),
        read::<u64>(&saved(&[])).err(),
    ];
    for error in mixed {
        assert!(matches!(error, Some(ReadError::WrongEncoding)));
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
