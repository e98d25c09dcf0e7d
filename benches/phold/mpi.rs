//! PHOLD on two single-threaded ranks of this machine, beside one thread and the serial loops.
//!
//! It needs Open MPI, and a `cotick` command that was built with it:
//!
//! ```text
//! cargo build --release --features harness,mpi
//! COTICK_MPI=$PWD/target/release/cotick cargo bench -p cotick-benches --bench phold -- mpi/
//! ```
//!
//! The targets are 1.7x one thread with work, and 1x the best serial loop without.

use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

use cotick_benches::{Case, Referee, Sample};

use crate::Run;
use crate::model::{Delay, Phold};
use crate::queues::{Buckets, Heap};

/// Shared memory between the ranks, and the loopback interface to start them.
const MPIRUN: &str =
    "--allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n 2";

/// Runs `cotick phold` on one thread, and takes the command's own time, which leaves out the set-up.
fn sample(command: &mut Command, referee: &Referee) -> Sample {
    let output = command.output();
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {output:?}");
    let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let digest = json["digest"].as_str().unwrap();
    referee.check(0, u64::from_str_radix(digest, 16).unwrap());
    Sample {
        elapsed: Duration::from_secs_f64(json["seconds"].as_f64().unwrap()),
        operations: json["events"].as_u64().unwrap(),
    }
}

fn case(cotick: &OsStr, Run { phold, events }: Run) -> Case {
    let Phold { entities, work, .. } = phold;
    let delay = format!("{:?}", phold.delay).to_lowercase();
    let until = phold.time_for(events);
    let line = format!(
        "phold --json --threads 1 --entities {entities} --delay {delay} --work {work} --until {until}"
    );
    let (mut ranks, mut alone) = (Command::new("mpirun"), Command::new(cotick));
    ranks.args(MPIRUN.split(' ')).arg(cotick);
    ranks.args(line.split(' ')).arg("--mpi");
    alone.args(line.split(' '));
    let referee = Referee::default();
    let run = |mut command| {
        let referee = referee.clone();
        move || sample(&mut command, &referee)
    };
    Case::new(format!("mpi/{delay}/work-{work}"))
        .with("cotick, 2 ranks", run(ranks))
        .with("cotick, 1 thread", run(alone))
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let Some(cotick) = std::env::var_os("COTICK_MPI") else {
        eprintln!("(no mpi/ cases, as COTICK_MPI does not name a cotick command with MPI)");
        return cases;
    };
    for (delay, buckets_share) in [(Delay::Tick, 1.0), (Delay::Continuous, 0.1)] {
        let phold = Phold::new(65_536, delay);
        let heavy = Run {
            phold: Phold { work: 400, ..phold },
            events: 4e5,
        };
        cases.push(case(&cotick, heavy));
        let run = Run { phold, events: 8e6 };
        cases.push(
            case(&cotick, run)
                .with("BinaryHeap", run.serial::<Heap<_>>(0.1))
                .with("BTreeMap buckets", run.serial::<Buckets<_>>(buckets_share)),
        );
    }
    cases
}
