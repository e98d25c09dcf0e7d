//! Moves what a worker has sent to others from its own letter to theirs.

use super::Exchange;
use super::letter::{Addressees, Letter};
use super::sift::sift;
use crate::engine::id::EntityId;
use crate::engine::mailbox::Mailbox;
use crate::engine::moment::Moment;
use crate::queue::calendar::Entry;
use crate::simulation::state::body::Body;
use crate::simulation::state::item::Item;
use crate::simulation::state::layout::Layout;
use crate::simulation::state::table::Table;
use crate::time::Time;

impl<E, T: Time> Exchange<E, T> {
    /// Ends a stretch in which this worker has put everything in its own letter, and whose last batch
    /// was `last`. Moves the entries for other workers and ranks to their letters.
    ///
    /// Choosing the letter as each event is sent would make the handler wait for its own results.
    #[inline(never)]
    pub(crate) fn dispatch(
        &mut self,
        mailbox: &mut Mailbox<'_, Letter<E, T>>,
        last: Moment,
        table: &mut Table<E, T>,
        layout: &Layout,
    ) -> Addressees {
        let (foreign, own) = (&mut self.foreign, layout.range(mailbox.worker()));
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
        // In many models, most stretches have nothing to move.
        let Some(start) = all.entries.iter().position(|entry| !stays(entry)) else {
            return Addressees::NONE;
        };
        if batch == Moment::NEVER {
            let mut entries = all.entries[start..].iter();
            sift(all.stamps.record(), start, &mut foreign.stamps, |_| {
                entries.next().is_some_and(&stays)
            });
        }
        (foreign.batch, foreign.phased) = (batch, all.phased);
        sift(all.entries.record(), start, &mut foreign.entries, stays);

        let owner = |id| (!layout.is_remote(id)).then(|| layout.owner(id));
        self.address_foreign(mailbox, table, owner)
    }

    /// Empties the foreign entries, of which there are some, into their owners' letters.
    #[inline(always)]
    fn address_foreign(
        &mut self,
        mailbox: &mut Mailbox<'_, Letter<E, T>>,
        table: &mut Table<E, T>,
        owner: impl Fn(EntityId) -> Option<usize>,
    ) -> Addressees {
        let Self {
            foreign, remote, ..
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
            letter.entries.append(foreign.entries.record());
            letter.stamps.append(foreign.stamps.record());
            return Addressees::of(only);
        }

        let mut addressees = Addressees::NONE;
        let mut stamps = foreign.stamps.drain_all();
        for entry in foreign.entries.drain_all() {
            let letter = match owner(entry.value.receiver()) {
                Some(owner) => {
                    addressees = addressees.and(Addressees::of(owner));
                    mailbox.slot(owner)
                }
                None => &mut remote.outgoing,
            };
            (letter.batch, letter.phased) = (batch, phased);
            match entry.value.slot() {
                None => letter.entries.push(entry),
                Some(reference) => {
                    let due = Moment::new(entry.time, entry.value.phase());
                    let named = table
                        .remove(reference)
                        .expect("only its receiver's worker can cancel it");
                    letter.enclose(due, Item::Named(named));
                }
            }
            if let Some(stamp) = stamps.next() {
                letter.stamp(stamp);
            }
        }
        addressees
    }
}
