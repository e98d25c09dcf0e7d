//! A Markovian SIR epidemic on a random graph of mean degree 10, with a recovery rate of 1. Delays
//! are exponential, so there is no lookahead.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cotick::{Context, Entity, EntityId, FloatTime, World, after};

use crate::random::mix;
use crate::suite::{Run, Setting, Suite};

const SEEDS: u32 = 10;

struct Graph {
    starts: Vec<u32>,
    neighbours: Vec<u32>,
    beta: f64,
}

impl Graph {
    fn new(n: usize, beta: f64) -> Self {
        let ends = |e: u64| {
            (
                (mix(2 * e) % n as u64) as u32,
                (mix(2 * e + 1) % n as u64) as u32,
            )
        };
        let mut edges: Vec<_> = (0..5 * n as u64)
            .map(ends)
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .collect();
        edges.sort_unstable();
        let mut starts = vec![0; n + 1];
        edges
            .iter()
            .for_each(|edge| starts[edge.0 as usize + 1] += 1);
        (0..n).for_each(|i| starts[i + 1] += starts[i]);
        Self {
            starts,
            neighbours: edges.iter().map(|edge| edge.1).collect(),
            beta,
        }
    }

    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whom a node infects before it recovers, and after what delay.
    #[inline(always)]
    fn contacts(&self, node: u32, mut each: impl FnMut(u32, f64)) {
        let exp = |draw: u64| -(((mix(draw) >> 11) + 1) as f64 / (1u64 << 53) as f64).ln();
        let recovery = exp(1 << 40 | node as u64);
        for edge in self.starts[node as usize]..self.starts[node as usize + 1] {
            let delay = exp(1 << 41 | edge as u64) / self.beta;
            if delay < recovery {
                each(self.neighbours[edge as usize], delay);
            }
        }
    }
}

/// The number infected, and the sum of their times of infection.
fn totals(times: impl Iterator<Item = f64>) -> (u64, f64) {
    times
        .filter(|time| time.is_finite())
        .fold((0, 0.0), |(n, sum), time| (n + 1, sum + time))
}

impl World for &Graph {
    type Time = FloatTime;
    type Record = ();
}

#[derive(Clone)]
struct Person {
    infected_at: f64,
}

impl<'g> Entity<&'g Graph> for Person {
    type Event = ();

    fn handle(&mut self, (): (), cx: &mut Context<Self, &'g Graph>) {
        if self.infected_at.is_infinite() {
            self.infected_at = cx.now().get();
            let (graph, me) = (*cx.world(), cx.id().index() as u32);
            graph.contacts(me, |other, delay| {
                cx.send(EntityId::new(other.into()), (), after(delay))
            });
        }
    }
}

fn on_cotick(graph: &Graph, setting: Setting) -> Run<(u64, f64)> {
    let mut sim = setting.simulation(graph);
    sim.extend((0..graph.len()).map(|_| Person {
        infected_at: f64::INFINITY,
    }));
    (0..SEEDS).for_each(|i| sim.send(EntityId::new(i.into()), (), after(0.0)).unwrap());
    let run = Run::of(|| sim.run().unwrap());
    run.giving(totals(sim.entities().map(|(_, p)| p.infected_at)))
        .with_stats(sim.stats())
}

/// A contact is queued only if it is its target's earliest so far.
fn plain(graph: &Graph) -> Run<(u64, f64)> {
    let (mut times, mut heap) = (vec![f64::INFINITY; graph.len()], BinaryHeap::new());
    for i in 0..SEEDS {
        times[i as usize] = 0.0;
        heap.push(Reverse((0, i)));
    }
    let run = Run::of(|| {
        while let Some(Reverse((bits, node))) = heap.pop() {
            let now = f64::from_bits(bits);
            if now > times[node as usize] {
                continue;
            }
            graph.contacts(node, |other, delay| {
                if now + delay < times[other as usize] {
                    times[other as usize] = now + delay;
                    heap.push(Reverse(((now + delay).to_bits(), other)));
                }
            });
        }
    });
    run.giving(totals(times.into_iter()))
}

pub fn cases(suite: &mut Suite) {
    let people = suite.length(1_000_000) as usize;
    let graph = LazyCell::new(|| Graph::new(people, 1.0));
    suite
        .case("sir")
        .against("heap", || plain(&graph))
        .run(|setting| on_cotick(&graph, setting));
}
