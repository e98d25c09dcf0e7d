//! Ranks that end early, and MPI that ends first. None of it may hang.

use cotick::mpi::environment::Universe;
use cotick::mpi::topology::SimpleCommunicator;
use cotick::mpi::traits::{Communicator, CommunicatorCollectives};
use cotick::{Cluster, Error, Outcome, Simulation, mpi, with_mpi};

use crate::{Clerk, Order, clerks};

#[track_caller]
fn assert_fails<V>(result: Result<V, Error>, text: &str) {
    let error = result.map(drop).unwrap_err().to_string();
    assert!(error.contains(text), "{error}");
}

pub fn a_rank_that_leaves_is_an_error_on_the_others(world: &SimpleCommunicator) {
    for leaver in 0..world.size() {
        let (mut cluster, _) = clerks(world, Order::Forward(None));
        cluster.run_until(1).unwrap();
        if world.rank() != leaver {
            let text = format!("rank {leaver} has dropped its cluster");
            assert_fails(cluster.run(), &text);
            assert_fails(cluster.gather(|_| ()), &text);
            assert_fails(cluster.step(), &text);
        }
        drop(cluster);
        world.barrier();
    }
}

/// Later clusters get the communicators of earlier ones, and must find no message left on them.
pub fn dropping_waits_for_no_one(world: &SimpleCommunicator) {
    for turn in 0..50 {
        let (mut cluster, _) = clerks(world, Order::Forward(None));
        assert_eq!((cluster.run(), cluster.events()), (Ok(Outcome::Empty), 1));
        let kept = (turn % world.size() == world.rank()).then_some(cluster);
        world.barrier();
        drop(kept);
    }
}

pub fn a_cluster_may_outlive_mpi(universe: Universe) {
    let world = universe.world();
    let (mut cluster, _) = clerks(&world, Order::Forward(None));
    if world.rank() == 1 {
        assert_fails(cluster.run(), "has dropped its cluster");
    }
    drop(universe);
    assert_fails(cluster.run(), "MPI has ended");
    assert_fails(cluster.gather(|_| ()), "MPI has ended");
    let another = Cluster::new(Simulation::new(), &world, 1, |_| Clerk);
    assert_fails(another, "MPI has ended");
}

/// These start MPI in their own way, so each is a job of its own, on two ranks. `.ci/run` checks
/// its status and its output.
pub fn run(name: &str) {
    let cluster = |threads, world: &SimpleCommunicator| {
        Cluster::new(Simulation::new().threads(threads), world, 4, |_| Clerk)
    };
    match name {
        "one-thread" => {
            let universe = mpi::initialize().unwrap();
            let world = universe.world();
            let threads = 1 + world.rank() as usize;
            assert_fails(cluster(threads, &world), "initialized for one thread");
            cluster(1, &world).unwrap().run().unwrap();
            println!("threads were refused");
        }
        "common-error" => {
            assert_eq!(with_mpi(|_| Err::<(), _>("no input")), Err("no input"));
            println!("the error was returned");
        }
        _ => drop(with_mpi(|world| match (name, world.rank()) {
            ("early-error", 1) => Err("no input".to_owned()),
            ("panic", 1) => panic!("planted"),
            _ => cluster(1, world).map_err(|error| error.to_string()),
        })),
    }
}
