//! Many runs of a protocol: drawing their faults, sweeping the seeds, and shrinking a failure.

mod dice;
mod draw;
mod quiet;
mod runs;
pub(super) mod scenario;
mod shrink;
mod sweep;
mod watchdog;
