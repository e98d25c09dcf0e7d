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
use crate::engine::{Desk, Moment};
use crate::prefetch::prefetch_to_write;
use crate::queue::calendar::Entry;

/// The fields that every letter uses come first, to share a cache line.
#[repr(C)]
pub(crate) struct Letter<E, T: Time> {
    entries: Vec<Entry<Body<E>>>,
    /// The batch that sent all the entries, or `NEVER` if each has a stamp.
    batch: Moment,
    /// Whether any entry is special or has a phase. If none has, they are enqueued in bulk.
    mixed: bool,
    /// For each entry, the batch that sent it.
    stamps: Vec<Moment>,
    /// For each special entry, its phase, and the special itself if it is changing workers.
    enclosures: VecDeque<(u8, Option<Special<E, T>>)>,
}

impl<E, T: Time> Default for Letter<E, T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            batch: Moment::NEVER,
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

    /// Notes the batch that sent the entries so far, before any others follow.
    pub(crate) fn stamp_each(&mut self, batch: Moment) {
        self.stamps.resize(self.entries.len(), batch);
    }

    /// Ends the letter. Unless its entries have stamps, `batch` sent them all.
    #[inline]
    pub(crate) fn stamp_whole(&mut self, batch: Moment) {
        self.batch = if self.stamps.is_empty() {
            batch
        } else {
            Moment::NEVER
        };
    }

    fn reader(&mut self) -> (Reader<'_, E, T>, &mut Vec<Moment>) {
        let Self {
            entries,
            mixed,
            stamps,
            enclosures,
            ..
        } = self;
        (
            Reader {
                entries: entries.drain(..),
                mixed: std::mem::take(mixed),
                enclosures,
            },
            stamps,
        )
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

/// Starts to move a short list to this core, to be read and then overwritten, with a margin for a
/// longer answer. Left to itself, the processor would wait for each cache line in turn.
#[inline]
fn claim<V>(list: &Vec<V>) {
    const MOST_BYTES: usize = 4096;
    let bytes = (list.len() * 5 / 4 + 2).min(list.capacity()) * size_of::<V>();
    for offset in (0..bytes.min(MOST_BYTES)).step_by(64) {
        prefetch_to_write(list.as_ptr().wrapping_byte_add(offset));
    }
}

const ENCLOSED: &str = "each special entry has an enclosure";

impl<E, T: Time> Pending<E, T> {
    /// Empties one window's letters into the queue.
    #[inline(never)]
    pub(crate) fn receive(&mut self, desk: &mut Desk<'_, Letter<E, T>>) {
        let seat = desk.seat();
        let (mut batch, mut in_order) = (Moment::new(0, 0), true);
        // An empty letter is only read, so it stays in both workers' caches.
        for (sender, letter) in desk
            .letters()
            .enumerate()
            .filter(|(_, letter)| letter.len() > 0)
        {
            in_order &= batch <= letter.batch && letter.batch != Moment::NEVER;
            batch = letter.batch;
            if sender != seat {
                claim(&letter.entries);
                if batch == Moment::NEVER {
                    claim(&letter.stamps);
                }
            }
        }
        if in_order {
            return desk.letters().for_each(|letter| self.receive_one(letter));
        }
        let letters = desk
            .letters()
            .filter(|letter| letter.len() > 0)
            .map(|letter| {
                letter.stamp_each(letter.batch);
                letter.reader()
            });
        self.merge(&mut letters.collect::<SmallVec<[_; 8]>>());
    }

    /// Empties a letter that needs no merging into the queue.
    #[inline(always)]
    pub(crate) fn receive_one(&mut self, letter: &mut Letter<E, T>) {
        if letter.mixed {
            self.read(&mut letter.reader().0, usize::MAX);
        } else if letter.len() > 0 {
            self.agenda.phase_mut(0).extend(letter.entries.drain(..));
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
