//! The governor's decisions, from made-up timings.

use std::time::{Duration, Instant};

use super::{Advice, Governor, MOST_FAILURES, Sample, Size, TRIAL_LEVELLINGS};
use Move::{Level, Resize};

/// A window this long is reviewed by itself.
const MS: f64 = 1e6;

#[derive(Debug, PartialEq)]
enum Move {
    Resize(usize),
    Level(Vec<f64>),
}

/// A governor, and the model that it is told of.
#[derive(Default)]
struct Rig {
    governor: Governor,
    size: usize,
    keyed: usize,
    suited: usize,
}

impl Rig {
    fn suited_to(suited: usize) -> Self {
        Self {
            suited,
            ..Self::default()
        }
    }

    /// The advice after one window. Times are in milliseconds.
    fn window(&mut self, wall: f64, busy: &[f64]) -> Option<Move> {
        self.governor.record(Sample {
            wall: wall * MS,
            busy: &busy.iter().map(|busy| busy * MS).collect::<Vec<_>>(),
            events: 100,
            batches: 1,
            windows: 1,
            weight: 1.0,
        });
        let size = Size {
            entity_bytes: 0,
            events: self.size,
            keyed: self.keyed,
        };
        match self.governor.advise(size, |load| (self.suited, load.work)) {
            Advice::Stay => None,
            Advice::Resize(workers) => Some(Resize(workers)),
            Advice::Level(costs) => Some(Level(costs.iter().map(|cost| cost / MS).collect())),
        }
    }

    /// Repeats a window until a move is advised, and says how many that took.
    fn repeat(&mut self, wall: f64, busy: &[f64]) -> Option<(usize, Move)> {
        (1..10_000).find_map(|count| Some((count, self.window(wall, busy)?)))
    }

    /// Runs one worker until two are tried, which prove slower. Returns the windows before the trial.
    fn fail_a_trial(&mut self) -> usize {
        let (windows, advice) = self.repeat(1.0, &[1.0]).unwrap();
        assert_eq!(advice, Resize(2));
        assert_eq!(self.window(2.0, &[1.6, 1.6]), Some(Resize(1)));
        windows
    }
}

#[test]
fn level_workers_stay_put() {
    assert_eq!(Rig::suited_to(1).repeat(1.0, &[1.0]), None);
    assert_eq!(Rig::suited_to(2).repeat(1.0, &[1.0, 1.0]), None);
    assert_eq!(Rig::suited_to(2).repeat(1.0, &[1.0, 0.96]), None);
    // Less than a factor of two is not worth a trial.
    assert_eq!(Rig::suited_to(3).repeat(1.0, &[1.0; 2]), None);
    assert_eq!(Rig::suited_to(3).repeat(1.0, &[1.0; 4]), None);
}

#[test]
fn a_lasting_skew_is_levelled() {
    let mut rig = Rig::suited_to(2);
    for _ in 0..2 {
        assert_eq!(
            rig.repeat(4.0, &[1.0, 4.0]),
            Some((2, Level(vec![2.0, 8.0])))
        );
    }
}

#[test]
fn the_time_to_reach_a_helper_counts_as_its_load() {
    let (_, advice) = Rig::suited_to(2).repeat(0.004, &[0.0035; 2]).unwrap();
    assert!(matches!(advice, Level(costs) if costs[1] > 1.1 * costs[0]));
}

#[test]
fn a_passing_skew_is_not() {
    for between in [[3.0, 4.0], [4.0, 4.0], [4.0, 3.99]] {
        let mut rig = Rig::suited_to(2);
        for _ in 0..100 {
            assert_eq!(rig.window(4.0, &[4.0, 3.0]), None);
            assert_eq!(rig.window(4.0, &between), None);
        }
    }
}

#[test]
fn levelling_that_does_not_help_grows_rare() {
    let mut rig = Rig::suited_to(2);
    let gaps = [(); 13].map(|()| rig.repeat(1.0, &[1.0, 0.75]).unwrap().0);
    assert_eq!(gaps, [2, 2, 2, 2, 2, 2, 2, 4, 7, 13, 26, 52, 103]);
    assert_eq!(rig.window(1.0, &[1.0, 1.0]), None);
    assert_eq!(rig.repeat(1.0, &[1.0, 0.75]).unwrap().0, 2);
}

#[test]
fn narrow_windows_fall_back_to_one_worker() {
    let mut rig = Rig::suited_to(1);
    assert!(!rig.governor.has_measured());
    assert_eq!(rig.repeat(0.05, &[0.01, 0.01]), Some((8, Resize(1))));
    assert!(rig.governor.has_measured());
    // The first window after a move has cold caches, and does not count against the trial.
    assert_eq!(rig.window(0.9, &[0.9]), None);
    assert_eq!(rig.repeat(0.02, &[0.02]), None);
}

#[test]
fn a_doubtful_gain_is_tried_against_one_worker() {
    let mut rig = Rig::suited_to(2);
    assert_eq!(rig.window(1.0, &[0.6, 0.6]), Some(Resize(1)));

    // Where a skew may be the cause, levelling comes first.
    let mut rig = Rig::suited_to(2);
    for _ in 0..TRIAL_LEVELLINGS {
        assert!(matches!(rig.repeat(4.0, &[4.0, 1.0]), Some((2, Level(_)))));
    }
    assert_eq!(rig.window(4.0, &[4.0, 1.0]), Some(Resize(1)));
}

#[test]
fn a_trial_that_pays_is_kept() {
    let mut rig = Rig::suited_to(2);
    assert_eq!(rig.window(2.0, &[2.0]), Some(Resize(2)));
    assert_eq!(rig.repeat(1.0, &[1.0, 1.0]), None);
}

#[test]
fn a_trial_that_plainly_gains_is_kept_though_the_model_grew_dearer() {
    let mut rig = Rig::suited_to(2);
    assert_eq!(rig.window(1.0, &[1.0]), Some(Resize(2)));
    assert_eq!(rig.repeat(2.0, &[2.0, 2.0]), None);
}

#[test]
fn a_failed_trial_is_undone_and_the_wait_doubles_up_to_a_limit() {
    let mut rig = Rig::suited_to(2);
    let waits = [(); 9].map(|()| rig.fail_a_trial());
    assert_eq!(waits, [1, 36, 71, 141, 282, 564, 1127, 2253, 2253]);
}

#[test]
fn a_lopsided_trial_is_levelled_a_few_times_before_it_fails() {
    let mut rig = Rig::suited_to(2);
    assert_eq!(rig.window(1.0, &[1.0]), Some(Resize(2)));
    for _ in 0..TRIAL_LEVELLINGS {
        assert_eq!(rig.window(2.0, &[2.0, 0.5]), Some(Level(vec![2.0, 0.5])));
    }
    assert_eq!(rig.window(2.0, &[2.0, 0.5]), Some(Resize(1)));
}

#[test]
fn a_very_different_load_is_soon_tried_again() {
    let mut rig = Rig::suited_to(2);
    for _ in 0..MOST_FAILURES {
        rig.fail_a_trial();
    }
    assert_eq!(rig.repeat(40.0, &[40.0]), Some((2, Resize(2))));
}

#[test]
fn no_move_is_made_before_running_on_has_cost_as_much() {
    for (size, keyed, windows) in [(0, 0, 8), (50_000, 0, 12), (0, 4000, 15)] {
        let mut rig = Rig::suited_to(2);
        (rig.size, rig.keyed) = (size, keyed);
        assert_eq!(rig.repeat(0.0625, &[0.0625]), Some((windows, Resize(2))));
    }
}

#[test]
fn a_mostly_idle_engine_makes_only_cheap_moves() {
    let a_day = 86_400_000.0;
    for (size, wall, advice) in [
        (1_000_000, 20.0, None),
        (1000, 20.0, Some(Resize(2))),
        (1_000_000, a_day, Some(Resize(2))),
    ] {
        let mut rig = Rig::suited_to(2);
        rig.size = size;
        rig.governor.period.began = Some(Instant::now() - Duration::from_secs(1));
        assert_eq!(rig.window(wall, &[wall]), advice);
    }
}

#[test]
fn the_shorter_the_windows_the_later_the_first_trial() {
    let millis = [0.02, 0.005, 0.002].map(|wall| {
        let mut rig = Rig::suited_to(2);
        let windows = (1..).find(|_| rig.window(wall, &[wall]).is_some()).unwrap();
        (wall * f64::from(windows)).round()
    });
    assert_eq!(millis, [0.0, 3.0, 16.0]);
}

#[test]
fn levelling_stops_once_moves_have_taken_their_share_of_the_time() {
    let mut rig = Rig::suited_to(2);
    assert!(matches!(rig.repeat(4.0, &[3.0, 4.0]), Some((2, Level(_)))));
    rig.governor.count_move(10.0 * MS);
    assert!(matches!(
        rig.repeat(4.0, &[3.0, 4.0]),
        Some((110..130, Level(_)))
    ));
}
