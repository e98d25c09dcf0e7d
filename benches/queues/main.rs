//! The queues on one thread, beside their peers.

mod hold;
mod operations;
mod peers;
mod prioritized;
mod scaling;

/// Folds a value into a digest that depends on order.
#[inline]
fn digest(so_far: u64, value: u64) -> u64 {
    so_far.rotate_left(5).wrapping_add(value)
}

fn main() {
    let cases = [
        hold::cases(),
        scaling::cases(),
        operations::cases(),
        prioritized::cases(),
    ];
    cotick_benches::run(cases.into_iter().flatten());
}
