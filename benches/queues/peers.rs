//! Every contender behind one trait.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cotick::{ConcurrentEventQueue, ConcurrentKey, QueueKey, SortedEventQueue};
use cotick_benches::serial;

/// What every contender can do. Times and events are `u64`s.
pub trait Queue: Default + 'static {
    const NAME: &str;
    const IS_FIFO: bool = true;
    type Key: Copy;

    fn enqueue(&mut self, event: u64, time: u64) -> Self::Key;
    fn dequeue(&mut self) -> Option<(u64, u64)>;
}

/// What only the searchable contenders can do.
pub trait Searchable: Queue {
    fn dequeue_all_at(&mut self, time: u64) -> Vec<u64>;
    fn dequeue_all(&mut self) -> Option<(u64, Vec<u64>)>;
    fn dequeue_through(&mut self, time: u64) -> Vec<(u64, u64)>;
    fn min_time(&self) -> Option<u64>;
    fn next_time_after(&mut self, time: u64) -> Option<u64>;
    fn time_of(&mut self, event: u64) -> Option<u64>;
    fn remove(&mut self, event: u64) -> Option<u64>;
    fn cancel(&mut self, key: Self::Key) -> Option<u64>;
    fn iter(&mut self) -> impl Iterator<Item = (u64, u64)>;
    fn clear(&mut self);

    fn reschedule(&mut self, key: Self::Key, time: u64) -> Option<Self::Key> {
        let event = self.cancel(key)?;
        Some(self.enqueue(event, time))
    }
}

impl<Q: serial::Queue<u64> + 'static> Queue for Q {
    const NAME: &str = <Q as serial::Queue<u64>>::NAME;
    type Key = ();

    #[inline(always)]
    fn enqueue(&mut self, event: u64, time: u64) {
        self.push(time, event);
    }

    #[inline(always)]
    fn dequeue(&mut self) -> Option<(u64, u64)> {
        self.pop()
    }
}

#[derive(Clone, Default)]
pub struct Cotick(SortedEventQueue<u64>);

#[derive(Default)]
pub struct Concurrent(ConcurrentEventQueue<u64>);

/// Both have the same methods.
macro_rules! ours {
    ($queue:ty, $key:ty, $name:literal) => {
        impl Queue for $queue {
            const NAME: &str = $name;
            type Key = $key;

            #[inline(always)]
            fn enqueue(&mut self, event: u64, time: u64) -> $key {
                self.0.enqueue(event, time)
            }

            #[inline(always)]
            fn dequeue(&mut self) -> Option<(u64, u64)> {
                self.0.dequeue()
            }
        }

        impl Searchable for $queue {
            fn dequeue_all_at(&mut self, time: u64) -> Vec<u64> {
                self.0.dequeue_all_at(time)
            }

            fn dequeue_all(&mut self) -> Option<(u64, Vec<u64>)> {
                self.0.dequeue_all()
            }

            fn dequeue_through(&mut self, time: u64) -> Vec<(u64, u64)> {
                self.0.dequeue_through(time)
            }

            fn min_time(&self) -> Option<u64> {
                self.0.min_time()
            }

            fn next_time_after(&mut self, time: u64) -> Option<u64> {
                self.0.next_time_after(time)
            }

            fn time_of(&mut self, event: u64) -> Option<u64> {
                self.0.time_of(&event)
            }

            fn remove(&mut self, event: u64) -> Option<u64> {
                self.0.remove(&event)
            }

            fn cancel(&mut self, key: $key) -> Option<u64> {
                self.0.cancel(key)
            }

            fn iter(&mut self) -> impl Iterator<Item = (u64, u64)> {
                self.0.iter().map(|(time, &event)| (time, event))
            }

            fn clear(&mut self) {
                self.0.clear();
            }

            fn reschedule(&mut self, key: $key, time: u64) -> Option<$key> {
                self.0.reschedule(key, time)
            }
        }
    };
}

ours!(Cotick, QueueKey, "SortedEventQueue");
ours!(Concurrent, ConcurrentKey, "ConcurrentEventQueue");

/// The one peer that can cancel and search in O(log n).
#[derive(Clone, Default)]
pub struct Tree(BTreeMap<(u64, u64), u64>, u64);

impl Queue for Tree {
    const NAME: &str = "BTreeMap by (time, seq)";
    type Key = (u64, u64);

    #[inline(always)]
    fn enqueue(&mut self, event: u64, time: u64) -> Self::Key {
        self.1 += 1;
        self.0.insert((time, self.1), event);
        (time, self.1)
    }

    #[inline(always)]
    fn dequeue(&mut self) -> Option<(u64, u64)> {
        self.0.pop_first().map(|((time, _), event)| (time, event))
    }
}

impl Searchable for Tree {
    fn dequeue_all_at(&mut self, time: u64) -> Vec<u64> {
        let all = self.0.extract_if((time, 0)..=(time, u64::MAX), |_, _| true);
        all.map(|(_, event)| event).collect()
    }

    fn dequeue_all(&mut self) -> Option<(u64, Vec<u64>)> {
        self.min_time()
            .map(|time| (time, self.dequeue_all_at(time)))
    }

    fn dequeue_through(&mut self, time: u64) -> Vec<(u64, u64)> {
        let all = self.0.extract_if(..=(time, u64::MAX), |_, _| true);
        all.map(|((time, _), event)| (time, event)).collect()
    }

    fn min_time(&self) -> Option<u64> {
        self.0.first_key_value().map(|(key, _)| key.0)
    }

    fn next_time_after(&mut self, time: u64) -> Option<u64> {
        self.0
            .range((time, u64::MAX)..)
            .next()
            .map(|(key, _)| key.0)
    }

    fn time_of(&mut self, event: u64) -> Option<u64> {
        self.iter().find(|pair| pair.1 == event).map(|pair| pair.0)
    }

    fn remove(&mut self, event: u64) -> Option<u64> {
        let (key, _) = self.0.extract_if(.., |_, other| *other == event).next()?;
        Some(key.0)
    }

    fn cancel(&mut self, key: Self::Key) -> Option<u64> {
        self.0.remove(&key)
    }

    fn iter(&mut self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter().map(|(&(time, _), &event)| (time, event))
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

/// Its times may only rise.
#[derive(Default)]
pub struct Radix(radix_heap::RadixHeapMap<Reverse<u64>, u64>);

impl Queue for Radix {
    const NAME: &str = "radix-heap (not FIFO)";
    const IS_FIFO: bool = false;
    type Key = ();

    #[inline(always)]
    fn enqueue(&mut self, event: u64, time: u64) {
        self.0.push(Reverse(time), event);
    }

    #[inline(always)]
    fn dequeue(&mut self) -> Option<(u64, u64)> {
        self.0.pop().map(|(time, event)| (time.0, event))
    }
}

#[cfg(all(feature = "peers", target_feature = "avx2"))]
pub mod simd {
    use super::Queue;

    #[derive(Default)]
    pub struct Quick(quickheap::KvSimdQuickHeap<u64>);

    impl Queue for Quick {
        const NAME: &str = "quickheap (not FIFO)";
        const IS_FIFO: bool = false;
        type Key = ();

        #[inline(always)]
        fn enqueue(&mut self, event: u64, time: u64) {
            self.0.push(time, event);
        }

        #[inline(always)]
        fn dequeue(&mut self) -> Option<(u64, u64)> {
            self.0.pop()
        }
    }

    #[derive(Default)]
    pub struct QuickBare(quickheap::SimdQuickHeap<u64>);

    impl Queue for QuickBare {
        const NAME: &str = "quickheap (no events)";
        const IS_FIFO: bool = false;
        type Key = ();

        #[inline(always)]
        fn enqueue(&mut self, _: u64, time: u64) {
            self.0.push(time);
        }

        #[inline(always)]
        fn dequeue(&mut self) -> Option<(u64, u64)> {
            self.0.pop().map(|time| (time, 0))
        }
    }
}
