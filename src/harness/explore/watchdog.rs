//! Gives up on runs that take too long, even if a handler never returns.
//!
//! No thread can be stopped from outside. So the work has a thread of its own, which the caller leaves
//! behind if it must. The caller counts its own wake-ups and reads no clock, so that a process that was
//! suspended, as by a debugger, does not time out.

#[cfg(test)]
mod tests;

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use crate::harness::network::script::Script;

/// How often the caller wakes within the limit.
const WAKEUPS: u32 = 16;
/// As much as a main thread commonly has.
const STACK_BYTES: usize = 8 << 20;

/// Knows which numbered runs are going on.
#[derive(Default)]
pub(super) struct Watchdog(Mutex<State>);

#[derive(Default)]
struct State {
    running: Vec<Run>,
    /// The script of the run at the cutoff, if that has outlasted the limit.
    overdue: Option<Script>,
    /// Runs from this number on no longer matter.
    cutoff: Option<u64>,
}

struct Run {
    number: u64,
    wakeups: u32,
    script: Arc<Mutex<Script>>,
}

impl Watchdog {
    /// Runs `work`, which makes its runs through [`watch`](Self::watch), until it ends or all that it
    /// still runs are overdue. Returns what it left in `findings`, and the script of the least overdue run, unless
    /// an earlier one was [cut off](Self::cut_off).
    pub(super) fn supervise<T: Clone + Send + 'static>(
        limit: Duration,
        findings: T,
        work: impl Fn(&Self, &Mutex<T>) + Send + Sync + 'static,
    ) -> (T, Option<Script>) {
        let shared = Arc::new((Self::default(), Mutex::new(findings), work));
        let (alive, ended) = channel::<()>();
        let own = Arc::clone(&shared);
        let thread = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let ((watchdog, findings, work), _alive) = (&*own, alive);
                work(watchdog, findings);
            });
        let (watchdog, findings, work) = &*shared;
        match thread {
            // Where there are no threads, there is no limit.
            Err(_) => work(watchdog, findings),
            Ok(thread) => loop {
                if ended.recv_timeout(limit / WAKEUPS) != Err(RecvTimeoutError::Timeout) {
                    break thread.join().unwrap_or_else(|panic| resume_unwind(panic));
                } else if watchdog.0.lock().wake() {
                    break;
                }
            },
        }
        let overdue = watchdog.0.lock().overdue.take();
        (findings.lock().clone(), overdue)
    }

    /// Makes a run, unless it no longer matters. It is given the script that a timeout would report,
    /// to keep up to date. That starts with `number` as its seed.
    pub(super) fn watch<R>(&self, number: u64, run: impl FnOnce(&Mutex<Script>) -> R) -> Option<R> {
        let (seed, faults) = (number, Vec::new());
        let script = Arc::new(Mutex::new(Script { seed, faults }));
        let mut state = self.0.lock();
        if !state.matters(number) {
            return None;
        }
        state.running.push(Run {
            number,
            wakeups: 0,
            script: Arc::clone(&script),
        });
        drop(state);

        struct Leave<'a>(&'a Watchdog, u64);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                self.0.0.lock().running.retain(|run| run.number != self.1);
            }
        }
        let _leave = Leave(self, number);
        Some(run(&script))
    }

    /// Notes that a run has failed, so that later ones are not started. Calls
    /// `is_least` if no earlier one has failed or timed out.
    pub(super) fn cut_off(&self, number: u64, is_least: impl FnOnce()) {
        let mut state = self.0.lock();
        if state.matters(number) {
            (state.cutoff, state.overdue) = (Some(number), None);
            is_least();
        }
    }
}

impl State {
    fn matters(&self, number: u64) -> bool {
        self.cutoff.is_none_or(|cutoff| number < cutoff)
    }

    /// Returns whether to stop waiting.
    fn wake(&mut self) -> bool {
        self.running
            .iter_mut()
            .for_each(|run| run.wakeups = run.wakeups.saturating_add(1));
        let late = self.running.iter().filter(|run| run.wakeups > WAKEUPS);
        let Some(first) = late.min_by_key(|run| run.number) else {
            return false;
        };
        if self.matters(first.number) {
            self.overdue = Some(first.script.lock().clone());
            self.cutoff = Some(first.number);
        }
        // An earlier run may yet fail, and would be the one to report.
        !self.running.iter().any(|run| self.matters(run.number))
    }
}
