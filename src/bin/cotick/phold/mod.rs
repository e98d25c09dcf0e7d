//! `cotick phold`.

mod model;
mod serial;

use std::error::Error;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};

use model::{Delay, Phold, digest};
use serial::{Buckets, Heap, Queue, SerialLoop};

/// About 100 GB of events. More is taken for a slip of the finger.
const MOST_PENDING: u64 = 1 << 32;
/// The steps of the progress bar.
const STEPS: u64 = 100;

#[derive(clap::Args)]
pub struct Options {
    /// The number of entities
    #[arg(long, value_name = "N", default_value_t = 65_536, value_parser = value_parser!(u64).range(1..=1 << 32))]
    entities: u64,
    /// The events that each entity starts with
    #[arg(long, value_name = "K", default_value_t = 4)]
    events: u64,
    /// How delays are drawn
    #[arg(long, value_enum, default_value_t = Delay::Tick)]
    delay: Delay,
    /// The least delay [default: 1 for tick, 100000000 for continuous]
    #[arg(long, value_name = "L", value_parser = value_parser!(u64).range(..1 << 63))]
    lookahead: Option<u64>,
    /// Extra rounds of hashing for each event; 400 take one to two microseconds
    #[arg(long, value_name = "W", default_value_t = 0)]
    work: u64,
    /// Only the first eighth of the entities do the extra work
    #[arg(long)]
    skew: bool,
    /// Run every event before this time [default: enough for a few seconds]
    #[arg(long, value_name = "T")]
    until: Option<u64>,
    /// The seed of the entities' random numbers
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "P", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Run only the engine, on P threads, and print one line of JSON
    #[arg(long)]
    json: bool,
}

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
    let &Options {
        entities,
        events,
        delay,
        work,
        skew,
        seed,
        ..
    } = options;
    if entities.saturating_mul(events) > MOST_PENDING {
        return Err(
            format!("--entities times --events is over the limit of {MOST_PENDING}").into(),
        );
    }
    let defaults = Phold::new(entities, delay);
    let lookahead = options.lookahead.unwrap_or(defaults.lookahead);
    let phold = Phold {
        events,
        lookahead,
        work,
        skew,
        seed,
        ..defaults
    };
    let until = options
        .until
        .unwrap_or_else(|| phold.time_for(16e6 / (1.0 + work as f64 / 16.0)));
    let threads = options
        .threads
        .map_or_else(rayon::current_num_threads, usize::from);
    if !options.json {
        return compare(phold, until, threads);
    }
    let Tally {
        events,
        digest,
        elapsed,
    } = run_engine(phold, until, threads, &ProgressBar::hidden())?;
    let seconds = elapsed.as_secs_f64();
    let json = format!(
        r#"{{"events": {events}, "digest": "{digest:016x}", "seconds": {seconds:.6}, "threads": {threads}}}"#
    );
    Ok(writeln!(io::stdout(), "{json}")?)
}

fn compare(phold: Phold, until: u64, threads: usize) -> Result<(), Box<dyn Error>> {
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

    let bar = ProgressBar::new(STEPS).with_style(ProgressStyle::with_template(
        "{msg:24} {bar:40} {percent}%",
    )?);
    let start = |name: &str| {
        bar.reset();
        bar.set_message(name.to_owned());
        name.to_owned()
    };
    let mut rows = vec![
        (
            start("serial BinaryHeap"),
            run_serial::<Heap>(phold, until, &bar)?,
        ),
        (
            start("serial BTreeMap buckets"),
            run_serial::<Buckets>(phold, until, &bar)?,
        ),
        (
            start("cotick, 1 thread"),
            run_engine(phold, until, 1, &bar)?,
        ),
    ];
    if threads > 1 {
        rows.push((
            start(&format!("cotick, {threads} threads")),
            run_engine(phold, until, threads, &bar)?,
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
    phold: Phold,
    until: u64,
    threads: usize,
    bar: &ProgressBar,
) -> Result<Tally, cotick::Error> {
    let mut simulation = phold.simulation(threads)?;
    let elapsed = in_steps(until, bar, |time| simulation.run_until(time).map(drop))?;
    let digest = digest(simulation.entities().map(|(_, node)| node));
    Ok(Tally {
        events: simulation.stats().events,
        digest,
        elapsed,
    })
}

fn run_serial<Q: Queue>(
    phold: Phold,
    until: u64,
    bar: &ProgressBar,
) -> Result<Tally, cotick::Error> {
    let mut serial = SerialLoop::<Q>::new(phold);
    let elapsed = in_steps(until, bar, |time| {
        serial.run_until(time);
        Ok(())
    })?;
    Ok(Tally {
        events: serial.events,
        digest: digest(&serial.nodes),
        elapsed,
    })
}

/// Runs up to `until`, pausing to move the bar if it is shown, and returns the time spent running.
fn in_steps(
    until: u64,
    bar: &ProgressBar,
    mut run_until: impl FnMut(u64) -> Result<(), cotick::Error>,
) -> Result<Duration, cotick::Error> {
    let mut elapsed = Duration::ZERO;
    for step in if bar.is_hidden() { STEPS } else { 1 }..=STEPS {
        let start = Instant::now();
        run_until((u128::from(until) * u128::from(step) / u128::from(STEPS)) as u64)?;
        elapsed += start.elapsed();
        bar.set_position(step);
    }
    Ok(elapsed)
}
