//! Empties letters into a worker's queue, in the order that `letter` describes.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use smallvec::SmallVec;

use super::Exchange;
use super::letter::{Addressees, Letter};
use crate::engine::mailbox::Mailbox;
use crate::engine::moment::Moment;
use crate::prefetch::prefetch_to_write;
use crate::queue::calendar::{Entry, Outflow};
use crate::simulation::state::body::Body;
use crate::simulation::state::queue::LocalQueue;
use crate::time::Time;

/// The heap of a merge: the next stamp of each letter, with its sender.
pub(super) type Heads = BinaryHeap<Reverse<(Moment, usize)>>;

/// A letter that is being merged with others.
struct Reader<'a, E> {
    entries: Outflow<'a, Entry<Body<E>>>,
    phased: bool,
    stamps: &'a mut Vec<Moment>,
}

impl<E, T: Time> Exchange<E, T> {
    /// Empties one stretch's letters into the queue. Unless the worker is among the `addressees`, it
    /// does not look at the other workers' letters, so idle workers cost no more as they grow in number.
    #[inline(never)]
    pub(crate) fn receive(
        &mut self,
        queue: &mut LocalQueue<E, T>,
        mailbox: &mut Mailbox<'_, Letter<E, T>>,
        addressees: Addressees,
    ) {
        let worker = mailbox.worker();
        let mut incoming = std::mem::take(&mut self.remote.incoming);
        let lower = self.remote.lower.min(incoming.len());
        let (lower, higher) = incoming.split_at_mut(lower);
        let own: *const _ = mailbox.slot(worker);
        // An empty letter is only read, so it stays in both workers' caches.
        let is_written = |letter: &&mut Letter<E, T>| letter.len() > 0;
        let mut letters = SmallVec::<[_; 64]>::new();
        lower
            .iter_mut()
            .filter(is_written)
            .for_each(|letter| letters.push(letter));
        if addressees.may_include(worker) {
            mailbox
                .slots()
                .filter(is_written)
                .for_each(|letter| letters.push(letter));
        } else {
            letters.extend(Some(mailbox.slot(worker)).filter(is_written));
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
                .for_each(|letter| letter.empty_into(queue));
        } else {
            let readers = letters.iter_mut().map(|letter| {
                letter.store_enclosures(queue);
                letter.stamp(letter.batch);
                Reader {
                    phased: std::mem::take(&mut letter.phased),
                    entries: Outflow::new(letter.entries.record()),
                    stamps: letter.stamps.record(),
                }
            });
            let mut readers: SmallVec<[_; 8]> = readers.collect();
            self.merge(&mut readers, queue);
        }
        drop(letters);
        self.remote.incoming = incoming;
    }

    #[inline(never)]
    fn merge(&mut self, readers: &mut [Reader<'_, E>], queue: &mut LocalQueue<E, T>) {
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
            let entries = reader.entries.split(run);
            if reader.phased {
                enqueue_by_phase(entries, queue);
            } else {
                queue.calendar(0).append(entries);
            }
        }
        readers.iter_mut().for_each(|reader| reader.stamps.clear());
        self.heads = heads;
    }
}

impl<E, T: Time> Letter<E, T> {
    /// Empties a letter that has no stamps into the queue.
    #[inline(always)]
    pub(crate) fn empty_into(&mut self, queue: &mut LocalQueue<E, T>) {
        self.store_enclosures(queue);
        if self.phased {
            self.phased = false;
            enqueue_by_phase(Outflow::new(self.entries.record()), queue);
        } else if self.len() > 0 {
            queue.calendar(0).append_all(self.entries.record());
        }
    }

    /// Puts the enclosures of another worker's letter in the receiver's table.
    #[inline(always)]
    fn store_enclosures(&mut self, queue: &mut LocalQueue<E, T>) {
        if self.encloses {
            self.encloses = false;
            let bodies = self.entries.iter_mut().map(|entry| &mut entry.value);
            let stored = bodies.filter(|body| body.slot().is_some());
            for (body, named) in stored.zip(self.enclosures.drain_all()) {
                *body = queue.table.insert(named, body.phase());
            }
        }
    }
}

/// Each run of one phase goes in bulk.
#[inline(never)]
fn enqueue_by_phase<E, T: Time>(
    mut entries: Outflow<'_, Entry<Body<E>>>,
    queue: &mut LocalQueue<E, T>,
) {
    while let all @ [first, ..] = entries.as_slice() {
        let phase = first.value.phase();
        let run = all
            .iter()
            .take_while(|entry| entry.value.phase() == phase)
            .count();
        queue.calendar(phase).append(entries.split(run));
    }
}

/// Starts to move a short list to this core, to be read and then overwritten, with a margin for a
/// longer answer. Left to itself, the processor would wait for each cache line in turn.
#[inline]
fn claim<V>(list: &Vec<V>) {
    const MOST_BYTES: usize = 4096;
    let bytes = (list.len() * 5 / 4 + 2).min(list.capacity()) * size_of::<V>();
    prefetch_to_write(list.as_ptr(), bytes.min(MOST_BYTES));
}
