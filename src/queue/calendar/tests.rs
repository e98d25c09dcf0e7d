//! The calendar against a sorted list, over mixes of operations that reach all of its parts.

use std::collections::BTreeSet;
use std::iter::repeat_n;

use super::{Calendar, Entry};

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
        (self.0 ^ self.0 >> 32)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(32)
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.next() % bound
    }

    fn pick<V: Copy>(&mut self, choices: &[V]) -> V {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// A calendar and its oracle. Values count up, so the oracle's order is FIFO.
#[derive(Default)]
struct Pair {
    calendar: Calendar<u64>,
    oracle: BTreeSet<(u64, u64)>,
    pushed: u64,
    now: u64,
}

fn pair(entry: &Entry<u64>) -> (u64, u64) {
    (entry.time, entry.value)
}

impl Pair {
    fn push(&mut self, time: u64) {
        self.pushed += 1;
        self.calendar.push(time, self.pushed);
        self.oracle.insert((time, self.pushed));
    }

    fn append_all(&mut self, times: impl IntoIterator<Item = u64>) {
        let entry = |time| {
            self.pushed += 1;
            self.oracle.insert((time, self.pushed));
            let value = self.pushed;
            Entry { time, value }
        };
        let mut entries = times.into_iter().map(entry).collect();
        self.calendar.append_all(&mut entries);
        assert!(entries.is_empty());
    }

    fn take_first(&mut self) {
        self.now = self.calendar.min_time().unwrap_or(self.now);
        self.take(self.now, Calendar::take_first);
    }

    fn pop(&mut self) {
        let first = self.oracle.pop_first();
        assert_eq!(self.calendar.first().map(pair), first);
        assert_eq!(self.calendar.pop().as_ref().map(pair), first);
        self.now = first.map_or(self.now, |(time, _)| time);
    }

    fn take(&mut self, time: u64, take: impl FnOnce(&mut Calendar<u64>, &mut Vec<Entry<u64>>)) {
        let mut taken = Vec::new();
        take(&mut self.calendar, &mut taken);
        let expected: Vec<_> = self
            .oracle
            .range((time, 0)..=(time, u64::MAX))
            .copied()
            .collect();
        assert_eq!(taken.iter().map(pair).collect::<Vec<_>>(), expected);
        expected
            .iter()
            .for_each(|entry| assert!(self.oracle.remove(entry)));
    }

    fn search(&mut self, time: u64) {
        let mut unwanted = Vec::new();
        let found = self.calendar.next_time_after(time, |&value| {
            unwanted.extend((value % 3 == 0).then_some(value));
            value % 3 != 0
        });
        for value in unwanted {
            let entry = *self.oracle.range((time, u64::MAX)..).next().unwrap();
            assert_eq!(entry.1, value);
            self.oracle.remove(&entry);
        }
        assert_eq!(
            found,
            self.oracle
                .range((time, u64::MAX)..)
                .next()
                .map(|entry| entry.0)
        );
        if let Some(time) = found.filter(|time| time % 2 == 0) {
            self.take(time, |calendar, out| calendar.take_at(time, out));
        }
    }

    fn extract(&mut self) {
        let mut taken = Vec::new();
        self.calendar.extract_if(
            |entry| entry.value % 5 == 0,
            |entry| taken.push(pair(&entry)),
        );
        taken.sort_by_key(|entry| entry.0);
        assert!(
            taken
                .iter()
                .eq(self.oracle.iter().filter(|entry| entry.1 % 5 == 0))
        );
        self.oracle.retain(|entry| entry.1 % 5 != 0);
    }

    fn drain(&mut self) {
        while !self.oracle.is_empty() {
            self.pop();
        }
        assert!(self.calendar.is_empty());
    }

    fn compare_first(&self) {
        assert_eq!(self.calendar.len(), self.oracle.len());
        let least = self.oracle.first().map(|entry| entry.0);
        assert_eq!(self.calendar.min_time(), least);
        if let Some(entry) = self.calendar.any_first() {
            assert!(Some(entry.time) == least && self.oracle.contains(&pair(entry)));
        }
    }

    fn compare_all(&self) {
        assert!(
            self.calendar
                .iter()
                .map(pair)
                .eq(self.oracle.iter().copied())
        );
        let mut all: Vec<_> = self.calendar.iter_unordered().map(pair).collect();
        all.sort_by_key(|entry| entry.0);
        assert!(all.iter().eq(&self.oracle));
        if let Some(&value) = self.calendar.upcoming(2) {
            assert_eq!(self.oracle.iter().nth(2).unwrap().1, value);
        }
    }
}

fn run(seed: u64) {
    let mut random = Random(seed);
    let mut both = Pair {
        now: random.next() >> random.below(64),
        ..Pair::default()
    };
    for _ in 0..12 {
        let spread = u64::MAX >> [0, 20, 34, 50, 54, 58, 61, 63][random.below(8) as usize];
        let back = [0, 0, spread / 2, spread][random.below(4) as usize];
        let pushes = [20, 50, 70, 100][random.below(4) as usize];
        let searches = random.below(3) == 0;
        for _ in 0..random.below(900) {
            let time = both
                .now
                .saturating_sub(back)
                .saturating_add(random.next() & spread);
            match random.below(100) {
                roll if roll < pushes => both.push(time),
                99 if searches => both.take(time, |calendar, out| calendar.take_at(time, out)),
                90.. if searches => both.search(time),
                85.. => both.take_first(),
                _ => both.pop(),
            }
            both.compare_first();
        }
        match random.below(10) {
            0 => both.extract(),
            1 | 2 => both.calendar = both.calendar.clone(),
            3 | 4 => both.compare_all(),
            _ => {}
        }
    }
    both.drain();
}

#[test]
fn shrinking_keeps_the_order_and_the_calendar_usable() {
    for (seed, spread) in (0..).zip([1, 3, 100, 5000, 1 << 40]) {
        let (mut random, mut both) = (Random(seed), Pair::default());
        // Some buckets of the later entries have full chunks behind a short tail.
        (0..20_000).for_each(|_| both.push(random.below(spread)));
        (0..2100).for_each(|nth| both.push((1 << 41) + ((nth % 4) << 20) + random.below(spread)));
        (0..20_000).for_each(|_| both.pop());
        let shrinks = |_| both.calendar.back.as_mut().unwrap().trim();
        assert!((0..8).any(shrinks));
        both.compare_all();
        for _ in 0..2100 {
            both.pop();
            (0..4).for_each(|_| both.push(both.now + (1 << 30) + random.below(spread)));
            both.compare_first();
        }
        both.drain();
    }
}

#[test]
fn agrees_with_a_sorted_list() {
    (0..120).for_each(run);
}

/// Runs of one time, of lengths around a block's and a chunk's, some with a stranger inside.
fn runs(random: &mut Random, now: u64) -> Vec<u64> {
    let mut times = Vec::new();
    for _ in 0..=random.below(3) {
        let spread = random.pick(&[1, 4, 64, 70, 5000]);
        let earliest = now.saturating_sub(random.pick(&[0, 0, 0, 20]));
        let time = earliest.saturating_add(random.below(spread));
        let len = random.pick(&[1, 2, 15, 16, 17, 18, 40, 512, 600]);
        times.extend(repeat_n(time, len));
        if random.below(3) == 0 {
            let at = times.len() - random.below(len as u64) as usize;
            times.insert(at, time ^ 1);
        }
    }
    times
}

#[test]
fn lists_of_runs_are_appended_in_order() {
    for seed in 0..30 {
        let mut random = Random(seed);
        let mut both = Pair {
            now: [0, random.next(), u64::MAX - 100][seed as usize % 3],
            ..Pair::default()
        };
        for _ in 0..25 {
            both.append_all(runs(&mut random, both.now));
            both.compare_first();
            for _ in 0..random.below(4) {
                let takes = [Pair::take_first, Pair::take_first, Pair::pop];
                random.pick(&takes)(&mut both);
            }
        }
        both.compare_all();
        both.drain();
    }
}

#[test]
fn a_small_front_moves_to_the_wheel_only_if_it_is_crowded() {
    for start in [0, 1 << 40, u64::MAX - 32] {
        for (len, span, moves) in [(8, 31, true), (30, 0, true), (7, 3, false), (8, 32, false)] {
            let mut both = Pair::default();
            both.append_all((0..len).map(|n| start + n % 2 * span));
            assert!(both.calendar.back.is_none());
            both.append_all([start + span, start, start.saturating_sub(1)]);
            assert_eq!(both.calendar.back.is_some(), moves, "{len} in {span}");
            both.compare_all();
            both.drain();
        }
    }
}

/// Delays of a few ticks, which slide the wheel's lowest level, with all that can get in its way.
fn tick(seed: u64, start: u64) -> u64 {
    let mut random = Random(seed);
    let mut both = Pair {
        now: start,
        ..Pair::default()
    };
    let spread = random.pick(&[3, 12, 56, 66]);
    // In a third of the runs, nothing stops the slide.
    let rolls = random.pick(&[30, 100, 10_000]);
    for _ in 0..400 {
        let now = both.now;
        let times = (both.oracle.len()..60).map(|_| now.saturating_add(1 + random.below(spread)));
        let times: Vec<_> = times.collect();
        match random.below(3) {
            0 => times.into_iter().for_each(|time| both.push(time)),
            _ => both.append_all(times),
        }
        let near = now.saturating_sub(12).saturating_add(random.below(90));
        match random.below(rolls) {
            0 => both.push(now.saturating_add(random.below(300))),
            1 => both.append_all(repeat_n(near, 20)),
            2 => both.push(near),
            3 => both.take(near, |calendar, out| calendar.take_at(near, out)),
            4 => both.search(near),
            5 => both.extract(),
            6 => both.compare_all(),
            7 => both.calendar = both.calendar.clone(),
            8 => both.pop(),
            _ => {}
        }
        both.compare_first();
        both.take_first();
        both.compare_first();
        if now == u64::MAX && random.below(10) == 0 {
            break;
        }
    }
    both.drain();
    both.now
}

#[test]
fn delays_of_a_few_ticks_keep_their_order() {
    for seed in 0..40 {
        // Each passes a time at which the digits of many levels change.
        let start = (1 << (6 * (2 + seed % 9))) - 150;
        assert!(tick(seed, start) > start + 150);
    }
}

#[test]
fn ticks_run_to_the_very_end_of_time() {
    for seed in 0..40 {
        assert_eq!(tick(seed, u64::MAX - 130 - seed), u64::MAX);
    }
}

#[test]
fn an_entry_of_a_short_calendar_is_replaced_as_if_removed_and_pushed() {
    let (mut both, mut random) = (Pair::default(), Random(1));
    (0..12).for_each(|_| both.push(random.below(8)));
    for value in 100..1000 {
        let old = *both.oracle.iter().nth(random.below(12) as usize).unwrap();
        let time = random.below(8);
        let mut replace = || (both.calendar).replace_short(|entry| pair(entry) == old, time, value);
        assert_eq!([replace(), replace()], [Ok(()), Err(value)]);
        both.oracle.remove(&old);
        both.oracle.insert((time, value));
        both.compare_all();
    }
}

#[test]
fn sparse_times_are_sorted_together_and_stay_fifo() {
    let (mut both, mut random) = (Pair::default(), Random(2));
    (0..256).for_each(|_| both.push(random.below(300)));
    let mut longest_front = 0;
    for _ in 0..5000 {
        both.pop();
        both.push(both.now + random.below(300));
        let times = BTreeSet::from_iter(both.calendar.front.iter().map(|entry| entry.time));
        longest_front = longest_front.max(times.len());
    }
    assert!(longest_front > 16);
    both.drain();
}
