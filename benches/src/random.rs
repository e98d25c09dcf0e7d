//! A small generator, so that drawing costs the contenders little.

/// Steps `state`, and gives the next number.
#[inline]
pub fn draw(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let product = u128::from(*state) * u128::from(*state ^ 0xE703_7ED1_A0B4_28DB);
    (product >> 64) as u64 ^ product as u64
}

/// A starting state, or just a random number, for each `id`.
#[inline]
pub fn seed(mut id: u64) -> u64 {
    draw(&mut id)
}

/// The generator with its state.
#[derive(Debug)]
pub struct Random(pub u64);

impl Random {
    #[inline]
    pub fn draw(&mut self) -> u64 {
        draw(&mut self.0)
    }

    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.draw()) * u128::from(bound)) >> 64) as u64
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for at in 1..items.len() {
            items.swap(at, self.below(at as u64 + 1) as usize);
        }
    }
}
