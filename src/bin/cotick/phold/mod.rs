//! `cotick phold`.

#[cfg(feature = "mpi")]
mod cluster;
mod memory;
mod model;
mod options;
mod queues;
mod serial;

use std::error::Error;
use std::io::{self, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

use cotick::Simulation;
use indicatif::{ProgressBar, ProgressStyle};

use model::{Node, Phold, digest};
pub use options::Options;
use queues::{Buckets, Heap, Queue};
use serial::{Event, SerialLoop};

/// The steps of the progress bar.
const STEPS: u64 = 100;

/// What a run came to.
struct Tally {
    events: u64,
    digest: u64,
    /// Without the set-up.
    elapsed: Duration,
}

impl Tally {
    fn rate(&self) -> f64 {
        self.events as f64 / self.elapsed.as_secs_f64()
    }
}

pub fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    if options.mpi {
        #[cfg(feature = "mpi")]
        return cluster::run(options);
        #[cfg(not(feature = "mpi"))]
        return Err("--mpi needs a build with `--features harness,mpi`".into());
    }
    let threads = options.threads();
    options.check_save()?;
    let simulation = if let Some(path) = &options.resume {
        let simulation = Simulation::<Node, Phold>::load(path, threads)
            .map_err(|error| format!("cannot resume from {}: {error}", path.display()))?;
        options.agree_with(simulation.world())?;
        simulation
    } else {
        let phold = options.model()?;
        let until = options.until(&phold, 0)?;
        if !options.json && options.save.is_none() {
            memory::check(&phold, memory::SERIAL_EVENT, 1)?;
            return compare(phold, until, options);
        }
        memory::check(&phold, memory::ENGINE_EVENT, 1)?;
        phold.simulation(threads)?
    };

    let mut simulation = options.apply(simulation);
    let until = options.until(simulation.world(), simulation.now())?;
    let bar = if options.json {
        ProgressBar::hidden()
    } else {
        progress_bar()?.with_message("cotick")
    };
    let tally = run_engine(&mut simulation, until, &bar)?;
    bar.finish_and_clear();
    // Saved first, so that a closed output cannot cost the run.
    if let Some(path) = &options.save {
        simulation
            .save(path)
            .map_err(|error| format!("cannot save to {}: {error}", path.display()))?;
    }
    Ok(print(options, until, &tally)?)
}

fn print(options: &Options, until: u64, tally: &Tally) -> io::Result<()> {
    let Tally {
        events,
        digest,
        elapsed,
    } = tally;
    let (seconds, threads) = (elapsed.as_secs_f64(), options.threads());
    let mut out = io::stdout();
    if options.json {
        writeln!(
            out,
            r#"{{"events": {events}, "digest": "{digest:016x}", "seconds": {seconds:.6}, "threads": {threads}}}"#
        )
    } else {
        writeln!(
            out,
            "PHOLD at time {until}: {events} events since the start, digest {digest:016x}; this run took {seconds:.3} s"
        )
    }
}

fn progress_bar() -> Result<ProgressBar, Box<dyn Error>> {
    let style = ProgressStyle::with_template("{msg:24} {bar:40} {percent}%")?;
    Ok(ProgressBar::new(STEPS).with_style(style))
}

fn compare(phold: Phold, until: u64, options: &Options) -> Result<(), Box<dyn Error>> {
    let Phold {
        entities,
        events,
        delay,
        lookahead,
        work,
        ..
    } = phold;
    let delay = format!("{delay:?}").to_lowercase();
    let mut out = io::stdout();
    writeln!(
        out,
        "PHOLD: {entities} entities, {events} events each, {delay} delays, lookahead {lookahead}, work {work}, until {until}\n"
    )?;

    let bar = progress_bar()?;
    let start = |name: &str| {
        bar.reset();
        bar.set_message(name.to_owned());
        name.to_owned()
    };
    let mut rows = vec![
        (
            start("serial BinaryHeap"),
            run_serial::<Heap<_>>(phold, until, &bar)?,
        ),
        (
            start("serial BTreeMap buckets"),
            run_serial::<Buckets<_>>(phold, until, &bar)?,
        ),
        (
            start("cotick, 1 thread"),
            run_engine(&mut phold.simulation(1)?, until, &bar)?,
        ),
    ];
    let threads = options.threads();
    if threads > 1 {
        rows.push((
            start(&format!("cotick, {threads} threads")),
            run_engine(&mut options.apply(phold.simulation(threads)?), until, &bar)?,
        ));
    }
    bar.finish_and_clear();

    let best_serial = rows[0].1.rate().max(rows[1].1.rate());
    writeln!(
        out,
        "{:24} {:>12} {:>9} {:>11} {:>7}  digest",
        "", "events", "seconds", "M events/s", "speed"
    )?;
    for (name, tally) in &rows {
        let (seconds, rate) = (tally.elapsed.as_secs_f64(), tally.rate());
        let speed = if best_serial > 0.0 {
            format!("{:.2}x", rate / best_serial)
        } else {
            "-".into()
        };
        writeln!(
            out,
            "{name:24} {:>12} {seconds:>9.3} {:>11.1} {speed:>7}  {:016x}",
            tally.events,
            rate / 1e6,
            tally.digest
        )?;
    }
    if rows[2..]
        .iter()
        .any(|(_, tally)| tally.digest != rows[2].1.digest)
    {
        return Err("cotick's digests differ, which is a bug in cotick".into());
    }
    writeln!(
        out,
        "\nSpeed is against the faster serial loop. Those loops order equal times in their own way,"
    )?;
    Ok(writeln!(
        out,
        "so their digests can differ. cotick's is the same on any number of threads."
    )?)
}

fn run_engine(
    simulation: &mut Simulation<Node, Phold>,
    until: u64,
    bar: &ProgressBar,
) -> Result<Tally, cotick::Error> {
    let elapsed = in_steps(simulation.now()..until, bar, |time| {
        simulation.run_until(time).map(drop)
    })?;
    let digest = digest(simulation.entities().map(|(_, node)| node));
    Ok(Tally {
        events: simulation.stats().events,
        digest,
        elapsed,
    })
}

fn run_serial<Q: Queue<Event>>(
    phold: Phold,
    until: u64,
    bar: &ProgressBar,
) -> Result<Tally, cotick::Error> {
    let mut serial = SerialLoop::<Q>::new(phold);
    let elapsed = in_steps(0..until, bar, |time| {
        serial.run_until(time);
        Ok(())
    })?;
    Ok(Tally {
        events: serial.events,
        digest: digest(&serial.nodes),
        elapsed,
    })
}

/// Runs through `times`, pausing to move the bar if it is shown, and returns the time spent running.
fn in_steps(
    times: Range<u64>,
    bar: &ProgressBar,
    mut run_until: impl FnMut(u64) -> Result<(), cotick::Error>,
) -> Result<Duration, cotick::Error> {
    let mut elapsed = Duration::ZERO;
    for step in if bar.is_hidden() { STEPS } else { 1 }..=STEPS {
        let part = u128::from(times.end - times.start) * u128::from(step) / u128::from(STEPS);
        let start = Instant::now();
        run_until(times.start + part as u64)?;
        elapsed += start.elapsed();
        bar.set_position(step);
    }
    Ok(elapsed)
}
