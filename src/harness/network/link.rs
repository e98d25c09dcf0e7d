//! Decides when, and how often, a message arrives.

use std::ops::{Range, RangeInclusive};

use hashbrown::HashTable;

use super::choice::{Choice, Choices, Purpose};
use super::fault::Fault;
use super::instant::{self, Stage};

/// The links that one node has sent on.
pub(super) struct Outgoing {
    key: Choice,
    links: HashTable<Link>,
}

/// One direction between two nodes.
pub(super) struct Link {
    to: usize,
    pub(super) choices: Choices,
    /// The tick at which the last message that kept its order arrives.
    last_arrival: u64,
}

/// The instants at which a message arrives, and its copy if it has one.
pub(super) struct Arrival {
    pub(super) original: u64,
    pub(super) copy: Option<u64>,
}

impl Outgoing {
    pub(super) fn new(sender: Choice) -> Self {
        Self {
            key: sender.about(Purpose::Link),
            links: HashTable::new(),
        }
    }

    #[inline]
    pub(super) fn to(&mut self, to: usize) -> &mut Link {
        let hash = |to| {
            (to as u64)
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
                .rotate_left(32)
        };
        match self.links.find_entry(hash(to), |link| link.to == to) {
            Ok(known) => known.into_mut(),
            Err(absent) => {
                let choices = Choices::new(self.key.with(to as u64));
                let link = Link {
                    to,
                    choices,
                    last_arrival: 0,
                };
                let table = absent.into_table();
                table
                    .insert_unique(hash(to), link, |link| hash(link.to))
                    .into_mut()
            }
        }
    }
}

impl Link {
    /// The arrival of a message that is sent at the tick `now` under `faults`, or the one that loses it.
    #[inline]
    pub(super) fn carry<'a>(
        &mut self,
        now: u64,
        choice: Choice,
        delay: RangeInclusive<u64>,
        faults: impl Iterator<Item = &'a (Fault, Range<u64>)>,
    ) -> Result<Arrival, &'a Fault> {
        let (mut held, mut copy_held, mut keeps_order) = (0, None, true);
        for (fault, ticks) in faults {
            let left = ticks.end.min(instant::NEVER) - now;
            match *fault {
                Fault::Delay(_, extra) => held = held.max(extra.min(left)),
                Fault::Reorder(_, most) => {
                    let extra = choice.about(Purpose::Reorder).within(0..=most);
                    (held, keeps_order) = (held.max(extra.min(left)), false);
                }
                Fault::Duplicate(_, percent) => {
                    let choice = choice.about(Purpose::Duplicate);
                    if choice.hits(percent) {
                        // From none to some hundred ordinary delays, with each scale as likely.
                        let most = delay
                            .end()
                            .saturating_mul(1 << choice.with(0).within(0..=7));
                        copy_held = copy_held.max(Some(choice.with(1).within(0..=most).min(left)));
                    }
                }
                Fault::Loss(_, percent) if !choice.about(Purpose::Loss).hits(percent) => {}
                _ => return Err(fault),
            }
        }
        let unhindered = now.saturating_add(choice.within(delay));
        let mut tick = unhindered.saturating_add(held);
        if keeps_order {
            tick = tick.max(self.last_arrival);
            self.last_arrival = tick;
        }
        let tie = match keeps_order {
            true => self.tie(tick),
            false => choice.0,
        };
        let copy = copy_held.map(|held| unhindered.saturating_add(held).max(tick));
        Ok(Arrival {
            original: instant::of(tick, Stage::Ordinary(tie)),
            copy: copy.map(|tick| instant::of(tick, Stage::Ordinary(self.tie(tick)))),
        })
    }

    /// It is the same for all that arrive in one tick, so that the queue keeps them in order.
    #[inline]
    fn tie(&self, tick: u64) -> u64 {
        self.choices.key.with(tick).0
    }
}
