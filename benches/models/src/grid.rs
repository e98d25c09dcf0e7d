//! Shortest paths from the middle of a square of terrain. The work is a wavefront, which moves
//! through the ids.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cotick::realtime::Checksum;
use cotick::{Context, Entity, EntityId, World, after};

use crate::random::mix;
use crate::suite::{Run, Setting, Suite};

const DEAREST: u32 = 15;
const UNREACHED: u32 = u32::MAX;

struct Terrain {
    side: u32,
    /// The time that it takes to enter each cell.
    costs: Vec<u8>,
}

impl Terrain {
    fn new(side: u32) -> Self {
        let cost = |cell: u32| 1 + (mix(cell.into()) % u64::from(DEAREST)) as u8;
        Self {
            side,
            costs: (0..side * side).map(cost).collect(),
        }
    }

    fn middle(&self) -> u32 {
        self.side / 2 * (self.side + 1)
    }

    /// Visits each neighbour, with its cost.
    #[inline(always)]
    fn steps(&self, cell: u32, mut visit: impl FnMut(u32, u32)) {
        let (side, x) = (self.side, cell % self.side);
        let mut step = |to: u32| visit(to, self.costs[to as usize].into());
        if cell >= side {
            step(cell - side);
        }
        if x > 0 {
            step(cell - 1);
        }
        if x + 1 < side {
            step(cell + 1);
        }
        if cell + side < side * side {
            step(cell + side);
        }
    }
}

impl World for &Terrain {
    type Time = u32;
    type Record = ();
}

#[derive(Clone)]
struct Cell {
    distance: u32,
}

impl<'t> Entity<&'t Terrain> for Cell {
    /// The cell that the wave comes from.
    type Event = u32;

    fn handle(&mut self, from: u32, cx: &mut Context<Self, &'t Terrain>) {
        if self.distance == UNREACHED {
            self.distance = cx.now();
            let me = cx.id().index() as u32;
            cx.world().steps(me, |to, cost| {
                if to != from {
                    cx.send(EntityId::new(to.into()), me, after(cost));
                }
            });
        }
    }
}

fn on_cotick(terrain: &Terrain, setting: Setting) -> Run<u64> {
    let mut sim = setting.simulation(terrain).lookahead(1);
    sim.extend(terrain.costs.iter().map(|_| Cell {
        distance: UNREACHED,
    }));
    sim.send(EntityId::new(terrain.middle().into()), terrain.middle(), 0)
        .unwrap();
    let run = Run::of(|| sim.run().unwrap());
    run.giving(Checksum::of(sim.entities().map(|(_, cell)| cell.distance)))
        .with_stats(sim.stats())
}

/// Dijkstra's algorithm. A cell's cost is the same from every side, so its first offer is its best.
fn plain(terrain: &Terrain) -> Run<u64> {
    let mut distances = vec![UNREACHED; terrain.costs.len()];
    distances[terrain.middle() as usize] = 0;
    let mut heap = BinaryHeap::from([Reverse(u64::from(terrain.middle()))]);
    let run = Run::of(|| {
        while let Some(Reverse(entry)) = heap.pop() {
            let (now, cell) = ((entry >> 32) as u32, entry as u32);
            terrain.steps(cell, |to, cost| {
                if distances[to as usize] == UNREACHED {
                    distances[to as usize] = now + cost;
                    heap.push(Reverse(u64::from(now + cost) << 32 | u64::from(to)));
                }
            });
        }
    });
    run.giving(Checksum::of(distances))
}

/// The same with Dial's ring of buckets, which small whole costs allow.
fn dial(terrain: &Terrain) -> Run<u64> {
    let mut distances = vec![UNREACHED; terrain.costs.len()];
    distances[terrain.middle() as usize] = 0;
    let mut ring = [const { Vec::new() }; DEAREST as usize + 1];
    let (mut due, mut now) = (vec![terrain.middle()], 0);
    let run = Run::of(|| {
        while !due.is_empty() || ring.iter().any(|bucket| !bucket.is_empty()) {
            for cell in due.drain(..) {
                terrain.steps(cell, |to, cost| {
                    if distances[to as usize] == UNREACHED {
                        distances[to as usize] = now + cost;
                        ring[((now + cost) % (DEAREST + 1)) as usize].push(to);
                    }
                });
            }
            now += 1;
            std::mem::swap(&mut due, &mut ring[(now % (DEAREST + 1)) as usize]);
        }
    });
    run.giving(Checksum::of(distances))
}

pub fn cases(suite: &mut Suite) {
    let side = suite.length(4_000_000).isqrt() as u32;
    let terrain = LazyCell::new(|| Terrain::new(side));
    suite
        .case("grid")
        .against("heap", || plain(&terrain))
        .against("ring of buckets", || dial(&terrain))
        .run(|setting| on_cotick(&terrain, setting));
}
