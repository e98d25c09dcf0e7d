//! The engine beyond PHOLD, beside the serial code that a user would write.

mod executor;
mod serial;
mod shapes;
mod timeouts;

fn main() {
    cotick_benches::run(
        [executor::cases(), timeouts::cases(), shapes::cases()]
            .into_iter()
            .flatten(),
    );
}

/// Steps a small generator, so that drawing costs the contenders little.
#[inline]
fn draw(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let product = u128::from(*state) * u128::from(*state ^ 0xE703_7ED1_A0B4_28DB);
    (product >> 64) as u64 ^ product as u64
}

/// A distinct starting state for each entity.
fn seed(mut id: u64) -> u64 {
    draw(&mut id)
}
