//! Starts and ends MPI around a program.

use std::fmt::Display;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

/// A rank that failed gives the others this many pauses to end too.
const PAUSES: u32 = 300;
const PAUSE: Duration = Duration::from_millis(10);

/// Starts MPI with support for threads, runs `program` on this rank with the communicator of all
/// ranks, and ends MPI. [`Cluster`](crate::Cluster) has an example.
///
/// Ending MPI waits for every rank, so in plain MPI one that returns early leaves the job hanging,
/// with its error unseen. Here, if `program` fails and the other ranks have not ended within about
/// three seconds, the error is printed and the job is aborted. A panic aborts it at once.
///
/// # Errors
///
/// That of `program`, if all ranks have ended.
///
/// # Panics
///
/// If MPI has been started before in this process.
pub fn with_mpi<T, E: Display>(
    program: impl FnOnce(&SimpleCommunicator) -> Result<T, E>,
) -> Result<T, E> {
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).expect("MPI can be started only once");
    let world = universe.world();
    // The program's collectives cannot cross with the barrier on a duplicate.
    let ranks = world.duplicate();
    let Ok(result) = catch_unwind(AssertUnwindSafe(|| program(&world))) else {
        world.abort(101)
    };
    let mut all_ended = ranks.immediate_barrier();
    let Err(error) = &result else {
        all_ended.wait();
        return result;
    };
    for _ in 0..PAUSES {
        match all_ended.test() {
            Ok(_) => return result,
            Err(pending) => all_ended = pending,
        }
        std::thread::sleep(PAUSE);
    }
    let _ = writeln!(io::stderr(), "error on rank {}: {error}", world.rank());
    world.abort(1)
}
