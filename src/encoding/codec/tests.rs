use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;
use std::sync::LazyLock;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::{CodecError, Decoder, Encoder, MAX_DEPTH, from_bytes};

fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
    let mut encoder = Encoder::default();
    encoder.put(value)?;
    Ok(encoder.finish_with(<[u8]>::to_vec))
}

fn convert<V: DeserializeOwned>(value: &impl Serialize) -> Result<V, String> {
    from_bytes(&to_bytes(value).unwrap()).map_err(|error| error.to_string())
}

#[track_caller]
fn survives<V: Serialize + DeserializeOwned + PartialEq + Debug>(value: V) {
    convert::<IgnoredAny>(&value).unwrap();
    assert_eq!(convert(&value), Ok(value));
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Order {
    #[serde(skip)]
    Hidden,
    Close,
    Deposit(u64),
    Move(i8, char),
    Note {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text: Option<Option<String>>,
    },
}

fn orders() -> Vec<Order> {
    let notes = [None, Some(None), Some(Some("é".into()))].map(|text| Order::Note { text });
    let others = [Order::Close, Order::Deposit(100), Order::Move(-128, '√')];
    [others, notes].concat()
}

#[test]
fn numbers_keep_every_bit() {
    survives((u128::MAX, 5_u128, i128::MIN, i128::MAX, -(1_i128 << 64)));
    survives((u64::MAX, i64::MIN, f64::NEG_INFINITY, f32::MIN_POSITIVE));
    for bits in [0x7FF0_0000_0000_0001, 0xFFF8_0000_0000_0000, 1 << 63] {
        assert_eq!(convert(&f64::from_bits(bits)).map(f64::to_bits), Ok(bits));
    }
}

#[test]
fn options_keep_their_depth() {
    survives([None, Some(None), Some(Some(None)), Some(Some(Some(1)))]);
    survives([None, Some(None), Some(Some(()))]);
    assert_eq!(convert(&7), Ok(Some(7)));
}

#[test]
fn anything_can_be_a_key() {
    let entries = orders().into_iter().map(|order| ((order, -1), ()));
    survives(entries.collect::<BTreeMap<_, _>>());
}

#[test]
fn buffered_representations_work() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Host(IpAddr),
        Orders(Vec<Order>),
        Maybe(Option<Option<u8>>),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Internal {
        Empty,
        Full { content: Untagged },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "t", content = "c")]
    enum Adjacent {
        Empty,
        Full(Internal),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Flat {
        first: Adjacent,
        #[serde(flatten)]
        rest: BTreeMap<u32, Adjacent>,
    }

    let host = Untagged::Host([127, 0, 0, 1].into());
    for content in [
        host,
        Untagged::Orders(orders()),
        Untagged::Maybe(Some(None)),
    ] {
        let mut rest: BTreeMap<_, _> = (1..40).map(|key| (key, Adjacent::Empty)).collect();
        rest.insert(0, Adjacent::Full(Internal::Full { content }));
        let first = Adjacent::Full(Internal::Empty);
        survives(Flat { first, rest });
    }
    survives(serde_json::json!({"a": [1, -2, 0.1, null, true], "b": {"c": "d"}}));
}

#[test]
fn a_value_that_does_not_fit_is_an_error_with_its_path() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Account<V> {
        history: Vec<BTreeMap<u8, Result<V, ()>>>,
    }
    let history = vec![BTreeMap::new(), [(4, Ok(300))].into()];
    assert_eq!(
        convert::<Account<u8>>(&Account { history }).unwrap_err(),
        "at `history[1][4].Ok`: invalid value: integer `300`, expected u8"
    );
    assert!(convert::<u64>(&-1).is_err());
    assert!(convert::<i128>(&u128::MAX).is_err());
    assert!(convert::<f32>(&1e300).is_err());
    assert!(convert::<(u8, u8)>(&(1, 2, 3)).is_err());
    assert!(convert::<Order>(&0).is_err());
    assert!(convert::<std::ops::Range<u8>>(&(1, 2)).is_err());
}

#[test]
fn blocks_take_any_number_of_names_and_outlive_a_failure() {
    struct Named(&'static str);
    impl Serialize for Named {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_unit_variant("Named", 0, self.0)
        }
    }
    static NAMES: LazyLock<[String; 600]> =
        LazyLock::new(|| std::array::from_fn(|n| (n % 300).to_string()));
    let names = NAMES.each_ref().map(String::as_str);
    let mut encoder = Encoder::default();
    for _ in 0..2 {
        for name in &names {
            encoder.put(&Named(name)).unwrap();
            encoder.put(&(1, Order::Hidden)).unwrap_err();
        }
        let mut block = Vec::new();
        encoder.finish_into(&mut block);
        let mut decoder = Decoder::new(&block).unwrap();
        for name in &names {
            assert_eq!(decoder.take::<&str>().unwrap(), *name);
        }
        assert!(decoder.is_empty());
    }
}

#[test]
fn nesting_has_one_limit_both_ways() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct List {
        next: Option<Box<List>>,
    }
    let link = |next| List {
        next: Some(Box::new(next)),
    };
    let list = |len| (1..len).fold(List { next: None }, |list, _| link(list));
    survives(list(MAX_DEPTH / 2));
    assert!(to_bytes(&list(MAX_DEPTH / 2 + 1)).is_err());

    let arrays = [vec![0x80], vec![0x81; 1 << 20]].concat();
    let error = from_bytes::<serde_json::Value>(&arrays).unwrap_err();
    assert!(error.to_string().contains("levels deep"), "{error}");

    // It would recurse without reading a byte.
    #[derive(Debug, Deserialize)]
    struct Endless(#[expect(dead_code)] Option<Box<Endless>>);
    assert!(convert::<Endless>(&1).is_err());
}

#[test]
fn a_claimed_length_is_not_trusted() {
    for major in [0x5B, 0x7B, 0x9B, 0xBB] {
        let block = [0x80, major, 0x7F, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF];
        assert!(from_bytes::<Vec<u64>>(&block).is_err());
        assert!(from_bytes::<IgnoredAny>(&block).is_err());
        assert!(from_bytes::<IgnoredAny>(&block[1..]).is_err());
    }
}
