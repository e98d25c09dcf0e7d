//! Which bucket of the wheel a time belongs in.

pub(super) const DIGIT_BITS: u32 = 6;
pub(super) const DIGITS: usize = 1 << DIGIT_BITS;
pub(super) const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;

/// Names a bucket.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub level: u32,
    pub digit: u32,
}

impl Place {
    #[inline(always)]
    pub fn of(time: u64, base: u64) -> Self {
        // 43 / 256 is a sixth, near enough for the numbers below 64.
        let level = (((time ^ base) | 1).ilog2() * 43) >> 8;
        let digit = (time >> (level * DIGIT_BITS)) as u32 % DIGITS as u32;
        Self { level, digit }
    }

    #[inline(always)]
    pub fn lowest(time: u64) -> Self {
        Self {
            level: 0,
            digit: time as u32 % DIGITS as u32,
        }
    }

    /// The first bucket of a level among those whose bits are set.
    #[inline]
    pub fn first_of(level: u32, digits: u64) -> Option<Self> {
        (digits != 0).then(|| Self {
            level,
            digit: digits.trailing_zeros(),
        })
    }

    /// The base-2 logarithm of the number of times that the bucket covers.
    #[inline]
    pub fn width_log2(self) -> u32 {
        self.level * DIGIT_BITS
    }

    #[inline]
    pub fn is_one_time(self) -> bool {
        self.level == 0
    }

    /// Whether one split sorts the bucket, and leaves few of the buckets below it nearly empty.
    #[inline]
    pub fn is_dense(self, len: usize) -> bool {
        self.level == 1 && len >= DIGITS / 2
    }
}
