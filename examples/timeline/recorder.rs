//! A `tracing` layer that writes the engine's spans in the Trace Event format, which Perfetto reads.
//!
//! General layers such as `tracing-chrome` work too, but draw a track for each thread. A worker is
//! a share of the entities that any thread may run, so this one goes by the span's `worker` field.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use tracing::Subscriber;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// Keeps every slice in memory until it is written, so record a short stretch of a long run.
#[derive(Clone)]
pub struct Recorder {
    origin: Instant,
    slices: Arc<Mutex<Vec<Slice>>>,
}

#[derive(Default)]
struct Slice {
    name: &'static str,
    /// `None` for serial events and rebalancing.
    worker: Option<u64>,
    /// The simulated time.
    time: String,
    start: Duration,
    end: Duration,
}

impl Recorder {
    pub fn new() -> Self {
        Self {
            origin: Instant::now(),
            slices: Arc::default(),
        }
    }

    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let slices = self.slices.lock();
        // Thread ids start at 1, since 0 can stand for the idle task.
        let track = |worker: Option<u64>| worker.map_or(1, |worker| worker + 2);
        let micros = |time: Duration| time.as_secs_f64() * 1e6;

        let workers: BTreeSet<_> = slices.iter().map(|slice| slice.worker).collect();
        let names = workers.into_iter().map(|worker| {
            let name = worker.map_or("between windows".into(), |n| format!("worker {n}"));
            json!({
                "ph": "M", "name": "thread_name", "pid": 1, "tid": track(worker),
                "args": { "name": name },
            })
        });
        let bars = slices.iter().map(|slice| {
            json!({
                "ph": "X", "name": slice.name, "pid": 1, "tid": track(slice.worker),
                "ts": micros(slice.start), "dur": micros(slice.end - slice.start),
                "args": { "time": slice.time },
            })
        });
        serde_json::to_writer(&mut out, &Vec::from_iter(names.chain(bars)))?;
        out.flush()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, cx: Context<S>) {
        if attributes.metadata().target().starts_with("cotick::")
            && let Some(span) = cx.span(id)
        {
            let mut slice = Slice {
                name: span.name(),
                start: self.origin.elapsed(),
                ..Slice::default()
            };
            attributes.record(&mut slice);
            span.extensions_mut().insert(slice);
        }
    }

    fn on_close(&self, id: Id, cx: Context<S>) {
        if let Some(span) = cx.span(&id)
            && let Some(slice) = span.extensions_mut().remove::<Slice>()
        {
            let end = self.origin.elapsed();
            self.slices.lock().push(Slice { end, ..slice });
        }
    }
}

impl Visit for Slice {
    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.name() == "worker" {
            self.worker = Some(value);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if field.name() == "time" {
            self.time = format!("{value:?}");
        }
    }
}
