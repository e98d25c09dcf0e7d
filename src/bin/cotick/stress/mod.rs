//! `cotick stress`. One thread runs the cases, while the main thread shows progress and watches for a hang.

mod case;
mod queues;
mod report;
mod watchdog;

use std::error::Error;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use case::{Case, Finding, Tally};
use report::Report;
use watchdog::Watchdog;

const LOOKS_PER_SECOND: u64 = 10;
/// How often over the run resident memory is written down.
const MEMORY_SAMPLES: u32 = 10;

#[derive(clap::Args, Clone)]
pub struct Options {
    /// How long to run
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    seconds: Duration,
    /// The seed of the workloads
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// The number of threads; some cases use up to four times as many [default: one for each core]
    #[arg(long, value_name = "P", value_parser = value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// Run only this case, as a violation printed it, over and over
    #[arg(long)]
    case: Option<Case>,
    /// Report a hang once a case has taken this many seconds, not counting time spent suspended
    #[arg(long, value_name = "S", default_value = "120", value_parser = seconds)]
    patience: Duration,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .filter(|seconds| !seconds.is_zero())
        .ok_or("expected a number of seconds above 0".into())
}

/// What the thread that runs the cases has got to.
#[derive(Default)]
struct Board {
    tally: Tally,
    begun: u64,
    current: Option<Case>,
    /// Set as soon as there is one, and again once it has been shrunk.
    finding: Option<Finding>,
}

pub fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let threads = options
        .threads
        .map_or_else(|| rayon::current_num_threads().min(256), usize::from);
    let board = Arc::new(Mutex::new(Board::default()));
    let (running, ended) = mpsc::channel::<()>();
    let start = Instant::now();
    // It is not scoped, since a hung case could never be joined.
    let runner = thread::spawn({
        let (options, board) = (options.clone(), board.clone());
        move || {
            let _running = running;
            run_cases(&options, threads, start, &board);
        }
    });

    let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {msg}")?;
    let bar = ProgressBar::new(1000).with_style(style);
    let look = Duration::from_millis(1000 / LOOKS_PER_SECOND);
    let mut watchdog = Watchdog::new(options.patience.div_duration_f64(look).ceil() as u64);
    let mut memory = Vec::new();
    let trouble = loop {
        let has_ended = ended.recv_timeout(look) != Err(RecvTimeoutError::Timeout);
        let share = start.elapsed().div_duration_f64(options.seconds).min(1.0);
        let resident = resident_megabytes();
        if memory.len() < (share * f64::from(MEMORY_SAMPLES)) as usize {
            memory.extend(resident);
        }
        if has_ended {
            break runner.join().err().map(|_| "the check panicked");
        }
        let Board { tally, begun, .. } = *board.lock();
        if watchdog.sees_hang(begun) {
            break Some("a hang: the case did not end within --patience");
        }
        let resident = resident.map_or(String::new(), |size| format!(", {size:.0} MB resident"));
        bar.set_position((share * 1000.0) as u64);
        bar.set_message(format!(
            "{} cases, {} operations{resident}",
            tally.cases,
            tally.operations()
        ));
    };
    bar.finish_and_clear();

    let Board {
        tally,
        current,
        finding,
        ..
    } = std::mem::take(&mut *board.lock());
    let finding = finding.or_else(|| {
        Some(Finding {
            case: current?,
            what: trouble?.into(),
        })
    });
    let report = Report {
        tally,
        threads,
        seconds: start.elapsed().as_secs_f64(),
        memory,
        failed: finding.as_ref().map(|finding| finding.case),
    };
    let text = if options.json {
        report.json(options.seed)
    } else {
        report.text()
    };
    writeln!(io::stdout(), "{text}")?;
    match finding {
        Some(Finding { case, what }) => {
            Err(format!("{what}\nTo run it again: cotick stress --case {case}").into())
        }
        None => Ok(()),
    }
}

fn run_cases(options: &Options, threads: usize, start: Instant, board: &Mutex<Board>) {
    let begin = |case| {
        let mut board = board.lock();
        board.begun += 1;
        board.current = Some(case);
    };
    let mut tally = Tally::default();
    while tally.cases == 0 || start.elapsed() < options.seconds {
        let case =
            (options.case).unwrap_or_else(|| Case::random(options.seed, tally.cases, threads));
        begin(case);
        if let Err(finding) = case.check(&mut tally) {
            board.lock().finding = Some(finding.clone());
            let least = finding.shrink(begin);
            board.lock().finding = Some(least);
            return;
        }
        board.lock().tally = tally;
    }
}

/// `None` where the system has no `/proc`.
fn resident_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    let kilobytes: f64 = line.split_whitespace().next()?.parse().ok()?;
    Some((kilobytes / 102.4).round() / 10.0)
}
