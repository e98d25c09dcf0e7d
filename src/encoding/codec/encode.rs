//! From serde to CBOR.

use std::convert::Infallible;

use minicbor::data::Tag;
use serde::de::DeserializeOwned;
use serde::ser::{self, Serialize};

use super::decode::Decoder;
use super::error::CodecError;
use super::names::Names;
use super::{MAX_DEPTH, NAME_TAG, NULL, SHORT_NAMES, SOME, SOME_TAG, unsigned};

type Result<T = ()> = std::result::Result<T, CodecError>;
type Name = &'static str;

/// Collects values into a block. It can be used again, and keeps its memory.
#[derive(Default)]
pub(crate) struct Encoder {
    values: Vec<u8>,
    names: Names,
    depth: u32,
}

impl Encoder {
    /// Adds a value. After an error the block is as good as it was.
    #[inline]
    pub(crate) fn put<V: Serialize + ?Sized>(&mut self, value: &V) -> Result {
        let start = self.values.len();
        self.depth = 0;
        (value.serialize(&mut *self)).inspect_err(|_| self.values.truncate(start))
    }

    /// The bytes that the values take so far.
    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    /// Appends the block to `output`, and starts an empty one.
    pub(crate) fn finish_into(&mut self, output: &mut Vec<u8>) {
        self.finish_with(|block| output.extend_from_slice(block));
    }

    /// Shows the block, and starts an empty one. A large block is never in memory twice.
    pub(crate) fn finish_with<R>(&mut self, read: impl FnOnce(&[u8]) -> R) -> R {
        let (names, len) = (self.names.in_order(), self.values.len());
        let _ = cbor(&mut self.values).array(names.len() as u64);
        for name in names {
            let _ = cbor(&mut self.values).str(name);
        }
        let names_len = self.values.len() - len;
        self.values.rotate_right(names_len);
        let result = read(&self.values);
        self.values.clear();
        self.names.clear();
        result
    }

    /// Writes a value in place of all so far, and reads it back. The names stay, to speed the next call.
    #[inline]
    pub(super) fn round_trip<V: Serialize + DeserializeOwned>(&mut self, value: &V) -> Result<V> {
        self.values.clear();
        self.put(value)?;
        Decoder::with_names(&self.values, self.names.in_order()).take()
    }

    #[inline]
    fn name(&mut self, name: Name) {
        let number = self.names.number(name);
        let mut cbor = cbor(&mut self.values);
        let _ = match u8::try_from(number) {
            Ok(short) if short < SHORT_NAMES => cbor.simple(short),
            _ => (cbor.tag(Tag::new(NAME_TAG.into()))).and_then(|cbor| cbor.u64(number as u64)),
        };
    }

    #[inline]
    fn descend(&mut self) -> Result {
        self.depth += 1;
        match self.depth <= MAX_DEPTH {
            true => Ok(()),
            false => Err(CodecError::too_deep()),
        }
    }

    #[inline]
    fn nested<V: Serialize + ?Sized>(&mut self, value: &V) -> Result {
        self.descend()?;
        value.serialize(&mut *self)?;
        self.depth -= 1;
        Ok(())
    }

    /// A variant with content is a map of one entry.
    #[inline]
    fn variant(&mut self, name: Name) {
        let _ = cbor(&mut self.values).map(1);
        self.name(name);
    }

    #[inline]
    fn open(&mut self, kind: Kind, claimed: usize, variant: Option<Name>) -> Result<Items<'_>> {
        let depth = self.depth;
        if let Some(variant) = variant {
            self.descend()?;
            self.variant(variant);
        }
        self.descend()?;
        let start = self.values.len();
        kind.write_head(claimed, &mut self.values);
        Ok(Items {
            head: start..self.values.len(),
            encoder: self,
            kind,
            claimed,
            count: 0,
            depth,
            variant,
        })
    }
}

/// Appending to a `Vec` cannot fail, so the results of this encoder's calls are ignored.
#[inline]
fn cbor(bytes: &mut Vec<u8>) -> minicbor::Encoder<Append<'_>> {
    minicbor::Encoder::new(Append(bytes))
}

/// Unlike `minicbor`'s own writer for a `Vec`, it is inlined, so that short copies need no call.
struct Append<'a>(&'a mut Vec<u8>);

impl minicbor::encode::Write for Append<'_> {
    type Error = Infallible;

    #[inline(always)]
    fn write_all(&mut self, bytes: &[u8]) -> std::result::Result<(), Infallible> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Array,
    Map,
}

impl Kind {
    #[inline]
    fn write_head(self, len: usize, bytes: &mut Vec<u8>) {
        match self {
            Self::Array => drop(cbor(bytes).array(len as u64)),
            Self::Map => drop(cbor(bytes).map(len as u64)),
        }
    }
}

/// An array or a map that is being written.
pub(crate) struct Items<'a> {
    encoder: &'a mut Encoder,
    kind: Kind,
    /// Where its length was written, and as what.
    head: std::ops::Range<usize>,
    claimed: usize,
    count: usize,
    /// The encoder's depth outside it.
    depth: u32,
    variant: Option<Name>,
}

impl Items<'_> {
    #[inline]
    fn item<V: Serialize + ?Sized>(&mut self, value: &V, field: Option<Name>) -> Result {
        if let Some(field) = field {
            self.encoder.name(field);
        }
        if let Err(error) = value.serialize(&mut *self.encoder) {
            let error = match field {
                Some(field) => error.in_field(field),
                None => error.in_element(self.count),
            };
            return Err(self.variant.into_iter().fold(error, CodecError::in_field));
        }
        self.count += 1;
        Ok(())
    }

    /// Corrects a length that was unknown at the start, as it is under `flatten`, or wrong.
    #[inline]
    fn close(self) -> Result {
        if self.count != self.claimed {
            let mut head = Vec::new();
            self.kind.write_head(self.count, &mut head);
            self.encoder.values.splice(self.head, head);
        }
        self.encoder.depth = self.depth;
        Ok(())
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $write:ident,)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result {
            let _ = cbor(&mut self.values).$write(value);
            Ok(())
        }
    )*};
}

macro_rules! unsigned {
    ($($method:ident($type:ty),)*) => {$(
        #[inline(always)]
        fn $method(self, value: $type) -> Result {
            unsigned::write(value.into(), &mut self.values);
            Ok(())
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut Encoder {
    type Ok = ();
    type Error = CodecError;
    type SerializeSeq = Items<'a>;
    type SerializeTuple = Items<'a>;
    type SerializeTupleStruct = Items<'a>;
    type SerializeTupleVariant = Items<'a>;
    type SerializeMap = Items<'a>;
    type SerializeStruct = Items<'a>;
    type SerializeStructVariant = Items<'a>;

    // `is_human_readable` stays true. Serde's buffer for `untagged` and `flatten` always says so, and
    // a type with two forms, such as `IpAddr`, must be written in the one that will be asked for.

    scalars! {
        serialize_bool(bool) => bool,
        serialize_i8(i8) => i8,
        serialize_i16(i16) => i16,
        serialize_i32(i32) => i32,
        serialize_i64(i64) => i64,
        serialize_i128(i128) => i128,
        serialize_u128(u128) => u128,
        serialize_f32(f32) => f32,
        serialize_f64(f64) => f64,
        serialize_str(&str) => str,
        serialize_bytes(&[u8]) => bytes,
    }

    unsigned! {
        serialize_u8(u8),
        serialize_u16(u16),
        serialize_u32(u32),
        serialize_u64(u64),
    }

    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_unit(self) -> Result {
        self.values.push(NULL);
        Ok(())
    }

    #[inline]
    fn serialize_unit_struct(self, _: Name) -> Result {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_none(self) -> Result {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_some<V: Serialize + ?Sized>(self, value: &V) -> Result {
        let start = self.values.len();
        self.nested(value)?;
        if let Some(&(NULL | SOME)) = self.values.get(start) {
            // All that follows is such tags and a null, so the tag can be appended and moved.
            let _ = cbor(&mut self.values).tag(Tag::new(SOME_TAG.into()));
            self.values[start..].rotate_right(1);
        }
        Ok(())
    }

    #[inline]
    fn serialize_newtype_struct<V: Serialize + ?Sized>(self, _: Name, value: &V) -> Result {
        self.nested(value)
    }

    #[inline]
    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Result {
        self.name(variant);
        Ok(())
    }

    #[inline]
    fn serialize_newtype_variant<V>(self, _: Name, _: u32, variant: Name, value: &V) -> Result
    where
        V: Serialize + ?Sized,
    {
        self.variant(variant);
        self.nested(value).map_err(|error| error.in_field(variant))
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Result<Items<'a>> {
        self.open(Kind::Array, len.unwrap_or(0), None)
    }

    #[inline]
    fn serialize_tuple(self, len: usize) -> Result<Items<'a>> {
        self.open(Kind::Array, len, None)
    }

    #[inline]
    fn serialize_tuple_struct(self, _: Name, len: usize) -> Result<Items<'a>> {
        self.open(Kind::Array, len, None)
    }

    #[inline]
    fn serialize_tuple_variant(self, _: Name, _: u32, name: Name, len: usize) -> Result<Items<'a>> {
        self.open(Kind::Array, len, Some(name))
    }

    #[inline]
    fn serialize_map(self, len: Option<usize>) -> Result<Items<'a>> {
        self.open(Kind::Map, len.unwrap_or(0), None)
    }

    #[inline]
    fn serialize_struct(self, _: Name, len: usize) -> Result<Items<'a>> {
        self.open(Kind::Map, len, None)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: Name,
        _: u32,
        name: Name,
        len: usize,
    ) -> Result<Items<'a>> {
        self.open(Kind::Map, len, Some(name))
    }
}

macro_rules! items {
    ($($trait:ident::$method:ident($($field:ident)?) $({$($more:tt)*})?,)*) => {$(
        impl ser::$trait for Items<'_> {
            type Ok = ();
            type Error = CodecError;

            #[inline]
            fn $method<V: Serialize + ?Sized>(&mut self, $($field: Name,)? value: &V) -> Result {
                self.item(value, None$(.or(Some($field)))?)
            }

            #[inline]
            fn end(self) -> Result {
                self.close()
            }

            $($($more)*)?
        }
    )*};
}

items! {
    SerializeSeq::serialize_element(),
    SerializeTuple::serialize_element(),
    SerializeTupleStruct::serialize_field(),
    SerializeTupleVariant::serialize_field(),
    SerializeStruct::serialize_field(field),
    SerializeStructVariant::serialize_field(field),
    SerializeMap::serialize_value() {
        fn serialize_key<K: Serialize + ?Sized>(&mut self, key: &K) -> Result {
            key.serialize(&mut *self.encoder)
        }
    },
}
