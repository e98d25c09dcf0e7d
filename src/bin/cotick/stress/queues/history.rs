//! A record of the calls on one queue, and its check against the queue's promises.
//!
//! Stamps come from one counter, so a call whose `end` is below another's `start` returned before
//! that one began. Where calls overlap, the checks allow either order.

use std::fmt;
use std::ops::Range;

/// Workloads keep their times below this.
pub const TIMES: u64 = 1024;

/// An event's time and its id. Ids within one flush ascend.
pub type Timed = (u64, u64);

#[derive(Clone, Debug)]
pub struct Call {
    pub thread: usize,
    pub start: u64,
    pub end: u64,
    pub op: Op,
}

#[derive(Clone, Debug)]
pub enum Op {
    Enqueue(Timed),
    Flush(Vec<Timed>),
    Dequeue(Option<Timed>),
    DequeueAll(Vec<Timed>),
    DequeueAllAt(u64, Vec<Timed>),
    DequeueThrough(u64, Vec<Timed>),
    /// The id that the key was for, and the id that came out.
    Cancel(u64, Option<u64>),
    MinTime(Option<u64>),
}

impl Op {
    fn added(&self) -> &[Timed] {
        match self {
            Self::Enqueue(event) => std::slice::from_ref(event),
            Self::Flush(events) => events,
            _ => &[],
        }
    }

    fn dequeued(&self) -> &[Timed] {
        match self {
            Self::Dequeue(event) => event.as_slice(),
            Self::DequeueAll(events)
            | Self::DequeueAllAt(_, events)
            | Self::DequeueThrough(_, events) => events,
            _ => &[],
        }
    }

    /// The times at which no event can have been there throughout the call, given what it returned.
    fn cleared(&self) -> Range<u64> {
        match *self {
            Self::Dequeue(event) => 0..event.map_or(TIMES, |(time, _)| time),
            Self::MinTime(time) => 0..time.unwrap_or(TIMES),
            Self::DequeueAll(ref events) => 0..events.first().map_or(TIMES, |(time, _)| time + 1),
            Self::DequeueAllAt(time, _) => time..time + 1,
            Self::DequeueThrough(time, _) => 0..time + 1,
            Self::Enqueue(_) | Self::Flush(_) | Self::Cancel(..) => 0..0,
        }
    }

    /// Whether the times that it returned are ones that it may return, and in order.
    fn has_right_times(&self) -> bool {
        let mut times = self.dequeued().iter().map(|&(time, _)| time);
        match *self {
            Self::DequeueAll(ref events) => times.all(|time| time == events[0].0),
            Self::DequeueAllAt(at, _) => times.all(|time| time == at),
            Self::DequeueThrough(last, _) => times.chain([last]).is_sorted(),
            Self::MinTime(time) => time.is_none_or(|time| time < TIMES),
            _ => true,
        }
    }
}

/// What went wrong with a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    Lost,
    Doubled,
    /// An event came out that had not gone in, or not at that time.
    Invented,
    NotFifo,
    PassedOver,
    NotLinearizable,
    Panicked,
}

#[derive(Debug)]
pub struct Violation {
    pub breach: Breach,
    pub evidence: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.breach, self.evidence)
    }
}

impl Breach {
    pub fn because<V>(self, evidence: String) -> Result<V, Violation> {
        Err(Violation {
            breach: self,
            evidence,
        })
    }
}

/// One event's way through the queue.
#[derive(Clone, Copy)]
struct Life<'a> {
    time: u64,
    id: u64,
    added: &'a Call,
    /// The call that took it, and its place among that call's events.
    taken: Option<(&'a Call, usize)>,
}

impl Life<'_> {
    /// It was in the queue from the end of `added` until this stamp at least.
    fn stayed_until(self) -> (u64, usize) {
        self.taken
            .map_or((u64::MAX, 0), |(call, place)| (call.start, place))
    }

    fn story(self) -> String {
        let Self {
            id,
            time,
            added,
            taken,
        } = self;
        let taken = taken.map(|(call, _)| call);
        format!("event {id} at time {time}\n    added by {added:?}\n    taken by {taken:?}")
    }
}

/// Checks `calls`, after which the queue's length was `left`.
pub fn check(calls: &[Call], left: usize) -> Result<(), Violation> {
    let mut lives = exactly_once(calls, left)?;
    lives.sort_by_key(|life| life.added.end);
    nothing_passed_over(calls, &lives)?;
    first_in_first_out(&lives)
}

/// Promise 1.
fn exactly_once(calls: &[Call], left: usize) -> Result<Vec<Life<'_>>, Violation> {
    let mut lives = Vec::new();
    for added in calls {
        let events = added.op.added().iter();
        lives.extend(events.map(|&(time, id)| Life {
            time,
            id,
            added,
            taken: None,
        }));
    }
    lives.sort_by_key(|life| life.id);
    let ids: Vec<u64> = lives.iter().map(|life| life.id).collect();
    for call in calls {
        if !call.op.has_right_times() {
            return Breach::Invented.because(format!("wrong times from {call:?}"));
        }
        let cancelled = match call.op {
            Op::Cancel(wanted, id) => id.map(|id| (id, None, id == wanted)),
            _ => None,
        };
        let dequeued = call
            .op
            .dequeued()
            .iter()
            .map(|&(time, id)| (id, Some(time), true));
        for (place, (id, time, is_wanted)) in dequeued.chain(cancelled).enumerate() {
            let life = ids.binary_search(&id).ok().map(|index| &mut lives[index]);
            let Some(life) = life.filter(|life| {
                is_wanted
                    && life.added.start < call.end
                    && time.is_none_or(|time| time == life.time)
            }) else {
                return Breach::Invented.because(format!("event {id} from {call:?}"));
            };
            if life.taken.is_some() {
                return Breach::Doubled.because(format!("{}\n    and by {call:?}", life.story()));
            }
            life.taken = Some((call, place));
        }
    }
    let untaken = lives.iter().filter(|life| life.taken.is_none()).count();
    if untaken != left {
        let breach = if untaken > left {
            Breach::Lost
        } else {
            Breach::Doubled
        };
        return breach.because(format!(
            "{untaken} events were never taken, and {left} are left"
        ));
    }
    for call in calls {
        if let Op::Cancel(id, None) = call.op
            && let Ok(index) = ids.binary_search(&id)
            && lives[index].stayed_until().0 > call.end
        {
            return Breach::PassedOver.because(format!("{call:?} missed {}", lives[index].story()));
        }
    }
    Ok(lives)
}

/// For each time, the event that stayed longest of those that were added before a stamp.
struct Stayers<'a> {
    /// In the order of `added.end`.
    lives: &'a [Life<'a>],
    passed: usize,
    longest: Vec<Option<Life<'a>>>,
    /// No event of an earlier time stayed until the last stamp.
    least: usize,
}

impl<'a> Stayers<'a> {
    fn new(lives: &'a [Life<'a>]) -> Self {
        let times = lives.iter().map(|life| life.time as usize + 1).max();
        Self {
            lives,
            passed: 0,
            least: 0,
            longest: vec![None; times.unwrap_or(0)],
        }
    }

    /// Moves on to `stamp`, which must not fall from one call to the next.
    fn pass(&mut self, stamp: u64) {
        while let Some(&life) = self
            .lives
            .get(self.passed)
            .filter(|life| life.added.end < stamp)
        {
            keep_longer(&mut self.longest[life.time as usize], life);
            self.least = self.least.min(life.time as usize);
            self.passed += 1;
        }
        let has_gone = |life: &Option<Life>| life.is_none_or(|life| life.stayed_until().0 < stamp);
        while self.longest.get(self.least).is_some_and(has_gone) {
            self.least += 1;
        }
    }

    /// Those at `times`, or at least all of them that stayed until the last stamp.
    fn at(&self, times: Range<u64>) -> impl Iterator<Item = &Life<'a>> {
        let longest = self.longest.iter().take(times.end as usize);
        longest.skip(self.least.max(times.start as usize)).flatten()
    }
}

fn keep_longer<'a>(longest: &mut Option<Life<'a>>, life: Life<'a>) {
    if longest.is_none_or(|longest| longest.stayed_until() < life.stayed_until()) {
        *longest = Some(life);
    }
}

/// Promise 3.
fn nothing_passed_over(calls: &[Call], lives: &[Life<'_>]) -> Result<(), Violation> {
    let mut calls: Vec<_> = calls.iter().collect();
    calls.sort_by_key(|call| call.start);
    let mut stayers = Stayers::new(lives);
    for call in calls {
        stayers.pass(call.start);
        let mut candidates = stayers.at(call.op.cleared());
        if let Some(life) = candidates.find(|life| life.stayed_until().0 > call.end) {
            return Breach::PassedOver.because(format!("{call:?} missed {}", life.story()));
        }
    }
    Ok(())
}

/// Promise 2, and call order within a flush.
fn first_in_first_out(lives: &[Life<'_>]) -> Result<(), Violation> {
    let mut by_start = lives.to_vec();
    by_start.sort_by_key(|life| (life.added.start, life.time, life.id));
    let mut stayers = Stayers::new(lives);
    for together in by_start.chunk_by(|a, b| (a.added.start, a.time) == (b.added.start, b.time)) {
        let Life { time, added, .. } = together[0];
        stayers.pass(added.start);
        let mut longest = stayers.longest[time as usize];
        for &life in together {
            if let (Some(first), Some((call, place))) = (longest, life.taken)
                && !matches!(call.op, Op::Cancel(..))
                && let (until, first_place) = first.stayed_until()
                && (until > call.end || until == call.start && first_place > place)
            {
                let evidence = format!("{}\n  overtook {}", life.story(), first.story());
                return Breach::NotFifo.because(evidence);
            }
            keep_longer(&mut longest, life);
        }
    }
    Ok(())
}
