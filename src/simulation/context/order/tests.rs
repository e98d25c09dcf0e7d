//! The batch sort against the standard one.

use super::Sorter;
use crate::mix::mix;

#[test]
fn agrees_with_a_stable_sort_over_any_range_of_ids() {
    let (mut sorter, mut order) = (Sorter::default(), Vec::new());
    for len in (1..=34).chain([300, 303]) {
        for start in [0, 3, 1000, (1 << 40) + 77] {
            for width in [
                1,
                2,
                100,
                256,
                257,
                5000,
                (1 << 27) - 1,
                1 << 27,
                (1 << 31) - 1,
                1 << 40,
            ] {
                let mut ids = Vec::from_iter((0..len).map(|nth| start + mix(nth) % width));
                ids[0] = start + width - 1;
                let mut expected = Vec::from_iter(0..len as u32);
                expected.sort_by_key(|&index| ids[index as usize]);
                sorter.order(&ids, start..start + width, |&id| id, &mut order);
                assert_eq!(order, expected, "{len} ids among {width} from {start}");
            }
        }
    }
}

/// A network that sorts all lists of zeros and ones sorts all lists.
#[test]
fn the_networks_sort_all_zeros_and_ones() {
    let (mut sorter, mut order) = (Sorter::default(), Vec::new());
    for (len, bits) in [4, 8]
        .into_iter()
        .flat_map(|len| (0..256).map(move |bits| (len, bits)))
    {
        let ids = Vec::from_iter((0..len).map(|nth| bits >> nth & 1));
        sorter.order(&ids, 0..2, |&id| id, &mut order);
        assert!(order.is_sorted_by_key(|&index| (ids[index as usize], index)));
    }
}
