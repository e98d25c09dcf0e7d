//! A stand-in for crossbeam-skiplist that loom can see: its bottom level, with its orderings.
//!
//! As there, a node is linked by a `SeqCst` exchange, removed by a `SeqCst` mark on its own link,
//! unlinked by a `Release` exchange, and read with `Acquire`; the length is relaxed. A lock would
//! add ordering that the real one lacks. For the same reason `pin` has no fence: a nested one has none.
//! It still orders more in two ways: a search reads every earlier node, and on ARM the real loads
//! only order what depends on them. Nodes live as long as the list, so reclamation is not modelled.

use std::ops::Bound;
use std::sync::OnceLock;

use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

/// A link is twice a node's index, plus this bit once the node that holds the link is removed.
const REMOVED: usize = 1;
const END: usize = !REMOVED;

pub(crate) struct Guard;

impl Guard {
    pub(crate) fn repin(&mut self) {}

    pub(crate) fn flush(&self) {}
}

pub(crate) fn pin() -> Guard {
    Guard
}

#[allow(unsafe_code)]
pub(crate) unsafe fn unprotected() -> &'static Guard {
    &Guard
}

struct Node<K, V> {
    key: K,
    value: V,
    next: AtomicUsize,
}

pub(crate) struct SkipList<K, V> {
    head: AtomicUsize,
    len: AtomicUsize,
    /// The allocator. It is made of `std`'s types, so it gives loom no ordering.
    nodes: Vec<OnceLock<Node<K, V>>>,
    allocated: std::sync::atomic::AtomicUsize,
}

pub(crate) fn new<K, V>() -> SkipList<K, V> {
    SkipList {
        head: AtomicUsize::new(END),
        len: AtomicUsize::new(0),
        nodes: (0..12).map(|_| OnceLock::new()).collect(),
        allocated: 0.into(),
    }
}

/// Where a search stopped: after `before`, at the node that `link` names.
struct Position<'a, K, V> {
    before: Option<Entry<'a, 'a, K, V>>,
    link: usize,
}

impl<K, V> SkipList<K, V> {
    pub(crate) fn is_empty(&self) -> bool {
        self.len.load(Relaxed) == 0
    }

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

    pub(crate) fn upper_bound(&self, bound: Bound<&K>, _: &Guard) -> Option<Entry<'_, '_, K, V>> {
        let bound = included(bound);
        self.search(|key| key > bound).before
    }

    pub(crate) fn insert(&self, key: K, value: V, _: &Guard) -> RefEntry<'_, K, V> {
        let own = 2 * self.allocated.fetch_add(1, Relaxed);
        let next = AtomicUsize::new(END);
        let node = self.nodes[own / 2].get_or_init(|| Node { key, value, next });
        self.len.fetch_add(1, Relaxed);
        loop {
            let Position { before, link } = self.search(|other| *other >= key);
            assert!(self.entry(link).is_none_or(|entry| *entry.key() != key));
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

/// In no order, and with the removed nodes: it is only used to drop them.
impl<K, V> IntoIterator for SkipList<K, V> {
    type Item = (K, V);
    type IntoIter = std::vec::IntoIter<(K, V)>;

    fn into_iter(self) -> Self::IntoIter {
        let nodes = self.nodes.into_iter().filter_map(OnceLock::into_inner);
        Vec::from_iter(nodes.map(|node| (node.key, node.value))).into_iter()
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

    pub(crate) fn remove(&self) {
        if self.node.next.fetch_or(REMOVED, SeqCst) & REMOVED == 0 {
            self.list.len.fetch_sub(1, Relaxed);
            self.list.search(|key| key >= self.key());
        }
    }
}

pub(crate) struct RefEntry<'a, K, V>(Entry<'a, 'a, K, V>);

impl<K: Ord, V> RefEntry<'_, K, V> {
    pub(crate) fn remove(&self, _: &Guard) {
        self.0.remove();
    }

    pub(crate) fn release(self, _: &Guard) {}
}
