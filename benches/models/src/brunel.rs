//! Brunel's (2000) network: 12,500 integrate-and-fire neurons, 1,250 targets each, g = 5, a 1.5 ms
//! delay and 0.1 ms steps.

use std::cell::LazyCell;

use cotick::{Context, Entity, EntityId, Group, World, after, at};

use crate::random::mix;
use crate::suite::{Run, Setting, Suite};

const N: usize = 12_500;
const FAN_OUT: usize = 1250;
const DELAY: u64 = 15;

struct Net {
    targets: Vec<u32>,
    poisson: [i32; 1024],
}

impl Net {
    fn new() -> Self {
        let mut targets: Vec<u32> = (0..N * FAN_OUT)
            .map(|i| (mix(i as u64) % N as u64) as u32)
            .collect();
        targets
            .chunks_mut(FAN_OUT)
            .for_each(|row| row.sort_unstable());
        // The quantiles of the outside drive, which is Poisson with 2 spikes in a step.
        let (mut k, mut p, mut sum) = (0, (-2f64).exp(), (-2f64).exp());
        let poisson = std::array::from_fn(|i| {
            while sum < (i as f64 + 0.5) / 1024.0 {
                k += 1;
                p *= 2.0 / k as f64;
                sum += p;
            }
            k
        });
        Self { targets, poisson }
    }

    fn targets(&self, neuron: usize) -> &[u32] {
        &self.targets[neuron * FAN_OUT..][..FAN_OUT]
    }
}

fn weight(neuron: usize) -> i32 {
    if neuron % 5 == 4 { -5 } else { 1 }
}

#[derive(Clone)]
struct Cell {
    v: f32,
    refractory: u32,
    spikes: u64,
}

impl Cell {
    fn new(neuron: usize) -> Self {
        Self {
            v: (mix(!(neuron as u64)) % 2000) as f32 / 100.0,
            refractory: 0,
            spikes: 0,
        }
    }

    /// Whether it fires.
    #[inline(always)]
    fn step(&mut self, net: &Net, neuron: usize, step: u64, input: i32) -> bool {
        if self.refractory > 0 {
            self.refractory -= 1;
            return false;
        }
        let drive = net.poisson[mix(step << 20 | neuron as u64) as usize % 1024];
        self.v = self.v * 0.995 + 0.1 * (input + drive) as f32;
        let fires = self.v >= 20.0;
        if fires {
            (self.v, self.refractory, self.spikes) = (10.0, 20, self.spikes + 1);
        }
        fires
    }
}

/// The number of spikes, and a hash of the final voltages.
fn totals<'a>(cells: impl Iterator<Item = &'a Cell>) -> (u64, u64) {
    cells.fold((0, 0), |(spikes, hash), cell| {
        (spikes + cell.spikes, mix(hash ^ cell.v.to_bits() as u64))
    })
}

impl World for &Net {
    type Time = u64;
    type Record = ();
}

#[derive(Clone)]
struct Neuron {
    cell: Cell,
    input: i32,
    targets: Group,
}

#[derive(Clone)]
enum Signal {
    Spike(i32),
    Step,
}

impl<'n> Entity<&'n Net> for Neuron {
    type Event = Signal;

    fn handle(&mut self, signal: Signal, cx: &mut Context<Self, &'n Net>) {
        match signal {
            Signal::Spike(weight) => self.input += weight,
            Signal::Step => {
                let (me, input) = (cx.id().index() as usize, std::mem::take(&mut self.input));
                if self.cell.step(cx.world(), me, cx.now(), input) {
                    cx.multicast(self.targets, Signal::Spike(weight(me)), after(DELAY));
                }
            }
        }
    }
}

fn on_cotick(net: &Net, steps: u64, setting: Setting) -> Run<(u64, u64)> {
    let mut sim = setting.simulation(net).lookahead(DELAY);
    sim.extend((0..N).map(|i| Neuron {
        cell: Cell::new(i),
        input: 0,
        targets: Group::ALL,
    }));
    for i in 0..N {
        let targets = sim.group(net.targets(i).iter().map(|&t| EntityId::new(t.into())));
        sim[EntityId::new(i as u64)].targets = targets;
    }
    sim.multicast_periodic(Group::ALL, Signal::Step, at(0).phase(1), 1)
        .unwrap();
    let run = Run::of(|| sim.run_until(steps).unwrap());
    run.giving(totals(sim.entities().map(|(_, n)| &n.cell)))
        .with_stats(sim.stats())
}

/// A ring of the neurons that fired in each step.
fn plain(net: &Net, steps: u64) -> Run<(u64, u64)> {
    let (mut cells, mut input): (Vec<_>, _) = ((0..N).map(Cell::new).collect(), vec![0; N]);
    let mut ring = vec![Vec::new(); DELAY as usize];
    let run = Run::of(|| {
        for step in 0..steps {
            let fired = &mut ring[(step % DELAY) as usize];
            for source in fired.drain(..) {
                let w = weight(source);
                net.targets(source)
                    .iter()
                    .for_each(|&target| input[target as usize] += w);
            }
            for (i, (cell, input)) in cells.iter_mut().zip(&mut input).enumerate() {
                if cell.step(net, i, step, std::mem::take(input)) {
                    fired.push(i);
                }
            }
        }
    });
    run.giving(totals(cells.iter()))
}

pub fn cases(suite: &mut Suite) {
    let (net, steps) = (LazyCell::new(Net::new), suite.length(3000));
    suite
        .case("brunel")
        .against("ring of spikes", || plain(&net, steps))
        .run(|setting| on_cotick(&net, steps, setting));
}
