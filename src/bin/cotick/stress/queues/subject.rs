//! The queue under test, behind a trait so that tests can put broken ones in its place.

use std::sync::Arc;

use cotick::{ConcurrentEventQueue, ConcurrentKey};

/// An event. The count of its `Arc` shows whether all were dropped.
#[derive(Clone)]
pub struct Token {
    pub id: u64,
    pub _census: Arc<()>,
}

pub trait Queue: Default + Sync {
    type Key: Copy + Send;

    fn enqueue(&self, token: Token, time: u64) -> Self::Key;
    /// Adds `events` through a producer.
    fn flush(&self, events: Vec<(u64, Token)>);
    fn dequeue(&self) -> Option<(u64, Token)>;
    fn dequeue_all(&self) -> Option<(u64, Vec<Token>)>;
    fn dequeue_all_at(&self, time: u64) -> Vec<Token>;
    fn dequeue_through(&self, time: u64) -> Vec<(u64, Token)>;
    fn cancel(&self, key: Self::Key) -> Option<Token>;
    fn min_time(&self) -> Option<u64>;
    fn len(&self) -> usize;
}

pub type RealQueue = ConcurrentEventQueue<Token>;

impl Queue for RealQueue {
    type Key = ConcurrentKey;

    fn enqueue(&self, token: Token, time: u64) -> ConcurrentKey {
        self.enqueue(token, time)
    }

    fn flush(&self, events: Vec<(u64, Token)>) {
        self.producer().extend(events);
    }

    fn dequeue(&self) -> Option<(u64, Token)> {
        self.dequeue()
    }

    fn dequeue_all(&self) -> Option<(u64, Vec<Token>)> {
        self.dequeue_all()
    }

    fn dequeue_all_at(&self, time: u64) -> Vec<Token> {
        self.dequeue_all_at(time)
    }

    fn dequeue_through(&self, time: u64) -> Vec<(u64, Token)> {
        self.dequeue_through(time)
    }

    fn cancel(&self, key: ConcurrentKey) -> Option<Token> {
        self.cancel(key)
    }

    fn min_time(&self) -> Option<u64> {
        self.min_time()
    }

    fn len(&self) -> usize {
        self.len()
    }
}
