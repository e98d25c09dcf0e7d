//! The bytes that checkpoints, recordings and mail between ranks share. It knows nothing of the
//! engine. `docs/checkpoints.md` specifies both layers.

#[cfg(feature = "serde")]
pub(crate) mod codec;
pub(crate) mod frames;
