//! A stand-in for crossbeam-skiplist that loom can see: its bottom level, with its orderings.
//!
//! As there, a node is linked by a `SeqCst` exchange, removed by a `SeqCst` mark on its own link,
//! unlinked by a `Release` exchange, and read with `Acquire`. A lock would
//! add ordering that the real one lacks. For the same reason `pin` has no fence: a nested one has none.
//! It still orders more in two ways: a search reads every earlier node, and on ARM the real loads
//! only order what depends on them. Nothing is freed before the model's last list is
//! dropped, so reclamation is not modelled.

use std::cell::{Cell, RefCell};
use std::ops::Bound;
use std::sync::OnceLock;

use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

/// A link is twice a node's index, plus this bit once the node that holds the link is removed.
const REMOVED: usize = 1;
const END: usize = !REMOVED;

thread_local! {
    // Loom runs all of a model's threads on the test's own.
    static LISTS: Cell<usize> = const { Cell::new(0) };
    static GARBAGE: RefCell<Vec<Box<dyn FnOnce()>>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Guard;

/// As the real one has, so that dropping a guard means something.
impl Drop for Guard {
    fn drop(&mut self) {}
}

impl Guard {
    #[allow(unsafe_code)]
    pub(crate) unsafe fn defer_unchecked(&self, free: impl FnOnce() + 'static) {
        GARBAGE.with_borrow_mut(|garbage| garbage.push(Box::new(free)));
    }

    pub(crate) fn flush(&self) {}
}

pub(crate) fn pin() -> Guard {
    Guard
}

#[allow(unsafe_code)]
pub(crate) unsafe fn unprotected() -> &'static Guard {
    static GUARD: Guard = Guard;
    &GUARD
}

struct Node<K, V> {
    key: K,
    value: V,
    next: AtomicUsize,
}

pub(crate) struct SkipList<K, V> {
    head: AtomicUsize,
    /// The allocator. It is made of `std`'s types, so it gives loom no ordering.
    nodes: Vec<OnceLock<Node<K, V>>>,
    allocated: std::sync::atomic::AtomicUsize,
}

pub(crate) fn new<K, V>() -> SkipList<K, V> {
    LISTS.set(LISTS.get() + 1);
    SkipList {
        head: AtomicUsize::new(END),
        nodes: (0..12).map(|_| OnceLock::new()).collect(),
        allocated: 0.into(),
    }
}

impl<K, V> Drop for SkipList<K, V> {
    fn drop(&mut self) {
        LISTS.set(LISTS.get() - 1);
        if LISTS.get() == 0 {
            GARBAGE.take().into_iter().for_each(|free| free());
        }
    }
}

/// Where a search stopped: after `before`, at the node that `link` names.
struct Position<'a, K, V> {
    before: Option<Entry<'a, 'a, K, V>>,
    link: usize,
}

impl<K, V> SkipList<K, V> {
    fn entry(&self, link: usize) -> Option<Entry<'_, '_, K, V>> {
        let node = self.nodes.get(link / 2)?.get()?;
        Some(Entry { list: self, node })
    }

    fn link_after<'a>(&'a self, entry: &Option<Entry<'a, 'a, K, V>>) -> &'a AtomicUsize {
        entry.as_ref().map_or(&self.head, |entry| &entry.node.next)
    }

    /// Walks to the first node whose key satisfies `stop`, unlinking removed nodes on the way.
    fn search(&self, stop: impl Fn(&K) -> bool) -> Position<'_, K, V> {
        'search: loop {
            let mut before = None;
            let mut link = self.head.load(Acquire);
            while let Some(entry) = self.entry(link) {
                let next = entry.node.next.load(Acquire);
                if next & REMOVED != 0 {
                    let from = self.link_after(&before);
                    if (from.compare_exchange(link, next & !REMOVED, Release, Relaxed)).is_err() {
                        continue 'search;
                    }
                } else if stop(entry.key()) {
                    break;
                } else {
                    before = Some(entry);
                }
                link = next & !REMOVED;
            }
            return Position { before, link };
        }
    }
}

impl<K: Ord + Copy, V> SkipList<K, V> {
    pub(crate) fn front(&self, _: &Guard) -> Option<Entry<'_, '_, K, V>> {
        self.entry(self.search(|_| true).link)
    }

    pub(crate) fn lower_bound(&self, bound: Bound<&K>, _: &Guard) -> Option<Entry<'_, '_, K, V>> {
        let bound = included(bound);
        self.entry(self.search(|key| key >= bound).link)
    }

    pub(crate) fn insert(&self, key: K, value: V, guard: &Guard) -> RefEntry<'_, K, V> {
        let own = self.allocated.load(Relaxed);
        let entry = self.get_or_insert(key, value, guard);
        assert!(
            std::ptr::eq(entry.0.node, self.nodes[own].get().unwrap()),
            "keys are unique"
        );
        entry
    }

    pub(crate) fn get_or_insert(&self, key: K, value: V, _: &Guard) -> RefEntry<'_, K, V> {
        let own = 2 * self.allocated.fetch_add(1, Relaxed);
        let next = AtomicUsize::new(END);
        let node = self.nodes[own / 2].get_or_init(|| Node { key, value, next });
        loop {
            let Position { before, link } = self.search(|other| *other >= key);
            if let Some(entry) = self.entry(link).filter(|entry| *entry.key() == key) {
                return RefEntry(entry);
            }
            node.next.store(link, Relaxed);
            if (self
                .link_after(&before)
                .compare_exchange(link, own, SeqCst, SeqCst))
            .is_ok()
            {
                return RefEntry(Entry { list: self, node });
            }
        }
    }
}

fn included<K>(bound: Bound<&K>) -> &K {
    match bound {
        Bound::Included(key) => key,
        _ => unreachable!("the queue searches by inclusive bounds"),
    }
}

pub(crate) struct Entry<'a, 'g, K, V> {
    list: &'a SkipList<K, V>,
    node: &'g Node<K, V>,
}

impl<'g, K, V> Entry<'_, 'g, K, V> {
    pub(crate) fn key(&self) -> &'g K {
        &self.node.key
    }

    pub(crate) fn value(&self) -> &'g V {
        &self.node.value
    }
}

impl<'a, K: Ord, V> Entry<'a, '_, K, V> {
    /// Follows its own link where it can. A search would also acquire every earlier node.
    pub(crate) fn next(&self) -> Option<Entry<'a, 'a, K, V>> {
        let link = self.node.next.load(Acquire);
        if link & REMOVED == 0 {
            let next = self.list.entry(link)?;
            if next.node.next.load(Acquire) & REMOVED == 0 {
                return Some(next);
            }
        }
        self.list
            .entry(self.list.search(|key| key > self.key()).link)
    }

    pub(crate) fn remove(&self) -> bool {
        let first = self.node.next.fetch_or(REMOVED, SeqCst) & REMOVED == 0;
        if first {
            self.list.search(|key| key >= self.key());
        }
        first
    }
}

pub(crate) struct RefEntry<'a, K, V>(Entry<'a, 'a, K, V>);

impl<K: Ord, V> RefEntry<'_, K, V> {
    pub(crate) fn remove(&self, _: &Guard) -> bool {
        self.0.remove()
    }

    pub(crate) fn release(self, _: &Guard) {}
}
