//! A random stream for each entity.

use std::convert::Infallible;

use crate::EntityId;
use crate::mix::mix;

const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// A random stream: an entity's, or one with a [name](Self::new).
/// It works with `rand` and `rand_distr`, and is not cryptographic.
///
/// An entity's values depend only on the simulation's seed, the entity's id and the number of earlier draws,
/// and no version of cotick will change them. (What `rand` makes of them is up to `rand`.) With
/// `mix` as the SplitMix64 finaliser and `G` as `0x9E3779B97F4A7C15`, draw `n` from 1 up is
/// `mix(mix(key + n * G) ^ key)`, where `key = mix(mix(seed + G) + id * G)`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Random {
    /// 0 until it has been derived.
    key: u64,
    pub(super) draws: u64,
}

impl Random {
    /// The stream of this seed and name, which no version of cotick will change.
    ///
    /// An entity that owns one keeps its numbers when its id changes, as when a server is spawned
    /// before it. The key starts as `mix(seed + G)`, and each byte `b` of the name, and then 256,
    /// turns it into `mix((key ^ b) + G)`.
    ///
    /// ```
    /// use rand::RngExt;
    ///
    /// let mut arrivals = cotick::Random::new(7, "arrivals");
    /// assert!(arrivals.random_range(0..10) < 10);
    /// ```
    pub fn new(seed: u64, name: &str) -> Self {
        let symbols = name.bytes().map(u64::from).chain([256]);
        let key = symbols.fold(mix(seed.wrapping_add(GOLDEN)), |key, symbol| {
            mix((key ^ symbol).wrapping_add(GOLDEN))
        });
        Self { key, draws: 0 }
    }

    #[inline]
    pub(super) fn of(&mut self, seed: u64, id: EntityId) -> &mut Self {
        if self.key == 0 {
            self.key =
                mix(mix(seed.wrapping_add(GOLDEN)).wrapping_add(id.index().wrapping_mul(GOLDEN)));
        }
        self
    }

    /// Must be called when the seed changes.
    pub(super) fn forget_key(&mut self) {
        self.key = 0;
    }

    #[inline]
    fn draw(&mut self) -> u64 {
        self.draws = self.draws.wrapping_add(1);
        // Without the second round, all streams would be stretches of one sequence, and could overlap.
        mix(mix(self.key.wrapping_add(self.draws.wrapping_mul(GOLDEN))) ^ self.key)
    }
}

/// As a checkpoint holds it.
#[cfg(feature = "serde")]
impl Random {
    /// The key, unless it is that of `id`'s own stream, and the draws.
    #[inline]
    pub(super) fn parts(&self, seed: u64, id: EntityId) -> (Option<u64>, u64) {
        let is_own = self.key == 0 || self.key == Self::default().of(seed, id).key;
        ((!is_own).then_some(self.key), self.draws)
    }

    pub(super) fn from_parts(key: Option<u64>, draws: u64) -> Self {
        let key = key.unwrap_or(0);
        Self { key, draws }
    }
}

impl rand_core::TryRng for Random {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.draw() >> 32) as u32)
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.draw())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}
