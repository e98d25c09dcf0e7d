//! An event that is counted while it lives, and can be told to panic.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

/// What a family of events shares.
#[derive(Debug, Default)]
pub struct Census {
    pub alive: Cell<usize>,
    /// The next event with this number to be dropped panics.
    pub fail_to_drop: Cell<Option<u32>>,
    /// The next event with this number to be compared panics.
    pub fail_to_compare: Cell<Option<u32>>,
}

impl Census {
    pub fn event(self: &Rc<Self>, number: u32) -> Tracked {
        self.alive.set(self.alive.get() + 1);
        Tracked {
            number,
            census: self.clone(),
        }
    }
}

#[derive(Debug)]
pub struct Tracked {
    pub number: u32,
    census: Rc<Census>,
}

impl Tracked {
    fn fail_if(&self, trigger: &Cell<Option<u32>>) {
        if trigger.get() == Some(self.number) {
            trigger.set(None);
            // Unlike `panic!`, this prints nothing.
            panic::resume_unwind(Box::new(()));
        }
    }
}

impl Clone for Tracked {
    fn clone(&self) -> Self {
        self.census.event(self.number)
    }
}

impl PartialEq for Tracked {
    fn eq(&self, other: &Self) -> bool {
        self.fail_if(&self.census.fail_to_compare);
        self.number == other.number
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.census.alive.set(self.census.alive.get() - 1);
        self.fail_if(&self.census.fail_to_drop);
    }
}

pub fn panics<R>(call: impl FnOnce() -> R) -> bool {
    panic::catch_unwind(AssertUnwindSafe(call)).is_err()
}
