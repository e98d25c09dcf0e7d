//! Runs are nested here, which makes them overlap as those of several threads do.

use super::{WAKEUPS, Watchdog};

fn wake(watchdog: &Watchdog, times: u32) -> bool {
    (0..times).any(|_| watchdog.0.lock().wake())
}

fn overdue(watchdog: &Watchdog) -> Option<u64> {
    watchdog.0.lock().overdue.as_ref().map(|script| script.seed)
}

#[test]
fn a_run_that_hangs_gives_way_to_an_earlier_one_that_fails() {
    let watchdog = &Watchdog::default();
    let ran = watchdog.watch(7, |_| {
        assert!(!wake(watchdog, WAKEUPS));
        assert_eq!(overdue(watchdog), None);
        assert_eq!(watchdog.watch(5, |_| wake(watchdog, 1)), Some(false));
        assert_eq!(
            (overdue(watchdog), watchdog.watch(8, |_| ())),
            (Some(7), None)
        );

        let mut least = None;
        for failed in [9, 5, 6] {
            watchdog.cut_off(failed, || least = Some(failed));
        }
        assert!(wake(watchdog, 1));
        assert_eq!((least, overdue(watchdog)), (Some(5), None));
    });
    assert!(ran.is_some());
}

#[test]
fn a_run_that_has_ended_is_never_overdue() {
    let watchdog = &Watchdog::default();
    watchdog.watch(3, |_| watchdog.watch(4, |_| ()));
    assert!(!wake(watchdog, 2 * WAKEUPS));
    assert_eq!(overdue(watchdog), None);
}
