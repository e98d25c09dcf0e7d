//! Saving to a path, and saves that fail.

use std::fs;
use std::io::{Cursor, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};

use cotick::{CheckpointError, Executor};
use serde::{Deserialize, Serialize, Serializer};

use crate::model::{Sim, bytes, ending, run_to, scattered, town};

#[test]
fn a_file_holds_one_checkpoint_and_a_stream_any_number() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("town");
    let mut sim = town::<u64>(1, 8, 0);
    let mut stream = Vec::new();
    for time in [3, 6] {
        run_to(&mut sim, time);
        sim.save(&path).unwrap();
        sim.save_to(&mut stream).unwrap();
        assert_eq!(Sim::<u64>::load(&path, 0).unwrap().now(), time);
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);

    let mut reader = &stream[..];
    let times = [(); 2].map(|()| Sim::<u64>::load_from(&mut reader, 1).unwrap().now());
    assert_eq!((times, reader.len()), ([3, 6], 0));
    fs::write(&path, stream).unwrap();
    assert!(matches!(
        Sim::<u64>::load(&path, 1),
        Err(CheckpointError::Altered)
    ));
}

#[test]
fn a_full_disk_leaves_the_run_intact() {
    let start = || scattered(town::<u64>(1, 8, 1).threads(3), 1);
    let mut sim = start();
    run_to(&mut sim, 9);
    let len = bytes(&mut sim).len();
    for room in [0, 10, len / 2, len - 1] {
        let full = sim.save_to(Cursor::new(&mut vec![0; room][..]));
        assert!(
            matches!(full, Err(CheckpointError::Io(error)) if error.kind() == ErrorKind::WriteZero)
        );
    }
    assert_eq!(ending(sim), ending(start()));
}

#[derive(Deserialize)]
struct Fragile(u32);

const FAILS: u32 = u32::MAX;
const PANICS: u32 = u32::MAX - 1;

impl Serialize for Fragile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            FAILS => Err(serde::ser::Error::custom("no")),
            PANICS => panic!("no"),
            number => serializer.serialize_u32(number),
        }
    }
}

#[test]
fn a_save_that_fails_halfway_leaves_the_previous_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("jobs");
    for last in [FAILS, PANICS] {
        let mut executor = Executor::new().threads(1);
        for number in 0..20_000 {
            executor.schedule(Fragile(number), 1).unwrap();
        }
        executor.save(&path).unwrap();
        let good = fs::read(&path).unwrap();
        executor.schedule(Fragile(last), 2).unwrap();
        match catch_unwind(AssertUnwindSafe(|| executor.save(&path))) {
            Ok(result) => assert!(matches!(result, Err(CheckpointError::Unsavable(_)))),
            Err(_) => assert_eq!(last, PANICS),
        }
        assert!(fs::read(&path).unwrap() == good);
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
        executor.run(|_, _| {}).unwrap();
        assert_eq!(executor.stats().events, 20_001);
    }
}

#[test]
fn bad_paths() {
    let directory = tempfile::tempdir().unwrap();
    let kind = |result| match result {
        Err(CheckpointError::Io(error)) => error.kind(),
        other => panic!("{other:?}"),
    };
    let executor = Executor::<u8>::new();
    let missing = directory.path().join("missing/jobs");
    assert_eq!(kind(executor.save(&missing)), ErrorKind::NotFound);
    let unsaved = executor.save(&missing).unwrap_err();
    let unread = Executor::<u8>::load(&missing, 1).unwrap_err();
    for message in [unsaved.to_string(), unread.to_string()] {
        assert!(message.starts_with(missing.to_str().unwrap()), "{message}");
    }
    assert_eq!(
        kind(Executor::<u8>::load(&missing, 1).map(drop)),
        ErrorKind::NotFound
    );
    assert_eq!(kind(executor.save(&directory)), ErrorKind::InvalidInput);
}

#[cfg(unix)]
#[test]
fn permissions_and_links_are_as_after_a_plain_write() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempfile::tempdir().unwrap();
    let [plain, real, link] = ["plain", "real", "link"].map(|name| directory.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let executor = Executor::<u8>::new();
    fs::write(&plain, "").unwrap();
    symlink("real", &link).unwrap();
    executor.save(&link).unwrap();
    assert_eq!(mode(&real), mode(&plain));

    fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    executor.save(&link).unwrap();
    assert_eq!(mode(&real), 0o640);
    assert!(link.is_symlink());
}

/// Only a privileged process can give a file away, so for others this checks their own ids.
#[cfg(unix)]
#[test]
fn the_owner_and_the_group_are_kept() {
    use std::os::unix::fs::{MetadataExt, chown};

    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("jobs");
    let ids = || fs::metadata(&path).map(|file| (file.uid(), file.gid()));
    fs::write(&path, "").unwrap();
    let _ = chown(&path, Some(1234), Some(5678));
    let before = ids().unwrap();
    Executor::<u8>::new().save(&path).unwrap();
    assert_eq!(ids().unwrap(), before);
}
