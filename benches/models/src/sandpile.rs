//! A cellular automaton: the sandpile of Bak, Tang and Wiesenfeld. A grain falls in each tick, and a
//! cell with four grains gives one to each neighbour at once. Avalanches come in all sizes, so a tick
//! is anything from one event to thousands of rounds.

use std::cell::LazyCell;
use std::ops::Range;

use cotick::realtime::Checksum;
use cotick::{Context, Entity, EntityId, after};

use crate::random::mix;
use crate::suite::{Run, Setting, Suite};

/// With a rim of cells that swallow their grains.
const SIDE: u64 = 256;

#[derive(Clone, Copy)]
enum Cell {
    Rim,
    Pile { grains: u8 },
}

fn neighbours(cell: u64) -> [u64; 4] {
    [cell - SIDE, cell - 1, cell + 1, cell + SIDE]
}

fn landing(tick: u64) -> u64 {
    let x = mix(!tick);
    (1 + (x >> 32) % (SIDE - 2)) * SIDE + 1 + (x & 0xFFFF) % (SIDE - 2)
}

impl Entity for Cell {
    /// A grain.
    type Event = ();

    fn handle(&mut self, (): (), cx: &mut Context<Self>) {
        let Cell::Pile { grains } = self else { return };
        *grains = (*grains + 1) % 4;
        if *grains == 0 {
            for neighbour in neighbours(cx.id().index()) {
                cx.send(EntityId::new(neighbour), (), after(0));
            }
        }
    }
}

fn on_cotick(start: &Heights, ticks: u64, setting: Setting) -> Run<u64> {
    let mut sim = setting.simulation(());
    let cell = |&height| u8::try_from(height).map_or(Cell::Rim, |grains| Cell::Pile { grains });
    sim.extend(start.0.iter().map(cell));
    let run = Run::of(|| {
        for tick in 0..ticks {
            sim.send(EntityId::new(landing(tick)), (), tick).unwrap();
        }
        sim.run().unwrap();
    });
    let heights = sim.entities().filter_map(|(_, cell)| match *cell {
        Cell::Pile { grains } => Some(grains),
        Cell::Rim => None,
    });
    run.giving(Checksum::of(heights)).with_stats(sim.stats())
}

/// The rim is so deep that it never fills.
#[derive(Clone)]
struct Heights(Vec<i32>);

impl Heights {
    /// A pile that has taken grains until it is about as steep as it gets.
    fn critical() -> Self {
        let inside = |x| (1..SIDE - 1).contains(&x);
        let height = |cell| match inside(cell % SIDE) && inside(cell / SIDE) {
            true => [1, 2, 2, 3][mix(cell) as usize % 4],
            false => i32::MIN,
        };
        let mut heights = Self((0..SIDE * SIDE).map(height).collect());
        heights.pour(1_000_000..1_020_000);
        heights
    }

    /// Topplings commute, so a list of the unstable cells will do. It is filled without branches.
    fn pour(&mut self, ticks: Range<u64>) {
        let heights = &mut self.0[..];
        let (mut unstable, mut next) = (vec![0; heights.len()], vec![0; heights.len()]);
        for tick in ticks {
            unstable[0] = landing(tick);
            heights[unstable[0] as usize] += 1;
            let mut count = usize::from(heights[unstable[0] as usize] == 4);
            while count > 0 {
                // Neighbours never topple in the same round, so no pile reaches eight.
                for &cell in &unstable[..std::mem::take(&mut count)] {
                    heights[cell as usize] -= 4;
                    for neighbour in neighbours(cell) {
                        heights[neighbour as usize] += 1;
                        next[count] = neighbour;
                        count += usize::from(heights[neighbour as usize] == 4);
                    }
                }
                std::mem::swap(&mut unstable, &mut next);
            }
        }
    }
}

fn plain(start: &Heights, ticks: u64) -> Run<u64> {
    let mut heights = start.clone();
    let run = Run::of(|| heights.pour(0..ticks));
    let piles = heights
        .0
        .into_iter()
        .filter_map(|height| u8::try_from(height).ok());
    run.giving(Checksum::of(piles))
}

pub fn cases(suite: &mut Suite) {
    let (start, ticks) = (LazyCell::new(Heights::critical), suite.length(2000));
    suite
        .case("sandpile")
        .against("list of unstable cells", || plain(&start, ticks))
        .run(|setting| on_cotick(&start, ticks, setting));
}
