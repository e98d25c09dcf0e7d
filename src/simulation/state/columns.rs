//! What the engine keeps beside a worker's entities.

use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::scratch::reallocate;
use crate::simulation::random::Random;

/// A list this short keeps its capacity, since a small model fills it again at once.
const SHORT: usize = 256;

/// What the engine keeps for an entity that draws random numbers or makes keys.
#[derive(Clone, Default)]
pub(crate) struct Counters {
    pub(crate) random: Random,
    pub(crate) keys: u32,
}

/// What is kept beside the entities. A handler's context holds it while its entity is borrowed.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    /// By slot. Empty or short until an entity needs it.
    pub(crate) counters: Vec<Counters>,
    /// Handlers' children by id, each with the batch of its first event. After that batch it is
    /// one of [`Group::ALL`](crate::Group::ALL), and may be left out here.
    pub(crate) children: Vec<(EntityId, Moment)>,
    /// How many children were left when those were last removed.
    pub(super) children_kept: usize,
}

impl Columns {
    #[inline(always)]
    pub(crate) fn counters_at(&mut self, slot: usize) -> &mut Counters {
        if slot >= self.counters.len() {
            self.grow(slot);
        }
        &mut self.counters[slot]
    }

    #[inline(never)]
    fn grow(&mut self, slot: usize) {
        self.counters.resize_with(slot + 1, Counters::default);
    }

    /// Whether a living entity is one of all, in the batch `batch`.
    pub(crate) fn has_joined(&self, id: EntityId, batch: Moment) -> bool {
        let found = self.children.binary_search_by_key(&id, |&(id, _)| id);
        !found.is_ok_and(|index| self.children[index].1 >= batch)
    }

    /// Notes a child whose id is above all others here, when `open` is the first batch yet to run.
    #[inline]
    pub(crate) fn add_child(&mut self, id: EntityId, first_batch: Moment, open: Moment) {
        if self.children.len() > 2 * self.children_kept + 32 {
            self.forget_joined(open);
        }
        self.children.push((id, first_batch));
    }

    pub(crate) fn forget_joined(&mut self, open: Moment) {
        self.children.retain(|&(_, first)| first >= open);
        self.children_kept = self.children.len();
        shrink(&mut self.children);
    }
}

/// Frees most of a list's spare capacity, if that is far more than it holds.
pub(super) fn shrink<T>(list: &mut Vec<T>) {
    if list.capacity() > 4 * list.len() + SHORT {
        reallocate(list, 2 * list.len());
    }
}
