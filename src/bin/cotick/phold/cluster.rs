//! `cotick phold --mpi`.

use std::error::Error;
use std::time::Instant;

use cotick::Cluster;
use cotick::mpi::collective::SystemOperation;
use cotick::mpi::traits::{Communicator, CommunicatorCollectives};

use super::model::digest;
use super::{Options, Tally, memory, print};

/// Rank 0 alone prints, even an error. The others then just fail.
pub fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let result = cotick::with_mpi(|world| {
        run_on(options, world).inspect_err(|error| {
            // Before MPI ends, which waits for all ranks: mpirun kills them when the first one fails.
            if world.rank() == 0 {
                eprintln!("error: {error}");
            }
        })
    });
    if result.is_err() {
        std::process::exit(1);
    }
    Ok(())
}

fn run_on(options: &Options, world: &impl Communicator) -> Result<(), Box<dyn Error>> {
    let phold = options.model()?;
    let until = options.until(&phold, 0)?;
    let fits = memory::check(&phold, memory::ENGINE_EVENT, world.size() as u64);
    // Ranks may have different amounts free, and one that went on alone would wait for ever.
    let mut all_fit = false;
    world.all_reduce_into(&fits.is_ok(), &mut all_fit, SystemOperation::logical_and());
    fits?;
    if !all_fit {
        return Err("another rank has too little memory for its share of the model".into());
    }
    let settings = options.apply(phold.settings(options.threads()));
    let mut cluster = Cluster::new(settings, world, phold.entities, |id| phold.node(id))?;
    phold.start(cluster.ids(), cluster.local_mut())?;
    world.barrier();

    let start = Instant::now();
    cluster.run_until(until)?;
    let elapsed = start.elapsed();
    let Some(nodes) = cluster.gather(|node| *node)? else {
        return Ok(());
    };
    let tally = Tally {
        events: cluster.events(),
        digest: digest(&nodes),
        elapsed,
    };
    Ok(print(options, until, &tally)?)
}
