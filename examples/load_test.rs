//! An open-loop load generator: requests go out when they are due, however slow the service is.
//!
//! ```text
//! cargo run --release --example load_test -- --rate 5000 --seconds 2 --stall-ms 100
//! ```
//!
//! Latency counts from when a request was due, so a stall shows in every request that it held up.
//! `service_p99_us` counts from when the service took the request, which hides nearly all of it.

mod common;

use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use cotick::realtime::{Checksum, Pacer, Rate, WithHandler};
use cotick::{Executor, Nanos, at};
use hdrhistogram::Histogram;

use common::{Arguments, Fallible, Summary};

const USAGE: &str = "load_test [--rate PER_SECOND] [--seconds S] [--users N] \
                     [--service-us US] [--stall-ms MS] [--threads P] [--json]";

enum Event {
    /// A user's `n`th request.
    Request {
        user: u32,
        n: u64,
    },
    End,
}

fn main() -> ExitCode {
    common::summarize(USAGE, start)
}

fn start(arguments: &mut Arguments) -> Fallible<Summary> {
    let rate: f64 = arguments.take("rate")?.unwrap_or(5000.0);
    let seconds = Duration::try_from_secs_f64(arguments.take("seconds")?.unwrap_or(2.0));
    let length = Nanos::new(seconds.map_err(|error| format!("--seconds: {error}"))?)?;
    let users: u32 = arguments.take("users")?.unwrap_or(1000);
    let service = Service {
        work: Duration::from_micros(arguments.take("service-us")?.unwrap_or(20)),
        stall: Duration::from_millis(arguments.take("stall-ms")?.unwrap_or(0)),
        stall_at: length.as_duration() / 2,
    };
    let threads = arguments.threads()?;
    if !(rate > 0.0 && rate <= 1e9) {
        return Err(format!("--rate must be above 0 and at most 1e9, but is {rate}").into());
    } else if !(1..=10_000_000).contains(&users) {
        return Err(format!("--users must be 1 to 10000000, but is {users}").into());
    }
    arguments.finish()?;

    // Each user is a Poisson process. The next request never waits for the last one's answer.
    let next = move |user: u32, n: u64, now: Nanos| {
        let uniform = ((Checksum::of([user.into(), n]) >> 11) + 1) as f64 / (1_u64 << 53) as f64;
        let gap = -uniform.ln() * f64::from(users) / rate * 1e9;
        let due = Nanos::from_nanos(now.as_nanos().saturating_add(gap as u64));
        (Event::Request { user, n }, at(due))
    };
    let mut executor = Executor::default().threads(threads);
    for user in 0..users {
        let (request, due) = next(user, 0, Nanos::default());
        executor
            .schedule(request, due)
            .map_err(|refused| refused.error)?;
    }
    executor.queue().enqueue(Event::End, length);

    let (requests, inbox) = mpsc::channel();
    let users = WithHandler::new(executor, move |event, cx| match event {
        Event::Request { user, n } => {
            let sent = requests.send(cx.now().as_duration());
            sent.expect("the service outlives the generator");
            let (request, due) = next(user, n + 1, cx.now());
            cx.schedule(request, due);
        }
        Event::End => cx.stop(),
    });
    let mut generator = Pacer::free(users, Rate::REAL_TIME);
    // The pacer's clock starts a moment after this one, so no latency is understated.
    let origin = Instant::now();
    let service = thread::spawn(move || service.run(&inbox, origin));
    while generator.tick()?.is_some() {}
    let max_late = generator.report().max_late;
    drop(generator);

    let [latency, service] = service.join().expect("the service does not panic");
    Ok(Summary::default()
        .with("requests", latency.len())
        .with("p50_us", latency.value_at_quantile(0.5))
        .with("p90_us", latency.value_at_quantile(0.9))
        .with("p99_us", latency.value_at_quantile(0.99))
        .with("p999_us", latency.value_at_quantile(0.999))
        .with("max_us", latency.max())
        .with("service_p99_us", service.value_at_quantile(0.99))
        .with("sent_late_max_us", max_late.as_micros()))
}

/// One thread that works on one request at a time, and stalls once.
struct Service {
    work: Duration,
    stall: Duration,
    stall_at: Duration,
}

impl Service {
    /// Returns the microseconds to each answer: from when it was due, and from when it was taken.
    fn run(mut self, requests: &Receiver<Duration>, origin: Instant) -> [Histogram<u64>; 2] {
        let mut histograms = [(); 2].map(|()| Histogram::new(3).expect("3 digits are in range"));
        for due in requests {
            let taken = origin.elapsed();
            if due >= self.stall_at {
                thread::sleep(std::mem::take(&mut self.stall));
            }
            while origin.elapsed() - taken < self.work {
                std::hint::spin_loop();
            }
            let answered = origin.elapsed();
            for (histogram, since) in histograms.iter_mut().zip([due, taken]) {
                let micros = (answered - since).as_micros() as u64;
                histogram.record(micros).expect("the histogram grows");
            }
        }
        histograms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(line: &str) -> Fallible<serde_json::Value> {
        let summary = start(&mut Arguments::parse(USAGE, line.split(' '))?)?;
        Ok(serde_json::from_str(&summary.render(true))?)
    }

    #[test]
    fn a_stall_holds_no_request_back_and_shows_in_the_latency() {
        let smooth = run("--rate 4000 --seconds 0.25 --threads 1").unwrap();
        let stalled = run("--rate 4000 --seconds 0.25 --threads 3 --stall-ms 200").unwrap();
        assert!((900..1100).contains(&smooth["requests"].as_u64().unwrap()));
        assert_eq!(stalled["requests"], smooth["requests"]);
        // The fifth of the requests that are due in the stall's first 50 ms wait for the rest of it.
        assert!(stalled["p90_us"].as_u64() > Some(150_000), "{stalled}");
    }

    #[test]
    fn bad_options_are_named() {
        for line in ["--rate 0", "--rate NaN", "--seconds -1", "--users 0"] {
            let error = run(line).unwrap_err().to_string();
            assert!(
                error.starts_with(line.split(' ').next().unwrap()),
                "{error}"
            );
        }
    }
}
