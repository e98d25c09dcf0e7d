//! Giving way to a thread that is using the queue at full speed.
//!
//! Two threads that take turns at every call spend their time passing cache lines back and forth.
//! If one waits, the other runs several times as fast as both did.

use std::hint::spin_loop;

use crate::sync::queue_sizes::BACK_OFF;

/// Waits a few microseconds at most, and only while `progress` keeps rising quickly. So it never
/// waits for a thread that is stalled, or busy with other work.
#[cold]
pub(super) fn back_off(progress: impl Fn() -> u64) {
    for &spins in BACK_OFF {
        let before = progress();
        (0..spins).for_each(|_| spin_loop());
        if progress() - before < spins / 16 {
            return;
        }
    }
}
