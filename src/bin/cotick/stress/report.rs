//! What `cotick stress` prints at the end.

use cotick::oracle::plain::Seen;

use super::case::{Case, Tally};

pub struct Report {
    pub tally: Tally,
    pub threads: usize,
    pub seconds: f64,
    /// Resident megabytes, at even steps.
    pub memory: Vec<f64>,
    pub failed: Option<Case>,
}

impl Report {
    fn unreached(&self) -> Vec<String> {
        let unreached = Seen::ALL
            .iter()
            .filter(|&&seen| !self.tally.engine.coverage.has(seen));
        unreached.map(|seen| format!("{seen:?}")).collect()
    }

    pub fn json(&self, seed: u64) -> String {
        let Self {
            tally,
            threads,
            seconds,
            memory,
            failed,
        } = self;
        let fields = [
            ("operations", tally.operations().to_string()),
            ("violations", u8::from(failed.is_some()).to_string()),
            ("seconds", format!("{seconds:.3}")),
            ("threads", threads.to_string()),
            ("seed", seed.to_string()),
            ("cases", tally.cases.to_string()),
            ("queue_calls", tally.calls.to_string()),
            ("engine_events", tally.engine.events.to_string()),
            (
                "parallel_windows",
                tally.engine.parallel_windows.to_string(),
            ),
            ("rebalances", tally.engine.rebalances.to_string()),
            ("unreached", format!("{:?}", self.unreached())),
            ("resident_mb", format!("{memory:?}")),
            (
                "case",
                failed.map_or("null".into(), |case| format!("\"{case}\"")),
            ),
        ];
        let fields = fields.map(|(name, value)| format!("\"{name}\": {value}"));
        format!("{{{}}}", fields.join(", "))
    }

    pub fn text(&self) -> String {
        let Self {
            tally,
            threads,
            seconds,
            ..
        } = self;
        let (
            operations,
            Tally {
                cases,
                calls,
                engine,
            },
        ) = (tally.operations(), tally);
        let rate = operations as f64 / seconds / 1e6;
        let reached = Seen::ALL.len() - self.unreached().len();
        [
            format!("{operations} operations checked in {seconds:.1} s on {threads} threads, {rate:.2} million a second, in {cases} cases"),
            format!("  queue:   {calls} calls"),
            format!("  engine:  {} events, {} parallel windows, {reached} of {} situations reached", engine.events, engine.parallel_windows, Seen::ALL.len()),
            format!("  memory:  {:?} MB resident", self.memory),
            (if self.failed.is_some() { "1 violation" } else { "no violation" }).into(),
        ]
        .join("\n")
    }
}
