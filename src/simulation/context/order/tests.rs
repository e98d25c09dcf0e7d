//! The batch sort against the standard one.

use super::Sorter;
use crate::mix::mix;

#[test]
fn agrees_with_a_stable_sort_over_any_range_of_ids() {
    let (mut sorter, mut order) = (Sorter::default(), Vec::new());
    for len in [1, 2, 32, 33, 300] {
        for start in [0, 3, 1000, (1 << 40) + 77] {
            for width in [1, 2, 100, 256, 257, 5000, 1 << 30] {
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
