//! A communicator that a rank can leave at any time, without waiting or making the others wait.
//!
//! In each *round* every rank sends one number to each other rank, and receives one from each. A rank
//! that leaves sends [`LEFT`], so all ranks know that round to be the last. It receives its numbers
//! later: when they are found to have come, or as MPI ends. Until then the communicator must live, or
//! MPI could match them on a new one. So a registry keeps every channel, and MPI drops the registry.

use std::sync::{Arc, Once};

use mpi::Count;
use mpi::attribute::CommAttribute;
use mpi::request::{Request, StaticScope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{AnyCommunicator, Communicator, Destination, Source};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use smallvec::SmallVec;

static LEFT: Count = -1;

const ENDED: &str = "MPI has ended: its `Universe` must outlive every use of a cluster";

/// A rank's end. Dropping it leaves.
pub(super) struct Channel(Shared);

/// `None` once it has been closed.
type Shared = Arc<Mutex<Option<Open>>>;

pub(super) struct Open {
    /// A duplicate, so that the user's own messages cannot cross with these.
    pub(super) communicator: SimpleCommunicator,
    state: State,
}

enum State {
    InUse,
    /// This rank has left with these sends, and has yet to receive the last round.
    Leaving(Vec<Request<'static, Count>>),
    /// The last round is over, and this rank left in it.
    Over(usize),
}

impl Channel {
    /// Collective.
    #[expect(
        clippy::arc_with_non_send_sync,
        reason = "MPI's handles are not `Send`"
    )]
    pub(super) fn new(communicator: &impl Communicator) -> Result<Self, String> {
        if mpi::environment::is_finalized() {
            return Err(ENDED.into());
        }
        let shared = Arc::new(Mutex::new(Some(Open {
            communicator: communicator.duplicate(),
            state: State::InUse,
        })));
        Registry::add(shared.clone());
        Ok(Self(shared))
    }

    pub(super) fn open(&self) -> Result<MappedMutexGuard<'_, Open>, String> {
        MutexGuard::try_map(self.0.lock(), Option::as_mut).map_err(|_| ENDED.into())
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        if let Ok(mut open) = self.open() {
            // The other ranks may be waiting in a collective of the user's.
            if std::thread::panicking() {
                open.communicator.abort(101);
            }
            open.leave();
        }
    }
}

impl Open {
    /// Sends each rank its number, which is not [`LEFT`], and receives each one's. Collective.
    pub(super) fn round(&mut self, sent: &[Count], received: &mut [Count]) -> Result<(), String> {
        if let State::InUse = self.state {
            received.copy_from_slice(sent);
            mpi::request::scope(|scope| {
                let sends: SmallVec<[_; 8]> = (self.others())
                    .map(|(rank, other)| other.immediate_send(scope, &sent[rank]))
                    .collect();
                for (rank, other) in self.others() {
                    other.receive_into(&mut received[rank]);
                }
                sends.into_iter().for_each(Request::wait_without_status);
            });
            if let Some(rank) = received.iter().position(|&number| number == LEFT) {
                self.state = State::Over(rank);
            }
        }
        match self.state {
            State::Over(rank) => Err(format!(
                "rank {rank} has dropped its cluster, perhaps by returning early with an error"
            )),
            _ => Ok(()),
        }
    }

    fn others(&self) -> impl Iterator<Item = (usize, impl Source + Destination)> {
        let own = self.communicator.rank();
        let ranks = (0..self.communicator.size()).filter(move |&rank| rank != own);
        ranks.map(|rank| (rank as usize, self.communicator.process_at_rank(rank)))
    }

    fn leave(&mut self) {
        if let State::InUse = self.state {
            let sends = (self.others()).map(|(_, other)| other.immediate_send(StaticScope, &LEFT));
            self.state = State::Leaving(sends.collect());
        }
    }

    /// Whether dropping it would not wait for another rank.
    fn is_done(&self) -> bool {
        match self.state {
            State::InUse => false,
            State::Leaving(_) => {
                (self.others()).all(|(_, other)| other.immediate_probe().is_some())
            }
            State::Over(_) => true,
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if let State::Leaving(sends) = std::mem::replace(&mut self.state, State::InUse) {
            for (_, other) in self.others() {
                other.receive::<Count>();
            }
            sends.into_iter().for_each(Request::wait_without_status);
        }
    }
}

/// An attribute of `MPI_COMM_SELF`, which `MPI_Finalize` drops first, while MPI still works.
#[derive(Default)]
struct Registry(Mutex<Vec<Shared>>);

impl CommAttribute for Registry {}

/// An attribute must have it, though this one is never copied.
impl Clone for Registry {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Registry {
    /// Also frees the channels that are done with, since MPI has only so many communicators.
    fn add(channel: Shared) {
        static INSTALL: Once = Once::new();
        let mut own = SimpleCommunicator::self_comm();
        INSTALL.call_once(|| own.set_attr(Self::default()));
        let mut channels = own.get_attr::<Self>().expect("it was installed").0.lock();
        channels.retain(|shared| {
            Arc::strong_count(shared) > 1 || !shared.lock().as_ref().is_some_and(Open::is_done)
        });
        channels.push(channel);
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let channels = self.0.get_mut().iter();
        let mut open: Vec<_> = channels.filter_map(|shared| shared.lock().take()).collect();
        // All are left before any is waited for, as another rank may be blocked in any of them.
        open.iter_mut().for_each(Open::leave);
    }
}
