//! The default mode: criterion's statistics over each contender's time for one operation.

use std::time::Duration;

use criterion::{Criterion, SamplingMode};

use crate::Case;

pub fn run(cases: Vec<Case>) {
    // A sample is a whole workload with its own set-up: one warms up, and ten is criterion's least.
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_nanos(1))
        .measurement_time(Duration::from_secs(1))
        .sample_size(10)
        .nresamples(2000)
        .configure_from_args();
    for case in cases {
        let mut group = criterion.benchmark_group(case.name);
        group.sampling_mode(SamplingMode::Flat);
        for (name, mut run) in case.contenders {
            group.bench_function(name, |bencher| {
                // The workload fixes its number of operations. Criterion divides by its own.
                let seconds = run().nanos_each() / 1e9;
                bencher.iter_custom(|count| Duration::from_secs_f64(seconds * count as f64));
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
