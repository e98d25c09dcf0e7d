//! The state of one entity's processes, and how handles reach it.
//!
//! While an entity runs, its state is moved into a thread-local cell. So handles are plain numbers, which
//! are `Send` and `Copy` with no lock and no `unsafe`. The cell is borrowed only briefly. But for a
//! store's filter, the user's code never runs meanwhile, so it may use any handle, or even run another
//! simulation.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem::{self, ManuallyDrop};
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::error::{ProcessError, ProcessErrorKind};
use super::objects::Objects;
use super::scheduler::Scheduler;
use super::task::{TaskId, Value};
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
    /// Each with its next number drawn already. A model's next branch mostly depends on that number,
    /// and then need not wait for the mixing.
    pub(super) streams: Vec<(u64, Random)>,
    pub(super) stream_names: BTreeMap<Box<str>, u32>,
    /// The inbox's handle and the effects that are yet to be passed on, whose types `Env` knows.
    pub(super) mail: Value,
    /// Whether any process has asked for the inbox.
    pub(super) reads_inbox: bool,
    /// With the ordinals of their times.
    pub(super) failures: Vec<ProcessError<u64>>,
    /// Whether there are effects or failures, or the main process has ended.
    pub(super) needs_attention: bool,
}

thread_local! {
    // It is `None` whenever no entity is running, so it has nothing to drop. Without a destructor, no
    // access has to check that the thread is still alive.
    static CURRENT: Cell<ManuallyDrop<Option<Box<Runtime>>>> =
        const { Cell::new(ManuallyDrop::new(None)) };

    /// How many scopes are open. `CURRENT` cannot tell, since it is empty while it is borrowed.
    static SCOPES: Cell<u32> = const { Cell::new(0) };
}

/// Unlike `with`, `try_with` is inlined, and with so little inside it comes down to two moves.
#[inline(always)]
fn replace_current(runtime: Option<Box<Runtime>>) -> Option<Box<Runtime>> {
    let runtime = ManuallyDrop::new(runtime);
    let previous = CURRENT.try_with(|current| current.replace(runtime));
    previous.ok().and_then(ManuallyDrop::into_inner)
}

#[inline(always)]
fn count_scopes(change: i32) {
    let _ = SCOPES.try_with(|scopes| scopes.set(scopes.get().wrapping_add_signed(change)));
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
            mail: Box::new(()),
            reads_inbox: false,
            failures: Vec::new(),
            needs_attention: false,
        })
    }

    /// Records a failure of the running process, if there is one.
    #[cold]
    pub(super) fn fail(&mut self, kind: ProcessErrorKind) {
        let scheduler = &mut self.scheduler;
        let process = scheduler.running.map(|task| scheduler.task(task).label());
        let time = scheduler.now.ordinal;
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
        count_scopes(1);
        *home = replace_current(home.take());
        Self(home)
    }
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        count_scopes(-1);
        *self.0 = replace_current(self.0.take());
    }
}

/// The current runtime, out of its cell until this is dropped.
struct Borrowed(ManuallyDrop<Option<Box<Runtime>>>);

impl Drop for Borrowed {
    #[inline(always)]
    fn drop(&mut self) {
        // The cell has been empty, and this spares the check.
        mem::forget(replace_current(self.0.take()));
    }
}

/// Lends the current runtime, whichever it is.
#[inline(always)]
pub(super) fn try_with_current<R>(access: impl FnOnce(&mut Runtime) -> R) -> Option<R> {
    let mut borrowed = Borrowed(ManuallyDrop::new(replace_current(None)));
    Some(access(borrowed.0.as_deref_mut()?))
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
        let mut borrowed = Borrowed(ManuallyDrop::new(replace_current(None)));
        match borrowed.0.as_deref_mut() {
            Some(runtime) if runtime.id == self => Some(access(runtime)),
            _ => None,
        }
    }

    /// Lends this runtime, and fails the running process if that is another's.
    #[inline(always)]
    pub(super) fn with<R>(self, access: impl FnOnce(&mut Runtime) -> R) -> R {
        self.try_with(access).unwrap_or_else(|| refuse())
    }

    /// As `with`, for a plain read. The cell is refilled before any branch, so the compiler can often
    /// leave out both writes to it.
    #[inline(always)]
    pub(super) fn read<R>(self, read: impl FnOnce(&Runtime) -> R) -> R {
        let found = try_with_current(|runtime| (runtime.id, read(runtime)));
        match found {
            Some((id, value)) if id == self => value,
            _ => refuse(),
        }
    }
}

/// Ends the running process with a failure, by unwinding to the executor. The panic hook is not called.
#[cold]
#[inline(never)]
pub(super) fn raise(kind: ProcessErrorKind) -> ! {
    if SCOPES.get() > 0 && cfg!(panic = "unwind") {
        resume_unwind(Box::new(kind))
    }
    panic!("{kind}")
}

/// The running process. The owner's code has none, and fails here.
#[inline(always)]
pub(super) fn running(scheduler: &Scheduler) -> TaskId {
    (scheduler.running).unwrap_or_else(|| raise(ProcessErrorKind::ForeignHandle))
}

/// Fails the running process for a handle whose runtime could not be borrowed.
#[cold]
#[inline(never)]
fn refuse() -> ! {
    let is_borrowed = SCOPES.get() > 0 && try_with_current(|_| ()).is_none();
    raise(if is_borrowed {
        ProcessErrorKind::InUse
    } else {
        ProcessErrorKind::ForeignHandle
    })
}

/// Returns `value` if it is valid, and otherwise fails the running process.
#[inline]
pub(super) fn checked(what: &'static str, value: f64, is_valid: bool) -> f64 {
    if !is_valid {
        raise(ProcessErrorKind::InvalidNumber { what, value });
    }
    value
}
