//! parking_lot's lock and cotick's bounded spin, on loom.

/// Every further attempt would only multiply the schedules, so each wait has one.
#[derive(Clone, Copy)]
pub(crate) struct Patience;

impl Patience {
    pub(crate) const BRIEF: Self = Self;
    pub(crate) const LONG: Self = Self;

    pub(crate) fn wait(self, mut ready: impl FnMut() -> bool) -> bool {
        ready()
    }

    pub(crate) fn wait_while(self, ready: impl FnMut() -> bool, _: impl FnMut() -> bool) -> bool {
        self.wait(ready)
    }
}

type PoolJob = Box<dyn FnOnce()>;

loom::thread_local! {
    /// The one job that this thread's pool has waiting. A thread with none is in no pool.
    pub(crate) static POOL_JOB: std::cell::RefCell<Option<PoolJob>> = Default::default();
}

pub(crate) fn run_pool_job() -> Option<bool> {
    POOL_JOB.with(|job| job.take())?();
    Some(true)
}

pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

pub(crate) struct MutexGuard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard(Some(self.0.lock().unwrap()))
    }
}

thread_local! {
    /// Loom runs all of a model's threads on the test's own.
    static SLEPT: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub(crate) struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub(crate) fn new() -> Self {
        Self(loom::sync::Condvar::new())
    }

    pub(crate) fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        SLEPT.set(true);
        guard.0 = guard.0.take().map(|held| self.0.wait(held).unwrap());
    }

    /// It times out at once if a pool job is waiting, and otherwise never, so that a timeout cannot
    /// hide a lost wake-up.
    pub(crate) fn wait_for<T>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        _: std::time::Duration,
    ) -> bool {
        let timed_out = POOL_JOB.with(|job| job.borrow().is_some());
        if !timed_out {
            self.wait(guard);
        }
        timed_out
    }

    /// Whether this test has waited on any since it last asked.
    pub(crate) fn take_slept() -> bool {
        SLEPT.take()
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }
}
