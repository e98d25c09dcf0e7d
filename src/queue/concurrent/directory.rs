//! Finds a chunk of the log by its number, in memory that follows the chunks that are left.
//!
//! It is a radix tree whose entries are each made once and retired once. A node is retired with its
//! last child. There is a tree for each count of digits, so no root ever has to grow.

use std::array;

use super::link::{Link, Thin, Vacant};
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::AcqRel;
use crate::sync::queue_sizes::{FAN_OUT_LOG2, TREES};
use crate::sync::skiplist::Guard;

const FAN_OUT: usize = 1 << FAN_OUT_LOG2;

pub(super) struct Directory<T: Thin + ?Sized>([Link<Node<T>>; TREES]);

struct Node<T: Thin + ?Sized> {
    children: Children<T>,
    retired: AtomicUsize,
}

enum Children<T: Thin + ?Sized> {
    Nodes([Link<Node<T>>; FAN_OUT]),
    Values([Link<T>; FAN_OUT]),
}

/// Why a number has no value.
pub(super) struct Missing {
    pub(super) why: Vacant,
    /// The same goes for the numbers up to this one, which is excluded.
    pub(super) until: u64,
}

/// How many levels of nodes lie beneath the root of this number's tree.
#[inline(always)]
fn height(number: u64) -> u32 {
    (number | 1).ilog2() / FAN_OUT_LOG2
}

#[inline(always)]
fn digit(number: u64, level: u32) -> usize {
    (number >> (level * FAN_OUT_LOG2)) as usize % FAN_OUT
}

impl<T: Thin + ?Sized> Directory<T> {
    pub(super) fn new() -> Self {
        Self(array::from_fn(|_| Link::empty()))
    }

    #[inline(always)]
    pub(super) fn get<'g>(&'g self, number: u64, guard: &'g Guard) -> Result<&'g T, Missing> {
        // The branches are predicted, and each leads to straight code with constant shifts.
        match number >> FAN_OUT_LOG2 {
            0 => self.descend(number, 0, guard),
            above if above < 1 << FAN_OUT_LOG2 => self.descend(number, 1, guard),
            above if above < 1 << (2 * FAN_OUT_LOG2) => self.descend(number, 2, guard),
            above if above < 1 << (3 * FAN_OUT_LOG2) => self.descend(number, 3, guard),
            _ => self.descend(number, height(number), guard),
        }
    }

    #[inline(always)]
    fn descend<'g>(&'g self, number: u64, height: u32, guard: &'g Guard) -> Result<&'g T, Missing> {
        let missing = |levels: u32, why| {
            let low_digits = !u64::MAX.unbounded_shl(levels * FAN_OUT_LOG2);
            let until = (number | low_digits).saturating_add(1);
            Missing { why, until }
        };
        let (mut link, mut level) = (&self.0[height as usize], height);
        loop {
            let node = link.load(guard).map_err(|why| missing(level + 1, why))?;
            match (&node.children, level) {
                (Children::Nodes(nodes), 1..) => link = &nodes[digit(number, level)],
                (Children::Values(values), 0) => {
                    return (values[digit(number, 0)].load(guard)).map_err(|why| missing(0, why));
                }
                _ => unreachable!("values are at level 0"),
            }
            level -= 1;
        }
    }
}

impl<T: Thin + ?Sized + Send + Sync + 'static> Directory<T> {
    /// Gives `number` a value, unless it has or has had one.
    #[cold]
    pub(super) fn insert(&self, number: u64, value: impl FnOnce() -> Box<T>, guard: &Guard) {
        let mut link = &self.0[height(number) as usize];
        for level in (0..=height(number)).rev() {
            fill(link, || Box::new(Node::new(level)), guard);
            match link.load(guard).map(|node| &node.children) {
                Ok(Children::Nodes(nodes)) => link = &nodes[digit(number, level)],
                Ok(Children::Values(values)) => {
                    return fill(&values[digit(number, 0)], value, guard);
                }
                Err(_) => return,
            }
        }
    }

    /// Drops the value of `number`, once no thread can be reading it. Call it once for each number.
    #[cold]
    pub(super) fn retire(&self, number: u64, guard: &Guard) {
        let level = height(number);
        Node::retire(&self.0[level as usize], number, level, guard);
    }
}

fn fill<T: Thin + ?Sized + Send + Sync + 'static>(
    link: &Link<T>,
    value: impl FnOnce() -> Box<T>,
    guard: &Guard,
) {
    if link.load(guard).err() == Some(Vacant::Empty) {
        // If this fails, another thread's value does as well.
        _ = link.exchange(None, value(), guard);
    }
}

impl<T: Thin + ?Sized + Send + Sync + 'static> Node<T> {
    fn new(level: u32) -> Self {
        let children = match level {
            0 => Children::Values(array::from_fn(|_| Link::empty())),
            _ => Children::Nodes(array::from_fn(|_| Link::empty())),
        };
        let retired = AtomicUsize::new(0);
        Self { children, retired }
    }

    /// Retires `number` beneath `link`, and says whether the link's node went with it.
    fn retire(link: &Link<Self>, number: u64, level: u32, guard: &Guard) -> bool {
        let Ok(node) = link.load(guard) else {
            unreachable!("a node outlives its children")
        };
        let child = digit(number, level);
        match &node.children {
            Children::Values(values) => values[child].retire(guard),
            Children::Nodes(nodes) if Self::retire(&nodes[child], number, level - 1, guard) => {}
            Children::Nodes(_) => return false,
        }
        // AcqRel: pairs with itself, so whoever finds the node retired sees its children so.
        let last = node.retired.fetch_add(1, AcqRel) == FAN_OUT - 1;
        if last {
            link.retire(guard);
        }
        last
    }
}
