//! Moves what a worker has sent to others from its own letter to theirs.

use std::ops::Range;

use super::sift::sift;
use super::{Addressees, Body, Item, Letter, Pending};
use crate::engine::Moment;
use crate::engine::mailbox::Mailbox;
use crate::queue::calendar::Entry;
use crate::{EntityId, Time};

impl<E, T: Time> Pending<E, T> {
    /// Ends a window in which this worker has put everything in its own letter, and whose last batch
    /// was `last`. Moves the entries that are not for its `own` ids to their `owner`s' letters,
    /// or abroad if they have none in this process.
    ///
    /// Choosing the letter as each event is sent would make the handler wait for its own results.
    #[inline(never)]
    pub(crate) fn sort_out(
        &mut self,
        mailbox: &mut Mailbox<'_, Letter<E, T>>,
        last: Moment,
        own: Range<u64>,
        owner: impl Fn(EntityId) -> Option<usize>,
    ) -> Addressees {
        let foreign = &mut self.foreign;
        let all = mailbox.slot(mailbox.worker());
        let stays = move |entry: &Entry<Body<E>>| {
            entry.value.receiver().index().wrapping_sub(own.start) < own.end - own.start
        };
        let batch = if all.stamps.is_empty() {
            last
        } else {
            Moment::NEVER
        };
        all.batch = batch;
        if batch == Moment::NEVER {
            all.stamp(last);
        }
        // In many models, most windows have nothing to move.
        let Some(start) = all.entries.iter().position(|entry| !stays(entry)) else {
            return Addressees::NONE;
        };
        if batch == Moment::NEVER {
            let mut entries = all.entries[start..].iter();
            sift(&mut all.stamps, start, &mut foreign.stamps, |_| {
                entries.next().is_some_and(&stays)
            });
        }
        (foreign.batch, foreign.phased) = (batch, all.phased);
        sift(&mut all.entries, start, &mut foreign.entries, stays);

        self.address_foreign(mailbox, owner)
    }

    /// Empties the foreign entries, of which there are some, into their owners' letters.
    #[inline(always)]
    fn address_foreign(
        &mut self,
        mailbox: &mut Mailbox<'_, Letter<E, T>>,
        owner: impl Fn(EntityId) -> Option<usize>,
    ) -> Addressees {
        let Self {
            table,
            foreign,
            abroad,
            ..
        } = self;
        let (batch, phased) = (foreign.batch, foreign.phased);
        // With two workers, or talk between neighbours, it is often all for one.
        let ids = foreign.entries.iter().map(|entry| entry.value.receiver());
        let (least, most) = ids.fold((EntityId::SERIAL, EntityId::new(0)), |(least, most), id| {
            (least.min(id), most.max(id))
        });
        if table.len() == 0
            && let Some(only) = owner(least)
            && owner(most) == Some(only)
        {
            let letter = mailbox.slot(only);
            (letter.batch, letter.phased) = (batch, phased);
            letter.entries.append(&mut foreign.entries);
            letter.stamps.append(&mut foreign.stamps);
            return Addressees::of(only);
        }

        let mut addressees = Addressees::NONE;
        let mut stamps = foreign.stamps.drain(..);
        for entry in foreign.entries.drain(..) {
            let letter = match owner(entry.value.receiver()) {
                Some(owner) => {
                    addressees = addressees.and(Addressees::of(owner));
                    mailbox.slot(owner)
                }
                None => &mut abroad.outgoing,
            };
            (letter.batch, letter.phased) = (batch, phased);
            match entry.value.ticket() {
                None => letter.entries.push(entry),
                Some(ticket) => {
                    let due = Moment::new(entry.time, entry.value.phase());
                    let special = table
                        .redeem(ticket)
                        .expect("only its receiver's worker can cancel it");
                    letter.enclose(due, Item::Special(special));
                }
            }
            if let Some(stamp) = stamps.next() {
                letter.stamp(stamp);
            }
        }
        addressees
    }
}
