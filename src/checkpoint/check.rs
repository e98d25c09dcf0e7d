//! Refuses a state that no run could be in, so that whatever loads also runs.

use super::Result;
use super::action::{Action, Key, Repeat, form};
use super::error::{CheckpointError, ensure};
use super::rows::{Due, Event, Head, Kind, Row, SERIAL, Section};
use crate::time::Time;

pub(super) const INVALID: CheckpointError =
    CheckpointError::Inconsistent("a time, tag or number is not valid");

/// No run counts this far, and one that starts below it never overflows.
const MOST_COUNTED: u64 = u64::MAX / 2;
const MOST_ROUNDS: u64 = 1 << 55;

/// The time that has this ordinal.
#[inline]
pub(super) fn time<T: Time>(ordinal: u64) -> Result<T> {
    match T::checked_from_ordinal(ordinal) {
        Some(time) => Ok(time),
        None => Err(INVALID),
    }
}

/// Checks each row against the head, and against the row before.
pub(super) struct Checker {
    now: Due,
    /// The ids are below this.
    ids: u64,
    /// Whether a batch of the current time and phase has begun.
    has_begun: bool,
    section: Section,
    /// The section's last id, or event.
    last_id: Option<u64>,
    last_event: (Due, u64),
    /// For each group, whether it may yet be listed as free.
    vacant: Vec<bool>,
}

impl Checker {
    pub(super) fn new<E, W, T: Time>(kind: Kind, head: &Head<E, W, T>) -> Result<Self> {
        let Head { clock, owner, .. } = head;
        time::<T>(clock.time)?;
        if clock.window.end > 0 {
            time::<T>(clock.window.start)?;
        }
        ensure(clock.round_limit != Some(0), "the round limit is 0")?;
        let most = clock.events.max(clock.late).max(clock.undelivered);
        let round = clock.round.max(clock.last_round.unwrap_or(0));
        let has_room = most.max(clock.window.count) <= MOST_COUNTED && round <= MOST_ROUNDS;
        ensure(has_room, "a count is too large")?;
        ensure(
            owner.visible <= owner.spawned && owner.spawned < SERIAL,
            "more ids are given out than exist",
        )?;
        Ok(Self {
            now: Due {
                time: clock.time,
                phase: clock.phase,
            },
            ids: match kind {
                Kind::Simulation => owner.spawned,
                Kind::Executor => 1,
            },
            section: Section::Entities,
            has_begun: clock.round > 0,
            vacant: Vec::new(),
            last_id: None,
            last_event: Default::default(),
        })
    }

    #[inline]
    pub(super) fn check<E, M, R, T: Time>(&mut self, row: &Row<E, M, R, T>) -> Result {
        match *row {
            Row::Entity { id, .. } | Row::Reserved(id) => self.check_id(Section::Entities, id),
            Row::Child { id, round, .. } => {
                ensure(round <= MOST_ROUNDS, "a count is too large")?;
                self.check_id(Section::Children, id)
            }
            Row::Group(_, ref members) => {
                self.vacant.push(members.is_none());
                self.enter(Section::Groups)
            }
            Row::FreeGroup(index) => {
                let is_vacant = (self.vacant.get_mut(index as usize)).is_some_and(std::mem::take);
                ensure(is_vacant, "a group is wrongly listed as free")?;
                self.enter(Section::FreeGroups)
            }
            Row::Event(section, ref event) => self.check_event::<E, T>(section, event),
            Row::Record(_) => self.enter(Section::Records),
        }
    }

    #[inline]
    fn check_id(&mut self, section: Section, id: u64) -> Result {
        self.enter(section)?;
        ensure(Some(id) > self.last_id, "the entities are out of order")?;
        self.last_id = Some(id);
        ensure(id < self.ids, "an entity's id was never given out")
    }

    #[inline]
    fn check_event<E, T: Time>(&mut self, section: Section, event: &Event<E, T::Delay>) -> Result {
        self.enter(section)?;
        let Event {
            due, to, action, ..
        } = event;
        let (due, to) = (*due, *to);
        ensure(due >= self.now, "an event is in the past")?;
        let is_single = action.form() < form::MULTICAST;
        let is_known = to < self.ids || to == SERIAL || !is_single;
        ensure(is_known, "an event is for an id that was never given out")?;
        let belongs = match section {
            Section::SerialBatch => {
                action.form() <= form::PERIODIC && self.has_begun && (due, to) == (self.now, SERIAL)
            }
            _ => (section == Section::Series) == (action.form() == form::SERIES),
        };
        ensure(belongs, "an event is in the wrong part")?;
        check_action::<E, T>(due, to, action)?;
        ensure((due, to) >= self.last_event, "the events are out of order")?;
        self.last_event = (due, to);
        Ok(())
    }

    #[inline]
    fn enter(&mut self, section: Section) -> Result {
        if section != self.section {
            ensure(section > self.section, "the parts are out of order")?;
            (self.section, self.last_id, self.last_event) = (section, None, Default::default());
        }
        Ok(())
    }
}

#[inline]
fn check_action<E, T: Time>(due: Due, to: u64, action: &Action<E, T::Delay>) -> Result {
    const MISMATCH: &str = "an event does not match its key";
    match *action {
        Action::Plain(_) | Action::Cancel(_) | Action::Multicast(None, ..) => Ok(()),
        Action::Keyed(key, _) => ensure(!key.is_periodic() && key.time == due.time, MISMATCH),
        Action::Multicast(Some(key), ..) => {
            time::<T>(key.time)?;
            ensure(key.is_periodic() || key.time == due.time, MISMATCH)
        }
        Action::Periodic(key, repeat, _) | Action::Series(key, repeat, ..) => ensure(
            key.is_periodic() && is_occurrence(T::from_ordinal(due.time), key, repeat),
            "a periodic event does not match its key and period",
        ),
        Action::Despawn(_) => ensure(to != SERIAL, "the serial handler is to be despawned"),
    }
}

fn is_occurrence<T: Time>(time: T, key: Key, Repeat { period, count }: Repeat<T::Delay>) -> bool {
    let Some(first) = T::checked_from_ordinal(key.time) else {
        return false;
    };
    match count {
        0 => first == time && (first.try_add_periods(period, 1)).is_ok_and(|next| next > first),
        1..=MOST_COUNTED => first < time && first.try_add_periods(period, count) == Ok(time),
        _ => false,
    }
}
