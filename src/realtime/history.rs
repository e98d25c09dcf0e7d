//! The inputs that a rollback has to replay. With no savepoint alive, it keeps none.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use crate::time::Time;

/// Where a savepoint was taken.
#[derive(Debug)]
pub(super) struct Position<T> {
    /// The next tick to run.
    pub(super) tick: u64,
    /// The model's time.
    pub(super) time: T,
}

/// An input of a tick that was undone.
pub(super) struct Undone<I, T> {
    pub(super) tick: u64,
    pub(super) time: T,
    pub(super) input: I,
}

pub(super) struct History<I, T> {
    /// The savepoints that can be rolled back to, oldest first.
    savepoints: VecDeque<Weak<Position<T>>>,
    /// Captured with the first savepoint, so that inputs need to be `Clone` only there.
    copy: Option<fn(&I) -> I>,
    /// The inputs that have taken effect since the oldest savepoint, with their times.
    done: VecDeque<(T, I)>,
    /// In the order of their ticks.
    undone: VecDeque<Undone<I, T>>,
    /// Ticks before this one have run before, so to run one is to replay it.
    present: u64,
}

impl<I, T: Time> History<I, T> {
    pub(super) fn new() -> Self {
        Self {
            savepoints: VecDeque::new(),
            copy: None,
            done: VecDeque::new(),
            undone: VecDeque::new(),
            present: 0,
        }
    }

    /// Inputs are kept from here on, for as long as the returned position is.
    pub(super) fn add_savepoint(&mut self, tick: u64, time: T) -> Arc<Position<T>>
    where
        I: Clone,
    {
        self.copy = Some(I::clone);
        if self.savepoints.len() == self.savepoints.capacity() {
            self.savepoints.retain(|weak| weak.strong_count() > 0);
            // Spare room keeps these sweeps at O(1) for each savepoint.
            self.savepoints.reserve(self.savepoints.len());
        }
        let position = Arc::new(Position { tick, time });
        self.savepoints.push_back(Arc::downgrade(&position));
        position
    }

    pub(super) fn has_savepoint(&self, position: &Arc<Position<T>>) -> bool {
        let mut newest_first = self.savepoints.iter().rev();
        newest_first.any(|weak| weak.as_ptr() == Arc::as_ptr(position))
    }

    pub(super) fn forget_savepoints(&mut self) {
        self.savepoints.clear();
    }

    /// Keeps a tick's inputs, and drops those that no savepoint needs any more.
    pub(super) fn keep(&mut self, inputs: &[(T, I)]) {
        let Some(copy) = self.copy else { return };
        while let Some(weak) = self.savepoints.front() {
            if let Some(oldest) = weak.upgrade() {
                self.done.drain(..self.done_before(&oldest));
                let copies = inputs.iter().map(|(time, input)| (*time, copy(input)));
                return self.done.extend(copies);
            }
            self.savepoints.pop_front();
        }
        self.done = VecDeque::new();
    }

    fn done_before(&self, position: &Position<T>) -> usize {
        self.done.partition_point(|&(time, _)| time < position.time)
    }

    /// The inputs from `position` to the present.
    pub(super) fn inputs_since(&self, position: &Position<T>) -> Vec<(T, I)>
    where
        I: Clone,
    {
        let done = self.done.range(self.done_before(position)..).cloned();
        let undone = self.undone.range(..self.undone_before(self.present));
        Vec::from_iter(done.chain(undone.map(|undone| (undone.time, undone.input.clone()))))
    }

    fn undone_before(&self, tick: u64) -> usize {
        self.undone.partition_point(|undone| undone.tick < tick)
    }

    /// The first tick that has never run, given the next to run.
    pub(super) fn present(&self, next: u64) -> u64 {
        self.present.max(next)
    }

    /// Goes back from tick `next` to `position`, with `inputs` in place of those since.
    pub(super) fn undo(
        &mut self,
        next: u64,
        position: &Position<T>,
        mut inputs: Vec<Undone<I, T>>,
    ) {
        while let Some(newest) = self.savepoints.back()
            && newest
                .upgrade()
                .is_none_or(|newest| newest.tick > position.tick)
        {
            self.savepoints.pop_back();
        }
        self.done.truncate(self.done_before(position));
        inputs.sort_by_key(|undone| undone.tick);
        inputs.extend(self.undone.drain(self.undone_before(self.present)..));
        self.undone = inputs.into();
        self.present = self.present(next);
    }

    /// The first tick after `tick` that has inputs to replay, or else the present.
    pub(super) fn next_with_inputs(&self, tick: u64) -> u64 {
        let next = self.undone.get(self.undone_before(tick + 1));
        next.map_or(self.present, |undone| undone.tick.min(self.present))
    }

    /// Takes the undone inputs of the ticks up to and including `tick`.
    pub(super) fn take_through(&mut self, tick: u64) -> impl Iterator<Item = I> {
        let count = self.undone.partition_point(|undone| undone.tick <= tick);
        self.undone.drain(..count).map(|undone| undone.input)
    }

    /// Replays nothing after `tick`, in which the model has stopped.
    pub(super) fn stop_after(&mut self, tick: u64) {
        self.present = self.present.min(tick + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_living_savepoint_needs_is_kept() {
        let (mut history, mut recent) = (History::new(), VecDeque::new());
        for tick in 0..1000 {
            recent.push_front(history.add_savepoint(tick, tick));
            recent.truncate(8);
            history.keep(&[(tick, ())]);
            assert_eq!(history.done.len(), recent.len());
        }
        for _ in 0..1000 {
            history.add_savepoint(1000, 1000);
        }
        assert!(history.savepoints.len() < 64);
        recent.clear();
        history.keep(&[(1000, ())]);
        assert!(history.done.is_empty() && history.savepoints.is_empty());
    }
}
