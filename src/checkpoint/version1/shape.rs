//! How version 1 recognises a type, since postcard does not describe its data.

use serde::Deserializer;
use serde::de::value::Error;
use serde::de::{DeserializeOwned, Error as _, Visitor};

/// Whether values of the `saved` shape mean the same in the `expected` one.
pub(super) fn fits(saved: &str, expected: &str, may_be_renamed: bool) -> bool {
    let is_enum = saved.starts_with("enum ");
    let (saved, expected) = match (saved.split_once(": "), expected.split_once(": ")) {
        (Some(saved), Some(new)) if may_be_renamed && is_enum == expected.starts_with("enum ") => {
            (saved.1, new.1)
        }
        _ => (saved, expected),
    };
    // New variants at the end of an enum leave the meaning of the old ones alone.
    saved == expected || is_enum && expected.starts_with(&format!("{saved},"))
}

/// The outermost layer of a type as serde sees it: its name, and those of its fields or variants.
/// Unlike `type_name`, it stays the same when the type moves or the compiler changes.
pub(in crate::checkpoint) fn shape<V: DeserializeOwned>() -> String {
    let mut shape = String::new();
    let _ = V::deserialize(Probe(&mut shape));
    shape
}

/// Notes what it is asked for, and gives nothing.
struct Probe<'a>(&'a mut String);

type Names = &'static [&'static str];

macro_rules! note {
    ($($method:ident($($argument:ident: $type:ty),*) => $shape:expr;)*) => {$(
        fn $method<V: Visitor<'de>>(
            self,
            $($argument: $type,)*
            _: V,
        ) -> std::result::Result<V::Value, Error> {
            *self.0 = $shape.into();
            Err(Error::custom("only a probe"))
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn is_human_readable(&self) -> bool {
        false
    }

    note! {
        deserialize_bool() => "bool";
        deserialize_i8() => "i8";
        deserialize_i16() => "i16";
        deserialize_i32() => "i32";
        deserialize_i64() => "i64";
        deserialize_i128() => "i128";
        deserialize_u8() => "u8";
        deserialize_u16() => "u16";
        deserialize_u32() => "u32";
        deserialize_u64() => "u64";
        deserialize_u128() => "u128";
        deserialize_f32() => "f32";
        deserialize_f64() => "f64";
        deserialize_char() => "char";
        deserialize_str() => "string";
        deserialize_string() => "string";
        deserialize_bytes() => "bytes";
        deserialize_byte_buf() => "bytes";
        deserialize_option() => "option";
        deserialize_unit() => "()";
        deserialize_seq() => "sequence";
        deserialize_map() => "map";
        deserialize_any() => "any";
        deserialize_ignored_any() => "any";
        deserialize_identifier() => "any";
        deserialize_tuple(len: usize) => format!("tuple of {len}");
        deserialize_unit_struct(name: &'static str) => name;
        deserialize_newtype_struct(name: &'static str) => name;
        deserialize_tuple_struct(name: &'static str, len: usize) => format!("{name} of {len}");
        deserialize_struct(name: &'static str, fields: Names)
            => format!("struct {name}: {}", fields.join(", "));
        deserialize_enum(name: &'static str, variants: Names)
            => format!("enum {name}: {}", variants.join(", "));
    }
}
