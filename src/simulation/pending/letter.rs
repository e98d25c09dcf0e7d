//! The events that one worker sends another in one window, and their delivery in FIFO order.
//!
//! Events must be enqueued by sending batch, then sender, then call. A worker runs its batches in
//! order and each batch by entity, so every letter is in that order already, and workers hold
//! ascending ranges of ids. The letters of one batch therefore only need laying end to end, and those
//! of several a merge by batch. Either way, events carry no sequence number in the queue.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use smallvec::SmallVec;

use super::{Address, Body, Item, Pending, Special};
use crate::Time;
use crate::engine::Moment;
use crate::queue::calendar::Entry;

pub(crate) struct Letter<E, T: Time> {
    entries: Vec<Entry<Body<E>>>,
    /// Whether any entry is special or has a phase. If none has, they are enqueued in bulk.
    mixed: bool,
    /// For each entry, the batch that sent it. Empty if the window has only one.
    stamps: Vec<Moment>,
    /// For each special entry, its phase, and the special itself if it is changing workers.
    enclosures: VecDeque<(u8, Option<Special<E, T>>)>,
}

impl<E, T: Time> Default for Letter<E, T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            mixed: false,
            stamps: Vec::new(),
            enclosures: VecDeque::new(),
        }
    }
}

impl<E, T: Time> Letter<E, T> {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Adds a body that means the same to the receiver: a plain one, or any in a worker's own letter.
    #[inline(always)]
    pub(crate) fn push(&mut self, due: Moment, body: Body<E>) {
        if let Body::Special(_) = body {
            self.enclosures.push_back((due.phase(), None));
            self.mixed = true;
        } else if due.phase() != 0 {
            self.mixed = true;
        }
        self.entries.push(Entry {
            time: due.ordinal(),
            value: body,
        });
    }

    /// Adds anything, for another worker.
    #[inline]
    pub(crate) fn enclose(&mut self, due: Moment, item: Item<E, T>) {
        match item {
            Item::Plain(to, event) => {
                self.push(due, Body::Plain(Address::new(to, due.phase()), event))
            }
            Item::Special(special) => {
                self.enclosures.push_back((due.phase(), Some(special)));
                self.mixed = true;
                self.entries.push(Entry {
                    time: due.ordinal(),
                    value: Body::ELSEWHERE,
                });
            }
        }
    }

    /// Notes the batch that sent the entry just added.
    #[inline(always)]
    pub(crate) fn stamp(&mut self, batch: Moment) {
        self.stamps.push(batch);
    }

    /// The least moment in the letter, but for events that its `sender` has since cancelled.
    pub(crate) fn earliest(&self, sender: &Pending<E, T>) -> Moment {
        if !self.mixed {
            let least = self.entries.iter().map(|entry| entry.time).min();
            return least.map_or(Moment::NEVER, |time| Moment::new(time, 0));
        }
        let mut enclosures = self.enclosures.iter();
        let dues = self.entries.iter().filter_map(|entry| {
            let phase = match entry.value {
                Body::Plain(address, _) => address.phase(),
                Body::Special(slot) => match enclosures.next().expect(ENCLOSED) {
                    (_, None) if sender.table.action(slot).is_none() => return None,
                    (phase, _) => *phase,
                },
            };
            Some(Moment::new(entry.time, phase))
        });
        dues.min().unwrap_or(Moment::NEVER)
    }
}

const ENCLOSED: &str = "each special entry has an enclosure";

impl<E, T: Time> Pending<E, T> {
    /// Empties one window's letters, given by sender, into the queue.
    #[inline]
    pub(crate) fn receive<'a>(&mut self, letters: impl Iterator<Item = &'a mut Letter<E, T>>)
    where
        E: 'a,
    {
        let mut stamped = SmallVec::<[_; 8]>::new();
        // An empty letter is only read, so it stays in both workers' caches.
        for letter in letters.filter(|letter| !letter.entries.is_empty()) {
            let Letter {
                entries,
                mixed,
                stamps,
                enclosures,
            } = letter;
            let mut reader = Reader {
                entries: entries.drain(..),
                mixed: std::mem::take(mixed),
                enclosures,
            };
            if stamps.is_empty() {
                self.read(&mut reader, usize::MAX);
            } else {
                stamped.push((reader, stamps));
            }
        }
        if !stamped.is_empty() {
            self.merge(&mut stamped);
        }
    }

    fn merge(&mut self, letters: &mut [(Reader<'_, E, T>, &mut Vec<Moment>)]) {
        let mut heads = std::mem::take(&mut self.heads);
        heads.extend(
            letters
                .iter()
                .enumerate()
                .map(|(sender, (_, stamps))| Reverse((stamps[0], sender))),
        );
        let mut current = heads.pop();
        while let Some(Reverse((_, sender))) = current {
            let (reader, stamps) = &mut letters[sender];
            let unread = &stamps[stamps.len() - reader.entries.len()..];
            let rival = heads.peek_mut();
            // The first stamp that no longer comes before the rival's. Ties go to the lower sender.
            let bound = rival
                .as_deref()
                .map_or(Moment::NEVER, |&Reverse((stamp, other))| {
                    if sender < other {
                        stamp.next_round()
                    } else {
                        stamp
                    }
                });
            let run = unread.iter().take_while(|&&stamp| stamp < bound).count();
            self.read(reader, run);
            current = rival.map(|mut rival| match unread.get(run) {
                Some(&stamp) => std::mem::replace(&mut *rival, Reverse((stamp, sender))),
                None => PeekMut::pop(rival),
            });
        }
        letters.iter_mut().for_each(|(_, stamps)| stamps.clear());
        self.heads = heads;
    }

    #[inline(always)]
    fn read(&mut self, reader: &mut Reader<'_, E, T>, count: usize) {
        let entries = reader.entries.by_ref().take(count);
        if !reader.mixed {
            return self.agenda.phase_mut(0).extend(entries);
        }
        for Entry { time, value } in entries {
            let (phase, body) = match value {
                Body::Plain(address, _) => (address.phase(), value),
                Body::Special(_) => match reader.enclosures.pop_front().expect(ENCLOSED) {
                    (phase, Some(special)) => (phase, Body::Special(self.table.insert(special))),
                    (phase, None) => (phase, value),
                },
            };
            self.push(Moment::new(time, phase), body);
        }
    }
}

/// The heap of a merge: the next stamp of each letter, with its sender.
pub(super) type Heads = BinaryHeap<Reverse<(Moment, usize)>>;

struct Reader<'a, E, T: Time> {
    entries: std::vec::Drain<'a, Entry<Body<E>>>,
    mixed: bool,
    enclosures: &'a mut VecDeque<(u8, Option<Special<E, T>>)>,
}
