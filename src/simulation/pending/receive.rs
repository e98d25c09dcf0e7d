//! Empties letters into a worker's queue, in the order that `letter` describes.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use smallvec::SmallVec;

use super::{Addressees, Body, Letter, Pending, Special};
use crate::Time;
use crate::engine::{Desk, Moment};
use crate::prefetch::prefetch_to_write;
use crate::queue::calendar::{Calendar, Entry, Outflow};

/// The heap of a merge: the next stamp of each letter, with its sender.
pub(super) type Heads = BinaryHeap<Reverse<(Moment, usize)>>;

/// A letter that is being emptied.
struct Reader<'a, E, T: Time> {
    entries: Outflow<'a, Entry<Body<E>>>,
    mixed: bool,
    stamps: &'a mut Vec<Moment>,
    enclosures: &'a mut VecDeque<Special<E, T>>,
}

impl<'a, E, T: Time> Reader<'a, E, T> {
    fn new(
        Letter {
            entries,
            mixed,
            stamps,
            enclosures,
            ..
        }: &'a mut Letter<E, T>,
    ) -> Self {
        Self {
            entries: Outflow::new(entries),
            mixed: std::mem::take(mixed),
            stamps,
            enclosures,
        }
    }
}

impl<E, T: Time> Pending<E, T> {
    /// Empties one window's letters into the queue. Unless the worker is among the `addressees`, it
    /// does not look at the other workers' letters, so idle workers cost no more as they grow in number.
    #[inline(never)]
    pub(crate) fn receive(&mut self, desk: &mut Desk<'_, Letter<E, T>>, addressees: Addressees) {
        let seat = desk.seat();
        let mut incoming = std::mem::take(&mut self.abroad.incoming);
        let lower = self.abroad.lower.min(incoming.len());
        let (lower, higher) = incoming.split_at_mut(lower);
        let own: *const _ = desk.letter(seat);
        // An empty letter is only read, so it stays in both workers' caches.
        let is_written = |letter: &&mut Letter<E, T>| letter.len() > 0;
        let mut letters = SmallVec::<[_; 64]>::new();
        lower
            .iter_mut()
            .filter(is_written)
            .for_each(|letter| letters.push(letter));
        if addressees.may_include(seat) {
            desk.letters()
                .filter(is_written)
                .for_each(|letter| letters.push(letter));
        } else {
            letters.extend(Some(desk.letter(seat)).filter(is_written));
        }
        higher
            .iter_mut()
            .filter(is_written)
            .for_each(|letter| letters.push(letter));

        let (mut batch, mut in_order) = (Moment::new(0, 0), true);
        for letter in &letters {
            in_order &= batch <= letter.batch && letter.batch != Moment::NEVER;
            batch = letter.batch;
            if !std::ptr::eq(*letter, own) {
                claim(&letter.entries);
                if batch == Moment::NEVER {
                    claim(&letter.stamps);
                }
            }
        }
        if in_order {
            letters
                .iter_mut()
                .for_each(|letter| self.receive_one(letter));
        } else {
            let readers = letters.iter_mut().map(|letter| {
                letter.stamp(letter.batch);
                Reader::new(letter)
            });
            self.merge(&mut readers.collect::<SmallVec<[_; 8]>>());
        }
        drop(letters);
        self.abroad.incoming = incoming;
    }

    /// Empties a letter that has no stamps into the queue.
    #[inline(always)]
    pub(crate) fn receive_one(&mut self, letter: &mut Letter<E, T>) {
        if letter.mixed {
            self.receive_mixed(letter);
        } else if letter.len() > 0 {
            append(self.agenda.phase_mut(0), &mut letter.entries);
        }
    }

    #[inline(never)]
    fn receive_mixed(&mut self, letter: &mut Letter<E, T>) {
        let count = letter.len();
        self.read(&mut Reader::new(letter), count);
    }

    #[inline(never)]
    fn merge(&mut self, readers: &mut [Reader<'_, E, T>]) {
        let mut heads = std::mem::take(&mut self.heads);
        heads.extend(
            readers
                .iter()
                .enumerate()
                .map(|(sender, reader)| Reverse((reader.stamps[0], sender))),
        );
        let mut current = heads.pop();
        while let Some(Reverse((_, sender))) = current {
            let reader = &mut readers[sender];
            let unread = &reader.stamps[reader.stamps.len() - reader.entries.len()..];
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
            current = rival.map(|mut rival| match unread.get(run) {
                Some(&stamp) => std::mem::replace(&mut *rival, Reverse((stamp, sender))),
                None => PeekMut::pop(rival),
            });
            self.read(reader, run);
        }
        readers.iter_mut().for_each(|reader| reader.stamps.clear());
        self.heads = heads;
    }

    #[inline(always)]
    fn read(&mut self, reader: &mut Reader<'_, E, T>, count: usize) {
        let mut entries = reader.entries.split(count);
        if !reader.mixed {
            return self.agenda.phase_mut(0).append(entries);
        }
        while let Some(phase) = entries.peek().map(|entry| entry.value.phase()) {
            // Each run of one phase goes in bulk, once its enclosures have their slots.
            let run = entries
                .as_mut_slice()
                .iter_mut()
                .take_while(|entry| entry.value.phase() == phase);
            let mut count = 0;
            for entry in run {
                if let Body::Special { slot, .. } = &mut entry.value
                    && *slot == Body::<E>::NO_SLOT
                {
                    *slot = self.table.insert(
                        reader
                            .enclosures
                            .pop_front()
                            .expect("the special is enclosed"),
                    );
                }
                count += 1;
            }
            self.agenda.phase_mut(phase).append(entries.split(count));
        }
    }
}

/// A function of its own, so that its loop has the registers to itself.
#[inline(never)]
fn append<V>(calendar: &mut Calendar<V>, entries: &mut Vec<Entry<V>>) {
    calendar.append(Outflow::new(entries));
}

/// Starts to move a short list to this core, to be read and then overwritten, with a margin for a
/// longer answer. Left to itself, the processor would wait for each cache line in turn.
#[inline]
fn claim<V>(list: &Vec<V>) {
    const MOST_BYTES: usize = 4096;
    let bytes = (list.len() * 5 / 4 + 2).min(list.capacity()) * size_of::<V>();
    prefetch_to_write(list.as_ptr(), bytes.min(MOST_BYTES));
}
