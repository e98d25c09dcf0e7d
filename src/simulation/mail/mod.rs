//! How events get from the worker that sent them into the queue of the one that runs them.

mod dispatch;
pub(super) mod letter;
pub(super) mod receive;
mod sift;
#[cfg(feature = "mpi")]
pub(super) mod wire;

use crate::time::Time;
use letter::Letter;

/// A worker's end of the mail: [`dispatch`](Self::dispatch) ends its stretch, and
/// [`receive`](Self::receive) begins the next.
pub(crate) struct Exchange<E, T: Time> {
    pub(crate) remote: Remote<E, T>,
    /// The entries that are for other workers, while they are being addressed.
    foreign: Letter<E, T>,
    /// Kept between merges for its memory.
    heads: receive::Heads,
}

/// A worker's letters to and from other ranks. In one process there are none.
pub(crate) struct Remote<E, T: Time> {
    /// For all other ranks.
    outgoing: Letter<E, T>,
    /// By rank and then worker.
    incoming: Vec<Letter<E, T>>,
    /// This many of those are from lower ranks.
    pub(crate) lower: usize,
}

impl<E, T: Time> Default for Exchange<E, T> {
    fn default() -> Self {
        Self {
            remote: Remote {
                outgoing: Letter::default(),
                incoming: Vec::new(),
                lower: 0,
            },
            foreign: Letter::default(),
            heads: receive::Heads::new(),
        }
    }
}

impl<E, T: Time> Exchange<E, T> {
    /// Gives back the memory of bursts that are over.
    pub(crate) fn trim(&mut self) {
        self.foreign.trim();
        self.remote.outgoing.trim();
        self.remote.incoming.iter_mut().for_each(Letter::trim);
    }
}
