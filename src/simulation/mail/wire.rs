//! Letters between ranks, as bytes. They last for one exchange, and are not a stored format.
//!
//! The mail for a rank is lines, each of which starts with one of the tags below. Times are written as
//! their distance from the batch that sent them.

use std::convert::Infallible;

use serde::Serialize;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

use super::Remote;
use super::letter::Letter;
use crate::checkpoint::action::{self, Action as Stored};
use crate::encoding::codec::{self, CodecError, Decoder, Encoder};
use crate::engine::core::Ranked;
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::simulation::state::body::Content;
use crate::simulation::state::group::Members;
use crate::simulation::state::item::{Action, Item, Named};
use crate::simulation::state::layout::Layout;
use crate::simulation::state::multicast::Multicast;
use crate::time::Time;

type Result<T = ()> = std::result::Result<T, CodecError>;

/// Starts a worker's letter, and says whether its items have stamps, or one batch sent them all.
const LETTER: u8 = 0;
/// The batch that sent the next items, in round 0 of phase 0 or in any.
const TIME: u8 = 1;
const BATCH: u8 = 2;
/// A periodic multicast that a handler has begun.
const SERIES: u8 = 3;
/// An item. Twice its form is added, and 1 if it has a phase.
const ITEM: u8 = 4;

/// A handler's periodic multicast, with when it is first due. Every rank repeats it for its own entities.
pub(crate) type NewSeries<E, T> = Ranked<(Moment, Named<Multicast<E>, T>)>;

/// What a rank is told next.
pub(crate) enum Line<E, T: Time> {
    Letter,
    Item(Origin, Moment, Item<E, T>),
    Series(NewSeries<E, T>),
}

/// The batch that sent an item.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    batch: Moment,
    /// Whether others in its letter may have other batches.
    is_stamp: bool,
}

impl<E: Serialize, T: Time<Delay: Serialize>> Remote<E, T> {
    /// Empties the outgoing letter, even if it fails, onto the ends of the messages to the `ranks`.
    pub(crate) fn send(&mut self, messages: &mut [Encoder], ranks: &Layout) -> Result {
        let letter = &mut self.outgoing;
        (letter.phased, letter.encloses) = (false, false);
        let (mut stamps, mut enclosures) =
            (letter.stamps.drain_all(), letter.enclosures.drain_all());
        // The batch that each rank was last told of.
        let mut told = SmallVec::<[_; 16]>::from_elem(None, messages.len());
        for entry in letter.entries.drain_all() {
            let stamp = stamps.next();
            let origin = Origin {
                batch: stamp.unwrap_or(letter.batch),
                is_stamp: stamp.is_some(),
            };
            let (to, due) = (
                entry.value.receiver(),
                Moment::new(entry.time, entry.value.phase()),
            );
            let mut put = |rank: usize, stored: Stored<&E, _>| {
                put_origin(origin, &mut told[rank], &mut messages[rank])?;
                put_item::<E, T>(origin, due, to, stored, &mut messages[rank])
            };
            if let Content::Plain(event) = entry.value.content() {
                put(ranks.owner(to), Stored::Plain(event))?;
                continue;
            }
            let Named { name, action } = enclosures.next().expect("a stored item is enclosed");
            let Action::Multicast(part) = &action else {
                put(
                    ranks.owner(to),
                    action.stored(name, |_| action::Members::All),
                )?;
                continue;
            };
            for rank in ranks.owner(to)..=ranks.owner(EntityId::new(part.ids.end - 1)) {
                let ids = ranks.range(rank);
                if ids.start.max(part.ids.start) < ids.end.min(part.ids.end) {
                    put(rank, action.stored(name, |members| members.stored(&ids)))?;
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn put_origin(origin: Origin, told: &mut Option<Moment>, message: &mut Encoder) -> Result {
    let (batch, last) = (origin.batch, told.replace(origin.batch));
    if last == Some(batch) {
        return Ok(());
    } else if last.is_none() {
        message.put(&LETTER)?;
        message.put(&origin.is_stamp)?;
    }
    let is_plain = batch == Moment::new(batch.ordinal(), 0);
    message.put(&if is_plain { TIME } else { BATCH })?;
    message.put(
        &batch
            .ordinal()
            .wrapping_sub(last.map_or(0, Moment::ordinal)),
    )?;
    if !is_plain {
        message.put(&(batch.phase(), batch.round()))?;
    }
    Ok(())
}

#[inline(always)]
fn put_item<E: Serialize, T: Time<Delay: Serialize>>(
    origin: Origin,
    due: Moment,
    to: EntityId,
    stored: Stored<&E, T::Delay>,
    message: &mut Encoder,
) -> Result {
    message.put(&(ITEM + 2 * stored.form() + u8::from(due.phase() > 0)))?;
    if due.phase() > 0 {
        message.put(&due.phase())?;
    }
    message.put(&due.ordinal().wrapping_sub(origin.batch.ordinal()))?;
    message.put(&to.index())?;
    stored.put(due.ordinal(), message)
}

pub(crate) fn put_series<E: Serialize, T: Time<Delay: Serialize>>(
    series: &NewSeries<E, T>,
    message: &mut Encoder,
) -> Result {
    let (due, Named { name, action }) = &series.value;
    message.put(&SERIES)?;
    message.put(&(series.moment, series.rank, due))?;
    (action.stored_series(*name, |all| all.stored(all.bounds()))).put(due.ordinal(), message)
}

/// Gives `sink` the lines of one rank's mail.
#[inline]
pub(crate) fn read<E, T>(mail: &[u8], mut sink: impl FnMut(Line<E, T>)) -> Result
where
    E: Serialize + DeserializeOwned,
    T: Time<Delay: DeserializeOwned>,
{
    let mail = &mut Decoder::new(mail)?;
    let (mut batch, mut is_stamp) = (Moment::new(0, 0), false);
    let members =
        |stored| Ok::<_, Infallible>(Members::restore(&stored).expect("a rank wrote them"));
    while !mail.is_empty() {
        match mail.take()? {
            LETTER => {
                (batch, is_stamp) = (Moment::new(0, 0), mail.take()?);
                sink(Line::Letter);
            }
            TIME => batch = Moment::new(batch.ordinal().wrapping_add(mail.take()?), 0),
            BATCH => {
                let time = batch.ordinal().wrapping_add(mail.take()?);
                let (phase, round) = mail.take()?;
                batch = Moment::new(time, phase).with_round(round);
            }
            SERIES => {
                let (moment, rank, due): (_, _, Moment) = mail.take()?;
                let stored =
                    Stored::take(action::form::SERIES, due.ordinal(), mail, Decoder::take)?;
                let Ok(series) = Named::restore_series(stored, codec::copy, members);
                let value = (due, series);
                sink(Line::Series(Ranked {
                    moment,
                    rank,
                    value,
                }));
            }
            tag => {
                let phase = if tag % 2 == 1 { mail.take()? } else { 0 };
                let (time, to) = (batch.ordinal().wrapping_add(mail.take()?), mail.take()?);
                let stored = Stored::take((tag - ITEM) / 2, time, mail, Decoder::take)?;
                let Ok(item) = Item::restore(to, stored, codec::copy, members);
                sink(Line::Item(
                    Origin { batch, is_stamp },
                    Moment::new(time, phase),
                    item,
                ));
            }
        }
    }
    Ok(())
}

impl<E, T: Time> Remote<E, T> {
    /// Adds an item to the letter that has this number among all that have come from other ranks.
    #[inline]
    pub(crate) fn receive(&mut self, number: usize, origin: Origin, due: Moment, item: Item<E, T>) {
        if self.incoming.len() <= number {
            self.incoming.resize_with(number + 1, Letter::default);
        }
        let letter = &mut self.incoming[number];
        letter.enclose(due, item);
        if origin.is_stamp {
            letter.batch = Moment::NEVER;
            letter.stamps.push(origin.batch);
        } else {
            letter.batch = origin.batch;
        }
    }
}
