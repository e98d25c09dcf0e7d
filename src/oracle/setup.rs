//! The conditions that the engine runs a model under. None of them may change the result.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};
use std::thread;
use std::time::Duration;

use crate::Placement;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Larger pools are not kept.
const MOST_KEPT: usize = 64;

thread_local! {
    /// By size. Starting threads takes longer than most cases do.
    static POOLS: RefCell<BTreeMap<usize, Arc<ThreadPool>>> = RefCell::default();
}

listed! {
    pub enum Trouble {
        None,
        /// Some handlers yield or sleep.
        Stalls,
        /// Some handlers use rayon themselves.
        NestedRayon,
        /// All threads of the pool, or all but one, are blocked throughout.
        BusyPool,
    }
}

impl Trouble {
    /// Called at the start of each handler.
    pub fn strike(self, tag: u64) {
        match (self, tag % 1024) {
            (Self::Stalls, 0) => thread::sleep(Duration::from_micros(100)),
            (Self::Stalls, 1..16) => thread::yield_now(),
            (Self::NestedRayon, 0..8) => drop(rayon::join(thread::yield_now, rayon::yield_now)),
            _ => {}
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    pub threads: usize,
    pub placement: Placement,
    pub trouble: Trouble,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            threads: 1,
            placement: Placement::Even,
            trouble: Trouble::None,
        }
    }
}

impl Setup {
    /// Calls `run` with the pool to use, if it is not to be the engine's own.
    pub fn with_pool<R>(self, run: impl FnOnce(Option<Arc<ThreadPool>>) -> R) -> R {
        let new_pool = || {
            let pool = ThreadPoolBuilder::new().num_threads(self.threads).build();
            Arc::new(pool.expect("the system has threads to spare"))
        };
        match self.trouble {
            Trouble::None if (2..=MOST_KEPT).contains(&self.threads) => {
                let kept = POOLS.with_borrow_mut(|pools| {
                    pools.entry(self.threads).or_insert_with(new_pool).clone()
                });
                return run(Some(kept));
            }
            Trouble::BusyPool => {}
            _ => return run(None),
        }
        let pool = new_pool();
        let gate = Arc::new(RwLock::new(()));
        let _closed = gate.write();
        for _ in 0..self.threads - self.threads % 2 {
            let gate = gate.clone();
            pool.spawn(move || drop(gate.read()));
        }
        run(Some(pool))
    }
}
