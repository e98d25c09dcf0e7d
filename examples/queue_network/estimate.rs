//! Measures a running network by the method of batch means.

use cotick::FloatTime;

use crate::common::Fallible;
use crate::model::{Queues, Tally};

/// The stretches that are measured, after one more that lets the empty network fill.
const STRETCHES: u32 = 30;

/// In standard errors. By Student's t with 29 degrees of freedom, a right model misses by more
/// once in about 2,500 estimates.
const TOLERANCE: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub mean: f64,
    pub margin: f64,
}

impl Estimate {
    fn of(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        let margin = TOLERANCE * (squares / (count - 1.0) / count).sqrt();
        Self { mean, margin }
    }

    pub fn agrees_with(self, expected: f64) -> bool {
        (self.mean - expected).abs() <= self.margin
    }
}

/// The [measures](crate::theory::MEASURES) of each kind of station. A `stretch` must be much
/// longer than a customer's stay, so that one says little about the next.
pub fn measure(queues: &mut Queues, stretch: f64) -> Fallible<Vec<[Estimate; 3]>> {
    let network = *queues.world();
    let station_time = stretch * network.stations_of_each_kind as f64;
    let mut samples = vec![[const { Vec::new() }; 3]; network.kinds.len()];
    run_for(queues, stretch)?;
    for _ in 0..STRETCHES {
        for (samples, tally) in samples.iter_mut().zip(run_for(queues, stretch)?) {
            let [present, queued, gave_up] = samples;
            present.push(tally.customer_time / station_time);
            queued.push(tally.queued as f64 / tally.arrived as f64);
            gave_up.push(tally.gave_up as f64 / tally.arrived as f64);
        }
    }
    let estimates = |kind: [Vec<f64>; 3]| kind.map(|samples| Estimate::of(&samples));
    Ok(samples.into_iter().map(estimates).collect())
}

/// Runs on, and returns what each kind of station saw meanwhile.
fn run_for(queues: &mut Queues, stretch: f64) -> Fallible<Vec<Tally>> {
    let end = FloatTime::new(queues.now().get() + stretch)?;
    queues.run_until(end)?;
    let kinds = queues.world().kinds.len();
    let mut totals = vec![Tally::default(); kinds];
    for (id, station) in queues.entities_mut() {
        let (total, tally) = (
            &mut totals[id.index() as usize % kinds],
            station.take_tally(end),
        );
        total.arrived += tally.arrived;
        total.queued += tally.queued;
        total.gave_up += tally.gave_up;
        total.customer_time += tally.customer_time;
    }
    Ok(totals)
}
