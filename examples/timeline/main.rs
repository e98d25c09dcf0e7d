//! Records a timeline with a track for each worker, to open in <https://ui.perfetto.dev>.
//!
//! ```text
//! cargo run --release --features tracing --example timeline -- TRACE.json [--threads P]
//! ```
//!
//! With the `tracing` feature, the engine opens a `window` span for each worker's share of a
//! window, a `serial` span for each batch of serial events, and a `rebalance` span for each move
//! of entities. A gap in a track is time spent waiting: here, for the worker that has the costly
//! entities until the engine evens them out, and for the serial events.
//!
//! For a model of your own, copy `recorder.rs` and the lines of `record`.

#[path = "../common/mod.rs"]
mod common;
mod recorder;

use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use cotick::{Context, Entity, EntityId, Error, Simulation, after};
use tracing_subscriber::layer::SubscriberExt;

use common::Fallible;
use recorder::Recorder;

fn main() -> ExitCode {
    common::run("timeline TRACE.json [--threads P]", |arguments| {
        let path = arguments.operand("TRACE.json")?;
        let threads = arguments.threads()?;
        arguments.finish()?;
        let name = Path::new(&path).display();
        let file = File::create(&path).map_err(|error| format!("{name}: {error}"))?;
        let mut simulation = model(512)?.threads(threads);
        record(&mut simulation, 400, BufWriter::new(file))?;
        common::note(simulation.stats());
        common::note(format_args!("Open {name} in https://ui.perfetto.dev"));
        Ok(())
    })
}

fn record(simulation: &mut Simulation<Load>, until: u64, out: impl Write) -> Fallible {
    let recorder = Recorder::new();
    // It must be the global subscriber, or the pool's threads would not see it.
    let subscriber = tracing_subscriber::registry().with(recorder.clone());
    tracing::subscriber::set_global_default(subscriber)?;
    simulation.run_until(until)?;
    Ok(recorder.write(out)?)
}

/// An entity that does this many steps of work at each tick.
struct Load(u32);

impl Load {
    fn work(&self) {
        (0..self.0).for_each(|step| _ = black_box(step));
    }
}

impl Entity for Load {
    type Event = ();

    fn handle(&mut self, (): (), _: &mut Context<Self>) {
        self.work();
    }

    fn handle_serial((): (), simulation: &mut Simulation<Self>) -> Result<(), Error> {
        simulation.entities().for_each(|(_, load)| load.work());
        Ok(())
    }
}

/// The first quarter of the entities cost most, and a serial event visits all at every 50th tick.
fn model(entities: u64) -> Result<Simulation<Load>, Error> {
    let mut simulation = Simulation::new();
    simulation.extend((0..entities).map(|id| Load(if id < entities / 4 { 4000 } else { 500 })));
    for id in (0..entities).map(EntityId::new) {
        simulation.send_periodic(id, (), 0, 1)?;
    }
    simulation.send_periodic(EntityId::SERIAL, (), after(25), 50)?;
    Ok(simulation)
}

#[test]
fn the_trace_has_a_named_track_for_each_worker_and_for_serial_events() {
    let simulation = model(12).unwrap().threads(3);
    let mut simulation = simulation.placement(cotick::Placement::Even);
    let mut json = Vec::new();
    record(&mut simulation, 100, &mut json).unwrap();

    let events: Vec<serde_json::Value> = serde_json::from_slice(&json).unwrap();
    let of_kind = |kind| events.iter().filter(move |event| event["ph"] == kind);
    let mut tracks = Vec::new();
    for track in of_kind("M") {
        let (mut slices, mut free_from) = (0, 0.0);
        for slice in of_kind("X").filter(|slice| slice["tid"] == track["tid"]) {
            let [start, length] = ["ts", "dur"].map(|key| slice[key].as_f64().unwrap());
            assert!(start >= free_from && length > 0.0, "{slice}");
            assert!(slice["args"]["time"].is_string(), "{slice}");
            (slices, free_from) = (slices + 1, start + length);
        }
        tracks.push((track["args"]["name"].as_str().unwrap(), slices));
    }
    let workers = ["worker 0", "worker 1", "worker 2"].map(|name| (name, 100));
    assert_eq!(tracks, [&[("between windows", 3)], &workers[..]].concat());
    let between = of_kind("X")
        .filter_map(|slice| slice["name"].as_str())
        .filter(|&name| name != "window");
    assert!(between.eq(["rebalance", "serial", "serial"]));
}
