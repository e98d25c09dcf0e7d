//! What the queue takes from `cotick::sync`. Each atomic operation first calls its thread's hook.

use std::cell::RefCell;

#[path = "../../src/sync/cell.rs"]
mod cell;
#[path = "../../src/sync/skiplist.rs"]
pub(crate) mod skiplist;

pub(crate) use cell::UnsafeCell;
#[cfg(feature = "serde")]
pub(crate) use std::sync::RwLock;
pub(crate) use std::thread::{self, park_timeout};

pub(crate) fn fence_after_update() {
    atomic::fence(atomic::Ordering::SeqCst);
}

pub(crate) mod queue_sizes {
    pub(crate) const LANES: usize = 2;
    pub(crate) const WORDS: usize = 2;
    pub(crate) const FAN_OUT_LOG2: u32 = 2;
    pub(crate) const TREES: usize = 32;
    pub(crate) const SEGMENT: u64 = 8;
    pub(crate) const LAG: u64 = 1;
    pub(crate) const BLOCK: usize = 4;
    pub(crate) const TIES: usize = 3;
    pub(crate) const STRIDE: usize = 2;
    pub(crate) const FRONT: usize = 2;
    pub(crate) const SHORT: u64 = 2;
    pub(crate) const SLACK: usize = 1;
    pub(crate) const BACK_OFF: &[u64] = &[16];
}

thread_local! {
    static HOOK: RefCell<Option<Box<dyn FnMut()>>> = const { RefCell::new(None) };
}

/// Runs `work`, and calls `hook` before each of its steps.
pub(crate) fn with_hook<R>(hook: impl FnMut() + 'static, work: impl FnOnce() -> R) -> R {
    HOOK.set(Some(Box::new(hook)));
    let result = work();
    HOOK.set(None);
    result
}

fn step() {
    // The collector may run destructors as a thread ends.
    if let Ok(Some(mut hook)) = HOOK.try_with(RefCell::take) {
        hook();
        HOOK.set(Some(hook));
    }
}

pub(crate) mod atomic {
    use std::ops::Deref;
    use std::sync::atomic;
    pub(crate) use std::sync::atomic::Ordering;

    pub(crate) fn fence(order: Ordering) {
        super::step();
        atomic::fence(order);
    }

    /// Every operation goes through `deref`.
    pub(crate) struct Stepped<A>(A);

    impl<A> Stepped<A> {
        pub(crate) fn new<V>(value: V) -> Self
        where
            A: From<V>,
        {
            Self(value.into())
        }
    }

    impl<A> Deref for Stepped<A> {
        type Target = A;

        fn deref(&self) -> &A {
            super::step();
            &self.0
        }
    }

    pub(crate) type AtomicBool = Stepped<atomic::AtomicBool>;
    pub(crate) type AtomicPtr<T> = Stepped<atomic::AtomicPtr<T>>;
    pub(crate) type AtomicU64 = Stepped<atomic::AtomicU64>;
    pub(crate) type AtomicUsize = Stepped<atomic::AtomicUsize>;
}
