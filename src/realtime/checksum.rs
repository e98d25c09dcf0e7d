//! A hash that can be stored.

use std::hash::Hasher;

use crate::mix::mix;

/// A [`Hasher`] for state checksums, whose values no version of cotick will change.
///
/// Integers hash alike on every platform. (What a type's `Hash` makes of it is up to that type:
/// slices of integers hash as their native bytes.) A change to any one integer always changes the
/// value. It is not cryptographic.
///
/// ```
/// use cotick::realtime::Checksum;
///
/// assert_ne!(Checksum::of([(1, 100), (2, 80)]), Checksum::of([(1, 100), (2, 79)]));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Checksum(u64);

impl Checksum {
    /// The checksum of `items`, in their order: `Checksum::of(simulation.entities())`, for example.
    pub fn of(items: impl IntoIterator<Item: std::hash::Hash>) -> u64 {
        let mut checksum = Self::default();
        for item in items {
            std::hash::Hash::hash(&item, &mut checksum);
        }
        checksum.finish()
    }
}

macro_rules! widen {
    ($($method:ident $int:ty),*) => {$(
        #[inline]
        fn $method(&mut self, value: $int) {
            self.write_u64(value as u64);
        }
    )*};
}

impl Hasher for Checksum {
    #[inline]
    fn finish(&self) -> u64 {
        mix(self.0)
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        // Only the rotation and one product wait for the word before; the mixing overlaps with them.
        let word = mix(word.wrapping_add(0x9E37_79B9_7F4A_7C15));
        self.0 = (self.0.rotate_left(29) ^ word).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    }

    fn write(&mut self, bytes: &[u8]) {
        self.write_usize(bytes.len());
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.write_u64(u64::from_le_bytes(word));
        }
    }

    #[inline]
    fn write_u128(&mut self, value: u128) {
        self.write_u64(value as u64);
        self.write_u64((value >> 64) as u64);
    }

    widen!(write_u8 u8, write_u16 u16, write_u32 u32, write_usize usize, write_isize isize);
}
