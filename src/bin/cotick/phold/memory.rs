//! Refuses a model that would not fit, since a failed allocation ends the process with no advice.

use std::hint::black_box;

use super::model::Phold;

// Bytes at the peak of a run, with room for vectors that are growing.
const ENTITY: u64 = 32;
pub const ENGINE_EVENT: u64 = 48;
/// The serial buckets give each distinct time a vector of its own.
pub const SERIAL_EVENT: u64 = 160;

/// Checks that this process can hold one of `shares` equal parts of the model.
pub fn check(phold: &Phold, event_bytes: u64, shares: u64) -> Result<(), String> {
    let each = event_bytes
        .saturating_mul(phold.events)
        .saturating_add(ENTITY);
    let needed = each.saturating_mul(phold.entities) / shares;
    if available().is_none_or(|available| needed <= available) && can_allocate(needed) {
        return Ok(());
    }
    Err(format!(
        "--entities {} with --events {} needs about {:.1} GB of memory, which is more than is free",
        phold.entities,
        phold.events,
        needed as f64 / 1e9
    ))
}

/// Linux grants allocations that it cannot back, so ask it what it has.
fn available() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/meminfo").ok()?;
    let bytes = |name| {
        let value = text.lines().find_map(|line| line.strip_prefix(name))?;
        Some(1024 * value.split_whitespace().next()?.parse::<u64>().ok()?)
    };
    Some(bytes("MemAvailable:")? + bytes("SwapFree:")?)
}

fn can_allocate(bytes: u64) -> bool {
    let mut probe = Vec::<u8>::new();
    let granted = usize::try_from(bytes).is_ok_and(|bytes| probe.try_reserve_exact(bytes).is_ok());
    // An allocation that is never used could be optimised away.
    black_box(probe);
    granted
}

#[cfg(test)]
mod tests {
    use super::super::model::Delay;
    use super::*;

    #[test]
    fn only_a_share_that_fits_is_allowed() {
        let phold = Phold::new(1 << 50, Delay::Tick);
        let error = check(&phold, ENGINE_EVENT, 1).unwrap_err();
        assert!(error.contains("more than is free"), "{error}");
        assert_eq!(check(&phold, ENGINE_EVENT, 1 << 40), Ok(()));
    }
}
