//! Random streams with names.

use cotick::Random;
use rand::Rng;

#[test]
fn a_named_stream_follows_its_documented_formula() {
    let mut stream = Random::new(7, "arrivals");
    let expected = [0xb77e9debef633345, 0x88859764caa75cf6];
    assert_eq!([stream.next_u64(), stream.next_u64()], expected);
}

#[test]
fn seeds_and_names_give_different_streams() {
    let names = ["", "\0", "\0\0", "ab", "ba"];
    let firsts = (0..3).flat_map(|seed| names.map(|name| Random::new(seed, name).next_u64()));
    assert_eq!(firsts.collect::<std::collections::HashSet<_>>().len(), 15);
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_stream_goes_on_where_it_was() {
    let mut stream = Random::new(7, "arrivals");
    stream.next_u64();
    let saved = postcard::to_allocvec(&stream).unwrap();
    let mut loaded: Random = postcard::from_bytes(&saved).unwrap();
    assert_eq!(loaded.next_u64(), stream.next_u64());
}
