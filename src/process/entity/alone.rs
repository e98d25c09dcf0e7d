//! Runs one entity's processes with no simulation around them.

use super::Processes;
use crate::Timed;
use crate::process::env::{Effect, Env, Mail};
use crate::process::error::{ProcessError, ProcessErrorKind};
use crate::process::lifecycle::Process;
use crate::process::runtime::{Scope, with_current};
use crate::process::time::ProcessTime;
use crate::process::{executor, waiting};

/// Runs `main`, and the processes that it spawns, on this thread, and returns its output.
///
/// The run ends at the time at which `main` returns, and the processes that are left are dropped. To let
/// them finish, await [`Env::idle`] first. `seed` decides all [random streams](Env::stream).
///
/// # Errors
///
/// The first failure of any process, or a [deadlock](ProcessErrorKind::Deadlock) of the main one.
pub fn run<T: ProcessTime, F: Future<Output: Send + 'static> + Send>(
    seed: u64,
    main: impl FnOnce(Env<(), Timed<T>>) -> F + Send + 'static,
) -> Result<F::Output, ProcessError<T>> {
    let (mut processes, main) = Processes::with_main(main, |main| main);
    processes.begin(None, seed, T::ZERO);
    let _scope = Scope::new(&mut processes.runtime);
    let outcome = run_to_end::<T, _>(&main);
    let ordinal = with_current(|runtime| runtime.scheduler.now.ordinal);
    match with_current(|runtime| runtime.failures.drain(..).next()) {
        Some(failure) => Err(failure.typed()),
        None => outcome.map_err(|kind| ProcessError {
            kind,
            process: None,
            time: T::from_ordinal(ordinal),
        }),
    }
}

fn run_to_end<T: ProcessTime, R: Send + 'static>(main: &Process<R>) -> Result<R, ProcessErrorKind> {
    loop {
        executor::run_ahead::<T>();
        let (has_ended, is_stuck) = with_current(|runtime| {
            let effects = &mut Mail::<(), Timed<T>>::of(runtime).effects;
            let is_stopped = effects
                .drain(..)
                .any(|effect| matches!(effect, Effect::Stop));
            runtime.needs_attention = false;
            (
                is_stopped || !runtime.failures.is_empty(),
                runtime.scheduler.timers.next_time().is_none(),
            )
        });
        if has_ended || !main.id().is_alive() {
            return main.take_output().ok_or(ProcessErrorKind::Unfinished);
        } else if is_stuck {
            let waiting = with_current(|runtime| waiting::list::<T>(runtime));
            return Err(ProcessErrorKind::Deadlock(waiting));
        }
    }
}
