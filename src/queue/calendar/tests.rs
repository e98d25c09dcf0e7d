//! The calendar against a sorted list, over mixes of operations that reach all of its parts.

use std::collections::BTreeSet;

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
                85.. => {
                    both.now = both.calendar.min_time().unwrap_or(both.now);
                    both.take(both.now, Calendar::take_first);
                }
                _ => both.pop(),
            }
            assert_eq!(both.calendar.len(), both.oracle.len());
            assert_eq!(
                both.calendar.min_time(),
                both.oracle.first().map(|entry| entry.0)
            );
        }
        match random.below(10) {
            0 => both.extract(),
            1 | 2 => both.calendar = both.calendar.clone(),
            3 | 4 => both.compare_all(),
            _ => {}
        }
    }
    while !both.oracle.is_empty() {
        both.pop();
    }
    assert!(both.calendar.is_empty());
}

#[test]
fn agrees_with_a_sorted_list() {
    (0..120).for_each(run);
}
