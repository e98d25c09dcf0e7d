//! Random numbers for processes.

use std::convert::Infallible;

use rand_core::{Rng, TryRng};

use super::runtime::{Runtime, RuntimeId};
use crate::Random;

/// A handle to one of an entity's [`Random`] streams, for `rand` and `rand_distr`. Its copies draw from
/// the same stream. [`Env::rng`](super::Env::rng) and [`Env::stream`](super::Env::stream) give one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    runtime: RuntimeId,
    index: u32,
}

impl Stream {
    /// The stream whose name is empty, which [`seed`] makes first.
    #[inline]
    pub(super) fn unnamed(runtime: RuntimeId) -> Self {
        Self { runtime, index: 0 }
    }

    pub(super) fn named(runtime: &mut Runtime, name: &str) -> Self {
        let known = runtime.stream_names.get(name).copied();
        let index = known.unwrap_or_else(|| {
            let index = runtime.streams.len() as u32;
            let mut rest = Random::new(runtime.seed, name);
            let next = rest.next_u64();
            runtime.streams.push((next, rest));
            runtime.stream_names.insert(name.into(), index);
            index
        });
        let runtime = runtime.id;
        Self { runtime, index }
    }

    #[inline(always)]
    fn draw(self) -> u64 {
        self.runtime.with(|runtime| {
            let (next, rest) = &mut runtime.streams[self.index as usize];
            std::mem::replace(next, rest.next_u64())
        })
    }
}

/// Must be called once, before any process runs.
pub(super) fn seed(runtime: &mut Runtime, seed: u64) {
    runtime.seed = seed;
    Stream::named(runtime, "");
}

impl TryRng for Stream {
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
