//! Random numbers that a model and its plain code can both draw.

use std::convert::Infallible;

const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

fn finalise(x: u64) -> u64 {
    let x = (x ^ x >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}

/// A random number for each `x`.
pub fn mix(x: u64) -> u64 {
    finalise(x.wrapping_add(GOLDEN))
}

/// The stream that cotick gives an entity, from the formula in [`cotick::Random`]'s documentation.
pub struct Stream {
    key: u64,
    draws: u64,
}

impl Stream {
    pub fn new(seed: u64, id: u64) -> Self {
        let key = finalise(mix(seed).wrapping_add(id.wrapping_mul(GOLDEN)));
        Self { key, draws: 0 }
    }
}

impl rand::TryRng for Stream {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.try_next_u64()? >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.draws += 1;
        let counter = self.key.wrapping_add(self.draws.wrapping_mul(GOLDEN));
        Ok(finalise(finalise(counter) ^ self.key))
    }

    fn try_fill_bytes(&mut self, _: &mut [u8]) -> Result<(), Infallible> {
        unreachable!("the models draw only numbers")
    }
}
