//! Parking with a timeout that is as precise as the system's best timer.
//!
//! On Windows a parked thread's timeout is rounded up to a 15.6 ms timer, and only `thread::sleep`
//! uses the fine one. So there a thread parks for all but the end of its time, and covers the end
//! with short sleeps, which an unpark cannot cut short.

use std::thread;
use std::time::Duration;

/// How much longer than it was asked to `thread::park_timeout` may take, by design.
const PARK_RESOLUTION: Duration = Duration::from_millis(if cfg!(windows) { 16 } else { 0 });
/// The longest sleep, and so the longest that an unpark goes unnoticed.
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// As `thread::park_timeout`. It can return early too, so call it in a loop.
pub(crate) fn park_timeout(timeout: Duration) {
    wait(
        timeout,
        PARK_RESOLUTION,
        thread::park_timeout,
        thread::sleep,
    );
}

fn wait<R>(
    timeout: Duration,
    resolution: Duration,
    park: impl FnOnce(Duration) -> R,
    sleep: impl FnOnce(Duration) -> R,
) -> R {
    if timeout > resolution {
        park(timeout - resolution)
    } else {
        sleep(timeout.min(LONGEST_SLEEP))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_coarse_timer_does_not_make_a_wait_late() {
        let coarse = |time: Duration| time.as_micros().next_multiple_of(15_625);
        for timeout in (0..100_000).step_by(701) {
            let (mut waited, mut wakes) = (0, 0);
            while waited < timeout {
                let left = Duration::from_micros((timeout - waited) as u64);
                waited += wait(left, Duration::from_millis(16), coarse, |time| {
                    time.as_micros()
                });
                wakes += 1;
            }
            assert_eq!(waited, timeout);
            assert!(wakes <= 17);
        }
    }
}
