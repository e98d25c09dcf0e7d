//! One thread's random calls on a queue, and their record.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::Mutex;

use cotick::oracle::dice::Dice;

use super::history::{Call, Op, TIMES, Timed};
use super::subject::{Queue, Token};

/// A key with its event's id.
type SharedKey<K> = Mutex<Option<(K, u64)>>;

/// A queue, with what its callers share.
pub struct Arena<Q: Queue> {
    pub queue: Q,
    stamps: AtomicU64,
    /// Recent keys, for any thread to cancel.
    keys: [SharedKey<Q::Key>; 4],
}

impl<Q: Queue> Default for Arena<Q> {
    fn default() -> Self {
        Self {
            queue: Q::default(),
            stamps: 0.into(),
            keys: Default::default(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    Enqueue,
    Flush,
    Dequeue,
    DequeueAll,
    DequeueAllAt,
    DequeueThrough,
    Cancel,
    MinTime,
}

pub struct Caller<'a, Q: Queue> {
    arena: &'a Arena<Q>,
    census: &'a Arc<()>,
    thread: usize,
    next_id: u64,
    pub calls: Vec<Call>,
}

impl<'a, Q: Queue> Caller<'a, Q> {
    pub fn new(arena: &'a Arena<Q>, census: &'a Arc<()>, thread: usize) -> Self {
        let next_id = thread as u64 * 1_000_000_000;
        Self {
            arena,
            census,
            thread,
            next_id,
            calls: Vec::new(),
        }
    }

    fn token(&mut self) -> Token {
        self.next_id += 1;
        Token {
            id: self.next_id,
            _census: self.census.clone(),
        }
    }

    /// Makes a call between two stamps, and then puts its result into words.
    fn record<R>(&mut self, call: impl FnOnce(&Q) -> R, describe: impl FnOnce(R) -> Op) {
        let start = self.arena.stamps.fetch_add(1, SeqCst);
        let result = call(&self.arena.queue);
        let end = self.arena.stamps.fetch_add(1, SeqCst);
        self.calls.push(Call {
            thread: self.thread,
            start,
            end,
            op: describe(result),
        });
    }

    /// Makes one call, at one of the `spread` times from `base` on.
    pub fn call(&mut self, kind: Kind, base: u64, spread: u64, dice: &mut Dice) {
        let time_from = |dice: &mut Dice| (base + dice.below(spread)) % TIMES;
        let time = time_from(dice);
        let shared_key = &self.arena.keys[dice.below(4) as usize];
        let timed = |(time, token): (u64, Token)| (time, token.id);
        let all_at = |(time, tokens): (u64, Vec<Token>)| -> Vec<Timed> {
            tokens.iter().map(|token| (time, token.id)).collect()
        };
        match kind {
            Kind::Enqueue => {
                let (token, share) = (self.token(), dice.one_in(4));
                let id = token.id;
                self.record(
                    |queue| queue.enqueue(token, time),
                    |key| {
                        if share {
                            *shared_key.lock() = Some((key, id));
                        }
                        Op::Enqueue((time, id))
                    },
                );
            }
            Kind::Flush => {
                let most = dice.pick(&[4, 4, 4, 16, 16, 300]);
                let count = dice.below(most);
                let events: Vec<_> = (0..count)
                    .map(|_| (time_from(dice), self.token()))
                    .collect();
                let ids = events
                    .iter()
                    .map(|(time, token)| (*time, token.id))
                    .collect();
                self.record(|queue| queue.flush(events), |()| Op::Flush(ids));
            }
            Kind::Dequeue => self.record(Q::dequeue, |event| Op::Dequeue(event.map(timed))),
            Kind::DequeueAll => self.record(Q::dequeue_all, |batch| {
                Op::DequeueAll(batch.map(all_at).unwrap_or_default())
            }),
            Kind::DequeueAllAt => self.record(
                |queue| queue.dequeue_all_at(time),
                |tokens| Op::DequeueAllAt(time, all_at((time, tokens))),
            ),
            Kind::DequeueThrough => self.record(
                |queue| queue.dequeue_through(time),
                |events| Op::DequeueThrough(time, events.into_iter().map(timed).collect()),
            ),
            Kind::Cancel => {
                let held = *shared_key.lock();
                if let Some((key, id)) = held {
                    self.record(
                        |queue| queue.cancel(key),
                        |token| Op::Cancel(id, token.map(|token| token.id)),
                    );
                }
            }
            Kind::MinTime => self.record(Q::min_time, Op::MinTime),
        }
    }
}
