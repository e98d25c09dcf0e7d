//! Events that can panic, and that are counted.

use std::cell::Cell;
use std::sync::Arc;

/// An event that is `Send` but neither `Sync` nor `Clone`.
#[derive(Debug)]
pub struct Event {
    pub value: Cell<u32>,
    pub fault: Option<Fault>,
    _alive: Arc<()>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    InDrop,
    InEq,
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        assert_ne!(self.fault, Some(Fault::InEq));
        self.value == other.value
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        assert!(self.fault != Some(Fault::InDrop) || std::thread::panicking());
    }
}

/// Makes events, and knows how many have not been dropped.
#[derive(Default)]
pub struct Census(Arc<()>);

impl Census {
    pub fn event(&self, value: u32, fault: Option<Fault>) -> Event {
        Event {
            value: Cell::new(value),
            fault,
            _alive: self.0.clone(),
        }
    }

    pub fn alive(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}
