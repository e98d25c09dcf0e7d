//! Counts that no test run is large or steady enough to show.

use super::Stats;

#[test]
fn the_last_width_has_no_upper_bound() {
    let mut stats = Stats::default();
    stats.count_window(1 << 30, 1, 1);
    stats.count_window(1 << 40, 1, 1);
    assert_eq!(Vec::from_iter(stats.widths()), [(1 << 30..=u64::MAX, 2)]);
}

#[test]
fn a_sample_counts_for_all_the_windows_that_it_stands_for() {
    let mut stats = Stats::default();
    stats.count_sample(100.0, &[90.0, 30.0], 4.0);
    stats.count_sample(7.0, &[7.0], 1.0);
    let nanos = (stats.workers.iter()).map(|w| (w.busy.as_nanos(), w.waited.as_nanos()));
    assert_eq!(Vec::from_iter(nanos), [(367, 40), (120, 280)]);
}
