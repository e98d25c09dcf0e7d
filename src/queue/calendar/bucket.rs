//! An unsorted FIFO list of entries, kept in chunks.
//!
//! Buckets fill and empty in turn. If each kept its largest size, a wheel would take many times the
//! memory of its entries, so full chunks pass from one to another through a pool.

use std::collections::VecDeque;
use std::mem;

use super::{Entry, Outflow};
use crate::prefetch::{prefetch, prefetch_all};
use crate::scratch::reallocate;

/// The entries in a full chunk.
const CHUNK: usize = 512;

/// An emptied bucket keeps room to list this many chunks.
const KEPT_CHUNKS: usize = 128;

/// How many bytes past the last entry are fetched into the cache.
const WRITE_AHEAD: usize = 96;

pub(super) type Chunk<V> = Vec<Entry<V>>;

/// Empty chunks of full size. The last one in is reused first, while it is in the cache.
pub(super) type Pool<V> = Vec<Chunk<V>>;

#[derive(Debug)]
#[repr(C, align(64))]
pub(super) struct Bucket<V> {
    /// The least time, or `u64::MAX` if there is none.
    min_time: u64,
    /// The newest entries. It starts small, so that sparse buckets stay small.
    tail: Chunk<V>,
    /// The rest, oldest first, `CHUNK` in each.
    full: VecDeque<Chunk<V>>,
}

impl<V> Bucket<V> {
    pub const fn new() -> Self {
        Self {
            min_time: u64::MAX,
            tail: Vec::new(),
            full: VecDeque::new(),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.full.len() * CHUNK + self.tail.len()
    }

    #[inline]
    pub fn min_time(&self) -> u64 {
        self.min_time
    }

    #[inline]
    pub fn newest(&self) -> Option<&Entry<V>> {
        self.tail.last()
    }

    #[inline(always)]
    pub fn push(&mut self, entry: Entry<V>, pool: &mut Pool<V>) {
        self.min_time = self.min_time.min(entry.time);
        if self.is_tail_full() {
            return self.append_to_full(entry.time, entry.value, pool);
        }
        self.fetch_ahead();
        self.tail.push(entry);
    }

    /// As `push`, for the next of `entries`, after which the least time is `min_time`.
    #[inline(always)]
    pub fn push_next(
        &mut self,
        min_time: u64,
        entries: &mut Outflow<'_, Entry<V>>,
        pool: &mut Pool<V>,
    ) {
        self.min_time = min_time;
        self.fetch_ahead();
        while !entries.move_to(&mut self.tail, 1) {
            self.make_room(pool);
        }
    }

    /// Pushes all of `entries`, which have this time.
    pub fn push_all(&mut self, time: u64, mut entries: Outflow<'_, Entry<V>>, pool: &mut Pool<V>) {
        self.min_time = self.min_time.min(time);
        while entries.len() > 0 {
            if self.is_tail_full() {
                self.make_room(pool);
            }
            let room = self.tail.capacity() - self.tail.len();
            (entries.split(room.min(entries.len()))).move_all_to(&mut self.tail);
        }
    }

    #[inline(always)]
    fn is_tail_full(&self) -> bool {
        self.tail.len() == self.tail.capacity()
    }

    /// The processor cannot follow so many streams of writes by itself.
    #[inline(always)]
    fn fetch_ahead(&self) {
        prefetch(self.tail.as_ptr_range().end.wrapping_byte_add(WRITE_AHEAD));
    }

    /// It takes the entry, so that the caller has nothing to keep on its stack across the call.
    #[cold]
    #[inline(never)]
    fn append_to_full(&mut self, time: u64, value: V, pool: &mut Pool<V>) {
        self.make_room(pool);
        self.tail.push(Entry { time, value });
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self, pool: &mut Pool<V>) {
        let len = self.tail.len();
        if len >= CHUNK {
            let fresh = pool.pop().unwrap_or_else(|| Vec::with_capacity(CHUNK));
            self.full.push_back(mem::replace(&mut self.tail, fresh));
        } else if let Some(mut spare) = pool.pop() {
            spare.append(&mut self.tail);
            self.tail = spare;
        } else {
            // Few steps while they are cheap, but no leap to a whole chunk for a quarter of one.
            let growth = if len < CHUNK / 4 { 4 } else { 2 };
            self.tail
                .reserve_exact((len * growth).clamp(8, CHUNK) - len);
        }
    }

    /// Removes the oldest full chunk. The least time is then stale, unless all times are equal.
    #[inline]
    pub fn pop_full(&mut self) -> Option<Chunk<V>> {
        let oldest = self.full.pop_front()?;
        if self.full.is_empty() {
            self.full.shrink_to(KEPT_CHUNKS);
        }
        // Chunks lie anywhere in memory, so the processor cannot guess which is read next.
        let next = self.full.front().unwrap_or(&self.tail);
        prefetch_all(&next[..]);
        Some(oldest)
    }

    /// Lends the tail to be emptied, once the full chunks have gone.
    #[inline]
    pub fn last_chunk(&mut self) -> &mut Chunk<V> {
        self.min_time = u64::MAX;
        &mut self.tail
    }

    /// Gives up an empty tail, if it is of full size.
    #[inline]
    pub fn spare_chunk(&mut self) -> Option<Chunk<V>> {
        (self.tail.capacity() >= CHUNK).then(|| mem::take(&mut self.tail))
    }

    /// Passes every entry to `sink` in order, along with the pool, which gets the chunks of a long list.
    #[inline]
    pub fn drain(&mut self, pool: &mut Pool<V>, mut sink: impl FnMut(Entry<V>, &mut Pool<V>)) {
        self.min_time = u64::MAX;
        if !self.full.is_empty() {
            self.full.push_back(mem::take(&mut self.tail));
        }
        loop {
            let mut full = self.pop_full();
            for entry in full.as_mut().unwrap_or(&mut self.tail).drain(..) {
                sink(entry, pool);
            }
            let Some(chunk) = full else { return };
            pool.push(chunk);
        }
    }

    pub fn shrink(&mut self) {
        // Behind full chunks the tail must keep its size, since `drain` puts it in the pool with them.
        if self.full.is_empty() {
            let len = self.tail.len();
            reallocate(&mut self.tail, len);
        }
        self.full.shrink_to_fit();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry<V>> {
        self.full.iter().flatten().chain(&self.tail)
    }
}

impl<V: Clone> Clone for Bucket<V> {
    fn clone(&self) -> Self {
        if self.len() == 0 {
            return Self::new();
        }
        // A chunk is told to be full by its capacity, which a vector's clone does not keep.
        let mut tail = Vec::with_capacity(self.tail.capacity());
        tail.extend_from_slice(&self.tail);
        Self {
            min_time: self.min_time,
            tail,
            full: self.full.clone(),
        }
    }
}

#[test]
fn a_shrunk_bucket_gives_the_pool_only_chunks_of_full_size() {
    let (mut bucket, mut pool) = (Bucket::new(), Pool::new());
    (0..CHUNK + 3).for_each(|value| bucket.push(Entry { time: 0, value }, &mut pool));
    bucket.shrink();
    bucket.drain(&mut pool, |_, _| {});
    assert_eq!(Vec::from_iter(pool.iter().map(Vec::capacity)), [CHUNK; 2]);
}
