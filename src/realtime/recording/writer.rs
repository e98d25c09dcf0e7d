//! A thread that writes frames, so that the pacer never waits for a disk.
//!
//! The pacer appends to a buffer. The thread swaps that for an empty one, and writes it as one frame.
//! The lock is never held during a write.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;
use std::{mem, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::error::RecordError;
use crate::clock::Instant;
use crate::encoding::frames::FrameWriter;

/// The pause after a write, in which rapid ticks gather into one frame.
const PAUSE: Duration = Duration::from_millis(1);
/// The most capacity that a buffer keeps after a burst.
pub(super) const KEPT_BYTES: usize = 1 << 20;
/// A stall is timed in at least this many parts, so that one suspension of the process is not a stall.
const STALL_PARTS: u32 = 10;

/// When the disk counts as stalled.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) waiting_bytes: usize,
    pub(super) write_time: Duration,
}

pub(super) struct Writer {
    shared: Arc<(Mutex<State>, Condvar)>,
    limits: Limits,
    last_push: Instant,
}

#[derive(Default)]
struct State {
    waiting: Vec<u8>,
    /// While the thread is writing: for how long the pacer has seen it do so.
    writing: Option<Duration>,
    end: Option<End>,
    /// Set as the thread ends.
    outcome: Option<io::Result<()>>,
}

impl State {
    /// How the thread ended, if it has. Its error is given only once.
    fn take_outcome(&mut self) -> Option<Result<(), RecordError>> {
        let outcome = mem::replace(self.outcome.as_mut()?, Ok(()));
        Some(outcome.map_err(RecordError::Io))
    }
}

/// What the thread does once it has written all that waits.
#[derive(Clone, Copy)]
enum End {
    Finish,
    Abandon,
}

impl Writer {
    /// `close` gets the output after the end mark.
    pub(super) fn spawn<W: Write + Send + 'static>(
        frames: FrameWriter<W>,
        close: fn(W) -> io::Result<()>,
        limits: Limits,
    ) -> io::Result<Self> {
        let writer = Self {
            shared: Arc::default(),
            limits,
            last_push: Instant::now(),
        };
        let shared = writer.shared.clone();
        let thread = thread::Builder::new().name("cotick-recorder".into());
        thread.spawn(move || {
            let (state, changed) = &*shared;
            let outcome = write_until_end(frames, close, state, changed);
            state.lock().outcome = Some(outcome);
            changed.notify_all();
        })?;
        Ok(writer)
    }

    /// Has `bytes` written within one frame. It never waits for the output.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Result<(), RecordError> {
        let passed = mem::replace(&mut self.last_push, Instant::now()).elapsed();
        let (state, changed) = &*self.shared;
        let mut state = state.lock();
        if let Some(outcome) = state.take_outcome() {
            return outcome;
        } else if self.has_stalled(&mut state, passed)
            || state.waiting.len() > self.limits.waiting_bytes
        {
            return Err(RecordError::Stalled);
        }
        state.waiting.extend_from_slice(bytes);
        drop(state);
        changed.notify_all();
        Ok(())
    }

    /// Has the thread end without the end mark, which tells a reader that more happened.
    pub(super) fn abandon(&self) {
        self.end(End::Abandon);
    }

    /// Only the first call counts, and nothing may be pushed after it.
    fn end(&self, end: End) {
        let (state, changed) = &*self.shared;
        state.lock().end.get_or_insert(end);
        changed.notify_all();
    }

    /// Has the thread end, and waits for that unless the output stalls.
    pub(super) fn finish(&self) -> Result<(), RecordError> {
        self.end(End::Finish);
        let (state, changed) = &*self.shared;
        let (mut state, mut passed) = (state.lock(), Duration::ZERO);
        loop {
            if let Some(outcome) = state.take_outcome() {
                return outcome;
            } else if self.has_stalled(&mut state, passed) {
                return Err(RecordError::Stalled);
            }
            let started = Instant::now();
            changed.wait_for(&mut state, self.limits.write_time / STALL_PARTS);
            passed = started.elapsed();
        }
    }

    fn has_stalled(&self, state: &mut State, passed: Duration) -> bool {
        state.writing.as_mut().is_some_and(|time| {
            *time += passed.min(self.limits.write_time / STALL_PARTS);
            *time >= self.limits.write_time
        })
    }
}

fn write_until_end<W: Write>(
    mut frames: FrameWriter<W>,
    close: fn(W) -> io::Result<()>,
    state: &Mutex<State>,
    changed: &Condvar,
) -> io::Result<()> {
    let (mut state, mut frame) = (state.lock(), Vec::new());
    let end = loop {
        changed.wait_while(&mut state, |state| {
            state.waiting.is_empty() && state.end.is_none()
        });
        state.writing = Some(Duration::ZERO);
        if let Some(end) = state.end.filter(|_| state.waiting.is_empty()) {
            break end;
        }
        mem::swap(&mut state.waiting, &mut frame);
        MutexGuard::unlocked(&mut state, || {
            frames.write(&frame)?;
            frames.flush()?;
            frame.clear();
            frame.shrink_to(KEPT_BYTES);
            thread::sleep(PAUSE);
            io::Result::Ok(())
        })?;
        state.writing = None;
    };
    drop(state);
    match end {
        End::Finish => frames.finish().and_then(close),
        End::Abandon => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{self, Receiver, Sender};

    use super::*;

    /// Each flush takes the next result from the test, and blocks until there is one.
    struct Disk(Receiver<io::Result<()>>);

    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.recv().unwrap_or(Ok(()))
        }
    }

    fn writer(waiting_bytes: usize, millis: u64) -> (Writer, Sender<io::Result<()>>) {
        let (results, disk) = mpsc::channel();
        let frames = FrameWriter::start(Disk(disk), b"a stream", 1).unwrap();
        let write_time = Duration::from_millis(millis);
        let limits = Limits {
            waiting_bytes,
            write_time,
        };
        (Writer::spawn(frames, |_| Ok(()), limits).unwrap(), results)
    }

    fn push_until_error(writer: &mut Writer) -> RecordError {
        loop {
            match writer.push(&[0; 100]) {
                Ok(()) => thread::sleep(PAUSE),
                Err(error) => return error,
            }
        }
    }

    #[test]
    fn a_blocked_disk_holds_up_no_push_and_takes_bounded_memory() {
        let (mut writer, results) = writer(1000, 3_600_000);
        assert!(matches!(
            push_until_error(&mut writer),
            RecordError::Stalled
        ));
        assert_eq!(writer.shared.0.lock().waiting.len(), 1100);
        drop(results);
        writer.finish().unwrap();
    }

    #[test]
    fn a_write_that_never_returns_ends_the_pushing_and_the_waiting() {
        let (mut playing, _blocked) = writer(usize::MAX, 20);
        assert!(matches!(
            push_until_error(&mut playing),
            RecordError::Stalled
        ));
        playing.abandon();

        let (finishing, _blocked) = writer(usize::MAX, 20);
        assert!(matches!(finishing.finish(), Err(RecordError::Stalled)));
    }

    #[test]
    fn a_writer_that_has_caught_up_cannot_stall() {
        let (mut writer, results) = writer(usize::MAX, 3_600_000);
        drop(results);
        writer.push(&[0; 100]).unwrap();
        let is_idle = |state: &State| state.waiting.is_empty() && state.writing.is_none();
        assert!((0..60_000).any(|_| {
            thread::sleep(Duration::from_millis(1));
            is_idle(&writer.shared.0.lock())
        }));
        writer.finish().unwrap();
    }

    #[test]
    fn a_failed_write_comes_back() {
        let full = || Err(io::ErrorKind::StorageFull.into());
        let (mut playing, results) = writer(usize::MAX, 3_600_000);
        results.send(full()).unwrap();
        assert!(matches!(push_until_error(&mut playing), RecordError::Io(_)));

        let (finishing, results) = writer(usize::MAX, 3_600_000);
        results.send(full()).unwrap();
        assert!(matches!(finishing.finish(), Err(RecordError::Io(_))));
    }
}
