//! Saving and loading four million pending PHOLD events, beside a plain write of the file.
//!
//! Two seconds are 477 ns an event. Each sample is a process of its own, so that its peak of
//! resident memory is its own too. That is read from `/proc`, and left out where there is none.

#![allow(unexpected_cfgs, reason = "the command's features mean nothing here")]

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use cotick::Simulation;
use cotick_benches::{Case, Sample};

#[path = "../../src/bin/cotick/phold/model.rs"]
#[allow(dead_code)]
mod model;

use model::{Delay, Node, Phold, digest};

const ENTITIES: u64 = 1 << 20;
const PENDING: u64 = 4 * ENTITIES;
const CHILD: &str = "--child";

fn megabytes(field: &str) -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

/// Prints the nanoseconds, the digest one step later, and what the memory came to.
fn child(action: &str, delay: Delay, threads: usize, path: &Path) {
    let phold = Phold::new(ENTITIES, delay);
    let mut simulation = (action == "save").then(|| phold.simulation(threads).unwrap());
    if let Some(simulation) = &mut simulation {
        // Long enough for most events to have a payload.
        simulation
            .run_until(phold.time_for(2.0 * PENDING as f64))
            .unwrap();
    }
    let before = megabytes("VmRSS:");
    let sample = Sample::of(|| {
        match &mut simulation {
            Some(simulation) => simulation.save(path).unwrap(),
            None => simulation = Some(Simulation::<Node, Phold>::load(path, threads).unwrap()),
        }
        PENDING
    });
    let memory = match (before, megabytes("VmHWM:"), megabytes("VmRSS:")) {
        (Some(before), Some(peak), Some(after)) => {
            format!("{before:.0} MiB before, {peak:.0} at the peak, {after:.0} after")
        }
        _ => String::new(),
    };

    let mut simulation = simulation.unwrap();
    assert_eq!(simulation.pending() as u64, PENDING);
    simulation
        .run_until(simulation.now() + phold.lookahead)
        .unwrap();
    let digest = digest(simulation.entities().map(|(_, node)| node));
    print!("{} {digest} {memory}", sample.elapsed.as_nanos());
}

fn in_child(action: &str, delay: Delay, threads: usize, path: &Path) -> Sample {
    let output = Command::new(std::env::current_exe().unwrap())
        .args([CHILD, action, &format!("{delay:?}"), &threads.to_string()])
        .arg(path)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let [nanos, digest, memory] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else {
        panic!("the child printed {text}")
    };
    let expected = path.with_extension("digest");
    if action == "save" {
        fs::write(expected, digest).unwrap();
    } else {
        assert_eq!(fs::read_to_string(expected).unwrap(), digest);
    }
    let elapsed = Duration::from_nanos(nanos.parse().unwrap());
    let size = fs::metadata(path).unwrap().len() >> 20;
    println!("  ({action} of {size} MiB in {elapsed:.2?}: {memory})");
    Sample {
        elapsed,
        operations: PENDING,
    }
}

fn case(delay: Delay, threads: usize, directory: &Path) -> Case {
    let path = directory.join(format!("{delay:?}-{threads}.cotick"));
    let on_file = |run: fn(Delay, usize, &Path) -> Sample| {
        let path = path.clone();
        move || {
            // A filter may have left the saving out.
            if !path.exists() {
                in_child("save", delay, threads, &path);
            }
            run(delay, threads, &path)
        }
    };
    let load = on_file(|delay, threads, path| in_child("load", delay, threads, path));
    let write = on_file(|_, _, path| copy(path));
    Case::new(format!("checkpoint/{delay:?}/threads={threads}").to_lowercase())
        .with("save", move || in_child("save", delay, threads, &path))
        .with("load", load)
        .with("write and sync the bytes", write)
}

fn copy(path: &Path) -> Sample {
    let bytes = fs::read(path).unwrap();
    let mut file = File::create(path.with_file_name("copy")).unwrap();
    Sample::of(|| {
        file.write_all(&bytes).unwrap();
        file.sync_all().unwrap();
        PENDING
    })
}

fn main() {
    let delays = [Delay::Tick, Delay::Continuous];
    if let [_, flag, action, delay, threads, path] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == CHILD
    {
        let delay = delays.iter().find(|known| format!("{known:?}") == *delay);
        let threads = threads.parse().unwrap();
        return child(action, *delay.unwrap(), threads, Path::new(path));
    }
    let directory = tempfile::tempdir().unwrap();
    let cases = delays.map(|delay| [1, 2].map(|threads| case(delay, threads, directory.path())));
    cotick_benches::run(cases.into_iter().flatten());
}
