//! A roster with gaps in its ids, against a list.

use super::Roster;
use crate::EntityId;

const IDS: [u64; 10] = [3, 4, 5, 9, 10, 12, 20, 21, 22, 23];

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
    for id in 0..30 {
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
    for gone in [0, 4, 12, 20] {
        let living = Vec::from_iter(IDS.into_iter().filter(|&id| id != gone));
        for cut in 0..30 {
            let mut roster = roster_of(IDS);
            roster.remove(EntityId::new(gone));
            let tail = roster.split_off(EntityId::new(cut));
            let (lower, upper) = living.split_at(living.partition_point(|&id| id < cut));
            assert_holds(&roster, lower);
            assert_holds(&tail, upper);
            roster.append(tail);
            assert_holds(&roster, &living);
            assert_eq!(roster.quantile(1.0), Some(EntityId::new(24)));
        }
    }
}

#[test]
fn only_a_gap_starts_a_run_of_ids() {
    assert_eq!(roster_of(IDS).ids.runs().count(), 4);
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
