//! The state of one entity's processes, and how handles reach it.
//!
//! While an entity runs, its state is moved into a thread-local cell. So handles are plain numbers, which
//! are `Send` and `Copy` with no lock and no `unsafe`. The cell is borrowed only briefly, and never while
//! the user's code runs, so that code may use any handle, or even run another simulation.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::{self, ManuallyDrop};
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::error::{ProcessError, ProcessErrorKind};
use super::objects::Objects;
use super::scheduler::{Scheduler, TaskId};
use super::task::Value;
use crate::{EntityId, Random};

/// Tells one runtime's handles from another's. It affects no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RuntimeId(u32);

pub(super) struct Runtime {
    pub(super) id: RuntimeId,
    pub(super) scheduler: Scheduler,
    pub(super) objects: Objects,
    /// `None` under `run`, and before the entity's first event.
    pub(super) entity: Option<EntityId>,
    pub(super) seed: u64,
    pub(super) streams: Vec<Random>,
    pub(super) stream_names: BTreeMap<Box<str>, u32>,
    pub(super) round_limit: u32,
    /// The inbox's handle and the effects that are yet to be passed on, whose types `Env` knows.
    pub(super) mail: Value,
    /// With the ordinals of their times.
    pub(super) failures: Vec<ProcessError<u64>>,
    /// Whether there are effects or failures, or the main process has ended.
    pub(super) needs_attention: bool,
}

thread_local! {
    // It is `None` whenever no entity is running, so it has nothing to drop. Without a destructor, no
    // access has to check that the thread is still alive.
    static CURRENT: RefCell<ManuallyDrop<Option<Box<Runtime>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

impl Runtime {
    pub(super) fn new() -> Box<Self> {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        Box::new(Self {
            id: RuntimeId(CREATED.fetch_add(1, Relaxed)),
            scheduler: Scheduler::default(),
            objects: Objects::default(),
            entity: None,
            seed: 0,
            streams: Vec::new(),
            stream_names: BTreeMap::new(),
            round_limit: 1_000_000,
            mail: Box::new(()),
            failures: Vec::new(),
            needs_attention: false,
        })
    }

    /// The running process. The owner's code has none, and fails here.
    #[inline]
    pub(super) fn running(&self) -> TaskId {
        (self.scheduler.running).unwrap_or_else(|| raise(ProcessErrorKind::ForeignHandle))
    }

    /// Records a failure of the running process, if there is one.
    #[cold]
    pub(super) fn fail(&mut self, kind: ProcessErrorKind) {
        let scheduler = &mut self.scheduler;
        let process = scheduler.running.map(|task| scheduler.task(task).label());
        let time = scheduler.now;
        self.failures.push(ProcessError {
            kind,
            process,
            time,
        });
        self.needs_attention = true;
    }
}

/// Makes a runtime the thread's current one until this is dropped. Meanwhile its home holds the one
/// that was current before, if any.
pub(super) struct Scope<'a>(&'a mut Option<Box<Runtime>>);

impl<'a> Scope<'a> {
    #[inline]
    pub(super) fn new(home: &'a mut Option<Box<Runtime>>) -> Self {
        CURRENT.with_borrow_mut(|current| mem::swap(&mut **current, home));
        Self(home)
    }
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        CURRENT.with_borrow_mut(|current| mem::swap(&mut **current, self.0));
    }
}

/// Lends the current runtime, whichever it is.
#[inline(always)]
pub(super) fn try_with_current<R>(access: impl FnOnce(&mut Runtime) -> R) -> Option<R> {
    CURRENT.with_borrow_mut(|current| current.as_deref_mut().map(access))
}

/// As [`try_with_current`], for callers that are inside a [`Scope`].
#[inline(always)]
pub(super) fn with_current<R>(access: impl FnOnce(&mut Runtime) -> R) -> R {
    try_with_current(access).expect("a runtime is current")
}

impl RuntimeId {
    /// Lends this runtime if it is current. It suits destructors, which must not fail.
    #[inline(always)]
    pub(super) fn try_with<R>(self, access: impl FnOnce(&mut Runtime) -> R) -> Option<R> {
        // If it is refused, what `access` owns is dropped only after the borrow has ended.
        let mut access = Some(access);
        try_with_current(|runtime| Some(access.take_if(|_| runtime.id == self)?(runtime)))?
    }

    /// Lends this runtime, and fails the running process if that is another's.
    #[inline(always)]
    pub(super) fn with<R>(self, access: impl FnOnce(&mut Runtime) -> R) -> R {
        (self.try_with(access)).unwrap_or_else(|| raise(ProcessErrorKind::ForeignHandle))
    }
}

/// Ends the running process with a failure, by unwinding to the executor. The panic hook is not called.
#[cold]
#[inline(never)]
pub(super) fn raise(kind: ProcessErrorKind) -> ! {
    let is_inside =
        CURRENT.with(|cell| cell.try_borrow().map_or(true, |current| current.is_some()));
    if is_inside && cfg!(panic = "unwind") {
        resume_unwind(Box::new(kind))
    }
    panic!("{kind}")
}

/// Returns `value` if it is valid, and otherwise fails the running process.
#[inline]
pub(super) fn checked(what: &'static str, value: f64, is_valid: bool) -> f64 {
    if !is_valid {
        raise(ProcessErrorKind::InvalidNumber { what, value });
    }
    value
}
