//! Outside events that arrive while others are being admitted.

use super::{Backend, Condition, Core, Limit, Moment, Outcome, Stretch, drive};

/// Enqueues the time that an event names, as it is admitted, and notes what each window was given.
#[derive(Default)]
struct Racer {
    core: Core<Option<u64>, (), u64>,
    admitted: Vec<u64>,
    windows: Vec<Vec<u64>>,
}

impl Backend for Racer {
    type Time = u64;
    type Event = ();
    type Arrival = Option<u64>;

    fn core(&mut self) -> &mut Core<Option<u64>, (), u64> {
        &mut self.core
    }

    fn prepare(&mut self) -> Result<(), String> {
        Ok(())
    }

    fn next(&mut self) -> Moment {
        Moment::NEVER
    }

    fn admit(&mut self, due: Moment, race: Option<u64>) -> Moment {
        self.admitted.push(due.ordinal());
        if let Some(time) = race {
            self.core.queue().enqueue(None, time);
        }
        Moment::NEVER
    }

    fn run(&mut self, stretch: Stretch, _: Moment, _: &mut Condition<'_>) {
        self.windows.push(std::mem::take(&mut self.admitted));
        self.core.clock.open = stretch.last.next_round();
    }
}

/// The times admitted to each window, and how many were late, if an event for `race` comes at 2.
fn windows(race: u64) -> (Vec<Vec<u64>>, u64) {
    let mut racer = Racer::default();
    racer.core.clock.rules.lookahead = Some(10);
    racer.core.clock.window.length = 10.0;
    for (event, time) in [(None, 1), (Some(race), 2), (None, 5)] {
        racer.core.queue().enqueue(event, time);
    }
    assert_eq!(drive(&mut racer, Limit::Empty, None), Ok(Outcome::Empty));
    (racer.windows, racer.core.stats.late)
}

#[test]
fn one_for_a_later_time_joins_the_window() {
    assert_eq!(windows(4), (vec![vec![1, 2, 4, 5]], 0));
}

#[test]
fn one_for_a_time_already_taken_ends_the_window_and_makes_no_other_late() {
    for race in [1, 2] {
        assert_eq!(windows(race), (vec![vec![1, 2], vec![3, 5]], 1));
    }
}
