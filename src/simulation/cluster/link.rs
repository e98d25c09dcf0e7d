//! The one collective: every rank sends a message to every rank.

use mpi::Count;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

/// MPI counts bytes in an `i32`. With this limit on each message, no rank's total can overflow one.
fn most_bytes(ranks: usize) -> usize {
    Count::MAX as usize / ranks
}

pub(super) struct Link {
    /// A duplicate, so that the user's own collectives cannot cross with these.
    communicator: SimpleCommunicator,
    /// What to send to each rank, this one included.
    pub(super) messages: Vec<Vec<u8>>,
    sent: Packed,
    received: Packed,
}

/// Messages end to end.
#[derive(Default)]
struct Packed {
    bytes: Vec<u8>,
    lengths: Vec<Count>,
    starts: Vec<Count>,
}

impl Packed {
    /// Works out the starts from the lengths, and returns the total.
    fn lay_out(&mut self) -> usize {
        let mut total = 0;
        self.starts.clear();
        for length in &self.lengths {
            self.starts.push(total);
            total += length;
        }
        total as usize
    }
}

impl Link {
    pub(super) fn new(communicator: &impl Communicator) -> Self {
        Self {
            messages: vec![Vec::new(); communicator.size() as usize],
            communicator: communicator.duplicate(),
            sent: Packed::default(),
            received: Packed::default(),
        }
    }

    pub(super) fn rank(&self) -> usize {
        self.communicator.rank() as usize
    }

    pub(super) fn ranks(&self) -> usize {
        self.messages.len()
    }

    /// Checks that the messages can be sent, with room to spare for a heading.
    pub(super) fn check(&self) -> Result<(), String> {
        let most = most_bytes(self.ranks()) / 2;
        match self.messages.iter().map(Vec::len).max() {
            Some(bytes) if bytes > most => Err(format!(
                "{bytes} bytes are for one rank at once, and the limit is {most}"
            )),
            _ => Ok(()),
        }
    }

    /// Sends and empties the messages, each after `heading`, and returns every rank's to this one.
    /// It blocks until all ranks have called it.
    pub(super) fn exchange(&mut self, heading: &[u8]) -> impl Iterator<Item = &[u8]> {
        let Self {
            communicator,
            messages,
            sent,
            received,
        } = self;
        sent.bytes.clear();
        sent.lengths.clear();
        for message in messages {
            sent.lengths.push((heading.len() + message.len()) as Count);
            sent.bytes.extend_from_slice(heading);
            sent.bytes.append(message);
        }
        sent.lay_out();
        received.lengths.resize(sent.lengths.len(), 0);
        communicator.all_to_all_into(&sent.lengths[..], &mut received.lengths[..]);
        let total = received.lay_out();
        received.bytes.resize(total, 0);
        communicator.all_to_all_varcount_into(
            &Partition::new(&sent.bytes[..], &sent.lengths[..], &sent.starts[..]),
            &mut PartitionMut::new(
                &mut received.bytes[..],
                &received.lengths[..],
                &received.starts[..],
            ),
        );
        let Packed {
            bytes,
            lengths,
            starts,
        } = &*received;
        starts
            .iter()
            .zip(lengths)
            .map(|(&start, &length)| &bytes[start as usize..][..length as usize])
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // The other ranks would wait for this one for ever.
        if std::thread::panicking() {
            self.communicator.abort(101);
        }
    }
}
