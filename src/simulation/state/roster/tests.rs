//! A roster with gaps in its ids, against a list.

use super::Roster;
use crate::engine::id::EntityId;

/// Gaps within blocks of 64, across them, and of whole ones.
const IDS: [u64; 14] = [3, 4, 5, 9, 63, 64, 130, 320, 383, 384, 450, 451, 452, 453];

/// Each entity is its own id.
fn roster_of(ids: impl IntoIterator<Item = u64>) -> Roster<u64> {
    let mut roster = Roster::default();
    for id in ids {
        roster.push(EntityId::new(id), id);
    }
    roster
}

fn assert_holds(roster: &Roster<u64>, ids: &[u64]) {
    let listed = roster.iter().map(|(id, &entity)| (id.index(), entity));
    assert!(listed.eq(ids.iter().map(|&id| (id, id))));
    for id in 0..460 {
        let expected = ids.iter().find(|&&known| known == id);
        assert_eq!(roster.get(EntityId::new(id)), expected);
    }
    for (nth, &id) in ids.iter().enumerate() {
        let fraction = nth as f64 / ids.len() as f64;
        assert_eq!(roster.quantile(fraction), Some(EntityId::new(id)));
    }
}

#[test]
fn it_splits_at_any_id_and_joins_again() {
    for gone in [0, 4, 130, 450] {
        let living = Vec::from_iter(IDS.into_iter().filter(|&id| id != gone));
        for cut in 0..460 {
            let mut roster = roster_of(IDS);
            roster.remove(EntityId::new(gone));
            let tail = roster.split_off(EntityId::new(cut));
            let (lower, upper) = living.split_at(living.partition_point(|&id| id < cut));
            assert_holds(&roster, lower);
            assert_holds(&tail, upper);
            roster.append(tail);
            assert_holds(&roster, &living);
            assert_eq!(roster.quantile(1.0), Some(EntityId::new(454)));
        }
    }
}

#[test]
fn either_part_of_a_split_takes_new_entities() {
    for cut in [4, 64, 100, 384, 450, 452] {
        let mut lower = roster_of(IDS);
        let mut upper = lower.split_off(EntityId::new(cut));
        let (mut below, mut above): (Vec<_>, Vec<_>) = IDS.into_iter().partition(|&id| id < cut);
        for (roster, ids, new) in [
            (&mut lower, &mut below, cut + 1),
            (&mut upper, &mut above, 454),
        ] {
            roster.push(EntityId::new(new), new);
            ids.push(new);
            assert_holds(roster, ids);
        }
    }
}

#[test]
fn it_is_compacted_once_most_slots_are_vacant() {
    let mut roster = roster_of(0..1000);
    let mut slots_after = |ids: std::ops::Range<u64>| {
        ids.for_each(|id| _ = roster.remove(EntityId::new(id)));
        roster.slots.len()
    };
    assert_eq!(slots_after(0..500), 1000);
    assert!(slots_after(500..600) < 500);
}
