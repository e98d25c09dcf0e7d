use std::collections::{HashMap, HashSet};

use cotick::Placement;

use crate::model::{Cells, Life, population, start};
use crate::{ACORN, R_PENTOMINO};

fn grow(pattern: Cells, generations: u64, threads: usize) -> Life {
    let life = start(pattern).unwrap();
    let mut life = life.threads(threads).placement(Placement::Even);
    life.run_until(generations).unwrap();
    assert_eq!(life.stats().undelivered, 0);
    life
}

#[test]
fn the_r_pentomino_reaches_its_published_population() {
    assert_eq!(population(&grow(R_PENTOMINO, 1103, 2)), 116);
}

#[test]
#[ignore = "slow without optimisation"]
fn the_acorn_reaches_its_published_population() {
    assert_eq!(population(&grow(ACORN, 5206, 2)), 633);
}

#[test]
fn tiles_and_their_ids_are_the_same_on_any_number_of_threads() {
    let tiles = |threads| {
        let life = grow(ACORN, 200, threads);
        format!("{:?}", Vec::from_iter(life.entities()))
    };
    let alone = tiles(1);
    for threads in [2, 3, 8] {
        assert_eq!(tiles(threads), alone);
    }
}

#[test]
fn every_generation_agrees_with_a_set_of_cells() {
    let pattern = 0xC3A5_1E7B_9046_D8B1_u64;
    let alive = (0..64).filter(|bit| pattern >> bit & 1 == 1);
    let mut cells: HashSet<(i32, i32)> = alive.map(|bit| (bit % 8, bit / 8)).collect();
    let mut life = start(pattern.to_le_bytes()).unwrap();
    for generation in 0..100 {
        life.run_until(generation).unwrap();
        assert_eq!(population(&life) as usize, cells.len(), "at {generation}");
        let mut blocks = HashMap::new();
        for (x, y) in &cells {
            for n in 0..9 {
                *blocks.entry((x + n % 3 - 1, y + n / 3 - 1)).or_insert(0) += 1;
            }
        }
        blocks.retain(|cell, &mut count| count == 3 || (count == 4 && cells.contains(cell)));
        cells = blocks.into_keys().collect();
    }
}

#[test]
fn a_glider_leaves_no_tiles_behind() {
    let life = grow([0b010, 0b100, 0b111, 0, 0, 0, 0, 0], 1000, 2);
    assert_eq!(population(&life), 5);
    assert!(life.entity_count() <= 4, "{life:?}");
}
