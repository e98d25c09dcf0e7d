//! Tells a hang from slow progress.

/// It counts its own looks and not the time, so a suspended process is not taken for a hung one.
pub struct Watchdog {
    patience: u64,
    progress: u64,
    idle_looks: u64,
}

impl Watchdog {
    pub fn new(patience: u64) -> Self {
        Self {
            patience,
            progress: 0,
            idle_looks: 0,
        }
    }

    /// Whether `progress` has now stood still for `patience` looks.
    pub fn sees_hang(&mut self, progress: u64) -> bool {
        let moved = std::mem::replace(&mut self.progress, progress) != progress;
        self.idle_looks = if moved { 0 } else { self.idle_looks + 1 };
        self.idle_looks >= self.patience
    }
}
