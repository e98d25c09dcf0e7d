//! Recordings that go to a file as the pacer runs.

use std::fs;
use std::path::PathBuf;

use cotick::realtime::{ReadError, RecordError, Recording, Replay, ReplayError};
use cotick::{EntityId, ErrorKind};

use super::files::{encode, read};
use super::replay::{Cells, Input, POISON, cells, checksum};
use super::*;

/// A path whose file is removed at the end of the test.
pub struct Temporary(pub PathBuf);

impl Temporary {
    pub fn new(name: &str) -> Self {
        let name = format!("cotick-{}-{name}.rec", std::process::id());
        Self(std::env::temp_dir().join(name))
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(&self.0).unwrap()
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Records both in memory and to `file`.
fn recorded(file: &Temporary) -> Pacer<Cells> {
    let pacer = Pacer::fixed(cells(2), Rate::hz(100.0).unwrap()).clock(ManualClock::new());
    let mut pacer = pacer.checksum(checksum).record("cells", [7]);
    pacer.record_to_with(&file.0, "cells", [7], encode).unwrap();
    pacer
}

fn play(pacer: &mut Pacer<Cells>, hops: u8) -> Result<Option<Tick>, cotick::Error> {
    pacer.handle().send((EntityId::new(3), hops)).unwrap();
    pacer.tick()
}

fn replay(recording: Recording<Input>) -> Result<u64, ReplayError> {
    let mut again = cells(1);
    Replay::new(recording).checksum(checksum).run(&mut again)?;
    Ok(checksum(&again))
}

#[test]
fn a_finished_file_holds_the_recording_and_is_refused_if_cut() {
    let file = Temporary::new("finished");
    let mut pacer = recorded(&file);
    (0..10).for_each(|hops| _ = play(&mut pacer, hops).unwrap());
    pacer.finish_recording().unwrap();
    let bytes = file.bytes();
    assert_eq!(Some(&read(&bytes).unwrap()), pacer.recording());
    for cut in 0..bytes.len() {
        assert!(matches!(
            read::<u64>(&bytes[..cut]),
            Err(ReadError::Truncated)
        ));
    }
}

/// A killed process leaves some prefix of what it would have written.
#[test]
fn every_prefix_of_an_unfinished_file_replays_to_a_live_state() {
    let file = Temporary::new("unfinished");
    let mut pacer = recorded(&file);
    let (header, mut states) = (file.bytes().len(), vec![checksum(pacer.model())]);
    for hops in 0..4 {
        states.extend(play(&mut pacer, hops).unwrap().unwrap().checksum);
        while read::<u64>(&file.bytes()).unwrap().ticks() <= hops.into() {
            std::thread::sleep(ms(1));
        }
    }
    let (bytes, mut reached) = (file.bytes(), Vec::new());
    for cut in header..=bytes.len() {
        let recording = read(&bytes[..cut]).unwrap();
        assert!(recording.is_interrupted());
        reached.push(replay(recording).unwrap());
    }
    reached.dedup();
    assert_eq!(reached, states);

    let mut altered = bytes;
    altered[header + 13] ^= 1;
    assert!(matches!(read::<u64>(&altered), Err(ReadError::Altered)));
}

#[test]
fn a_panic_on_an_input_comes_again_in_the_replay() {
    for good_ticks in [0, 5] {
        let file = Temporary::new("panic");
        let mut pacer = recorded(&file);
        (0..good_ticks).for_each(|hops| _ = play(&mut pacer, hops).unwrap());
        let live = play(&mut pacer, POISON).unwrap_err();
        assert!(matches!(live.kind(), ErrorKind::Panic(_)));
        let in_memory = pacer.recording().unwrap().clone();
        drop(pacer);
        let mut written = Vec::new();
        in_memory.write(&mut written, encode).unwrap();
        for recording in [
            in_memory,
            read(&written).unwrap(),
            read(&file.bytes()).unwrap(),
        ] {
            assert_eq!(recording.ticks(), good_ticks.into());
            assert_eq!(replay(recording), Err(ReplayError::Run(live.clone())));
        }
    }
}

#[test]
fn an_input_that_cannot_be_encoded_ends_the_recording_and_not_the_game() {
    let file = Temporary::new("refused");
    let mut pacer = recorded(&file);
    let picky = |input: &Input, bytes: &mut Vec<u8>| match input.1 {
        3 => Err(std::io::Error::other("not three")),
        _ => encode(input, bytes),
    };
    pacer.record_to_with(&file.0, "cells", [], picky).unwrap();
    for hops in 0..6 {
        play(&mut pacer, hops).unwrap();
        assert_eq!(pacer.recording_error().is_some(), hops >= 3);
    }
    assert!(matches!(
        pacer.finish_recording(),
        Err(RecordError::Input(_))
    ));
    let recording = read(&file.bytes()).unwrap();
    assert_eq!((recording.ticks(), recording.is_interrupted()), (3, true));
    replay(recording).unwrap();
}

#[test]
fn a_bad_path_is_named_at_once() {
    let mut pacer = Pacer::fixed(cells(1), Rate::hz(100.0).unwrap());
    let error = pacer.record_to_with("no/such/file", "cells", [], encode);
    assert!(error.unwrap_err().to_string().contains("no/such/file"));
}

#[cfg(feature = "serde")]
#[test]
fn serde_needs_no_closures() {
    let file = Temporary::new("serde");
    let mut pacer = recorded(&file);
    pacer.record_to(&file.0, "cells", [7]).unwrap();
    (0..10).for_each(|hops| _ = play(&mut pacer, hops).unwrap());
    pacer.finish_recording().unwrap();
    let loaded = Recording::load_from(&file.bytes()[..], "cells").unwrap();
    assert_eq!(Some(&loaded), pacer.recording());
}
