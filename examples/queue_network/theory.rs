//! The network's steady state, in closed form.
//!
//! Customers leave a station at a rate that depends only on how many are there, and all are routed
//! alike. That makes it a Jackson network, in which each station behaves as if it stood alone with
//! Poisson arrivals: the M/M/c+M queue, or Erlang A. The walk's fixed length changes nothing.

use crate::model::{Kind, Network};

pub const MEASURES: [&str; 3] = ["mean present", "share queued", "share gave up"];

/// The [`MEASURES`] of one kind of station.
pub fn expected(network: &Network, kind: &Kind) -> [f64; 3] {
    let arrivals = network.newcomers / (1.0 - network.onward);
    let (mut total, mut present, mut full, mut waiting) = (0.0, 0.0, 0.0, 0.0);
    // The chance that `n` are present, relative to the chance that none are.
    let mut weight = 1.0;
    for n in 0u32.. {
        let queue = f64::from(n.saturating_sub(kind.servers));
        if n > 0 {
            let departures = f64::from(n.min(kind.servers)) / kind.service + queue / kind.patience;
            weight *= arrivals / departures;
        }
        if weight < total * f64::EPSILON {
            break;
        }
        total += weight;
        present += weight * f64::from(n);
        full += if n >= kind.servers { weight } else { 0.0 };
        waiting += weight * queue;
    }
    [present, full, waiting / kind.patience / arrivals].map(|sum| sum / total)
}
