//! From CBOR to serde.

use std::borrow::Cow;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use super::error::CodecError;
use super::{MAX_DEPTH, NAME_TAG, NULL, SHORT_NAMES, SOME, unsigned};

type Result<T = ()> = std::result::Result<T, CodecError>;
type Name = &'static str;

/// The first bytes of some CBOR items.
const FIRST_NAME: u8 = 0xE0;
const LAST_SHORT_NAME: u8 = FIRST_NAME + SHORT_NAMES - 1;
const LONG_NAME: u8 = 0xC0 | NAME_TAG;
const F64: u8 = 0xFB;

/// The most elements that a collection is told to make room for, before it has seen any.
const MAX_HINT: u64 = 4096;

/// Takes the values of a block in turn.
pub(crate) struct Decoder<'de> {
    cbor: minicbor::Decoder<'de>,
    names: Cow<'de, [&'de str]>,
    depth: u32,
}

impl<'de> Decoder<'de> {
    pub(crate) fn new(block: &'de [u8]) -> Result<Self> {
        let mut cbor = minicbor::Decoder::new(block);
        let count = definite(cbor.array()?)?;
        let names = (0..count).map(|_| Ok(cbor.str()?)).collect::<Result<_>>()?;
        let depth = 0;
        Ok(Self { cbor, names, depth })
    }

    /// Reads `values` that have no names ahead of them, and refer to these.
    #[inline]
    pub(super) fn with_names(values: &'de [u8], names: &'de [&'de str]) -> Self {
        Self {
            cbor: minicbor::Decoder::new(values),
            names: names.into(),
            depth: 0,
        }
    }

    /// The next value. After an error the rest of the block cannot be read.
    #[inline]
    pub(crate) fn take<V: Deserialize<'de>>(&mut self) -> Result<V> {
        V::deserialize(self)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.cbor.position() == self.cbor.input().len()
    }

    #[inline]
    fn peek(&self) -> Result<u8> {
        let next = self.cbor.input().get(self.cbor.position()).copied();
        next.ok_or_else(|| CodecError::new("a value is missing"))
    }

    #[inline]
    fn skip_byte(&mut self) {
        self.cbor.set_position(self.cbor.position() + 1);
    }

    /// Text, or a reference to a name.
    #[inline]
    fn text(&mut self) -> Result<&'de str> {
        let number = match self.peek()? {
            byte @ FIRST_NAME..=LAST_SHORT_NAME => {
                self.skip_byte();
                usize::from(byte - FIRST_NAME)
            }
            LONG_NAME => {
                self.skip_byte();
                self.cbor.u32()? as usize
            }
            _ => return Ok(self.cbor.str()?),
        };
        let name = self.names.get(number).copied();
        name.ok_or_else(|| CodecError::new("a name is not in its block's list"))
    }

    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(CodecError::too_deep());
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    #[inline]
    fn items<V: Visitor<'de>>(&mut self, is_map: bool, visitor: V) -> Result<V::Value> {
        let len = definite(if is_map {
            self.cbor.map()?
        } else {
            self.cbor.array()?
        })?;
        self.nested(|decoder| {
            let (taken, key) = (0, 0);
            let mut items = Items {
                decoder,
                len,
                taken,
                key,
            };
            let value = match is_map {
                true => visitor.visit_map(&mut items),
                false => visitor.visit_seq(&mut items),
            };
            match items.taken {
                taken if taken < len && value.is_ok() => Err(too_many(len, taken)),
                _ => value,
            }
        })
    }

    /// Apart from the values that nest, so that their frames on the stack stay small.
    #[inline]
    fn scalar<V: Visitor<'de>>(&mut self, first: u8, visitor: V) -> Result<V::Value> {
        match first {
            0x00..=0x1B => visitor.visit_u64(self.cbor.u64()?),
            0x20..=0x3B | 0xC3 => {
                let number = self.cbor.i128()?;
                match i64::try_from(number) {
                    Ok(number) => visitor.visit_i64(number),
                    Err(_) => visitor.visit_i128(number),
                }
            }
            0xC2 => visitor.visit_u128(self.cbor.u128()?),
            0x40..=0x5B => visitor.visit_borrowed_bytes(self.cbor.bytes()?),
            0xF4 | 0xF5 => visitor.visit_bool(self.cbor.bool()?),
            0xFA => visitor.visit_f32(self.cbor.f32()?),
            F64 => visitor.visit_f64(self.cbor.f64()?),
            NULL => {
                self.skip_byte();
                visitor.visit_unit()
            }
            _ => visitor.visit_borrowed_str(self.text()?),
        }
    }

    /// Adds to the path of `error` the key of a map that was read at `position`.
    #[cold]
    fn under_key(&mut self, position: usize, error: CodecError) -> CodecError {
        self.cbor.set_position(position);
        match self.cbor.probe().i128() {
            Ok(number) => error.in_element(number),
            Err(_) => error.in_field(self.text().unwrap_or("?")),
        }
    }
}

fn definite(len: Option<u64>) -> Result<u64> {
    len.ok_or_else(|| CodecError::new("a collection has no length"))
}

#[cold]
fn too_many(len: u64, taken: u64) -> CodecError {
    CodecError::new(format_args!("it has {len} elements, expected {taken}"))
}

macro_rules! unsigned {
    ($($method:ident)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match unsigned::read(&mut self.cbor) {
                Some(number) => visitor.visit_u64(number),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = CodecError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.peek()? {
            first @ 0x80..=0xBF => self.items(first >= 0xA0, visitor),
            SOME => self.deserialize_option(visitor),
            first => self.scalar(first, visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let first = self.peek()?;
        if let NULL | SOME = first {
            self.skip_byte();
        }
        match first {
            NULL => visitor.visit_none(),
            _ => self.nested(|decoder| visitor.visit_some(decoder)),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: Name, visitor: V) -> Result<V::Value> {
        self.nested(|decoder| visitor.visit_newtype_struct(decoder))
    }

    /// Serde would narrow a large `f64` to infinity.
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.peek()? == F64 {
            let wide = self.cbor.probe().f64()?;
            if wide.is_finite() && (wide as f32).is_infinite() {
                return Err(CodecError::new(format_args!(
                    "{wide:e} does not fit in f32"
                )));
            }
        }
        self.deserialize_any(visitor)
    }

    /// Serde would fill the fields from an array by position, which is right only by luck.
    #[inline]
    fn deserialize_struct<V>(self, _: Name, _: &[Name], visitor: V) -> Result<V::Value>
    where
        V: Visitor<'de>,
    {
        match self.peek()? {
            0x80..=0x9F => Err(de::Error::invalid_type(de::Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    #[inline]
    fn deserialize_enum<V>(self, _: Name, _: &[Name], visitor: V) -> Result<V::Value>
    where
        V: Visitor<'de>,
    {
        let has_content = match self.peek()? {
            0xA1 => true,
            0x60..=0x7B | LONG_NAME | FIRST_NAME..=LAST_SHORT_NAME => false,
            // It is not a variant, and the visitor says best what it is.
            _ => return self.deserialize_any(visitor),
        };
        if has_content {
            self.skip_byte();
        }
        let name = self.text()?;
        let content = has_content.then_some(self);
        visitor.visit_enum(Variant { name, content })
    }

    unsigned!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u128 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

/// An array or a map that is being read.
struct Items<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    len: u64,
    taken: u64,
    /// Where the latest key is.
    key: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = CodecError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.taken == self.len {
            return Ok(None);
        }
        self.taken += 1;
        let element = seed.deserialize(&mut *self.decoder);
        element
            .map(Some)
            .map_err(|error| error.in_element(self.taken - 1))
    }

    fn size_hint(&self) -> Option<usize> {
        Some((self.len - self.taken).min(MAX_HINT) as usize)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = CodecError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.taken == self.len {
            return Ok(None);
        }
        self.taken += 1;
        self.key = self.decoder.cbor.position();
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let value = seed.deserialize(&mut *self.decoder);
        value.map_err(|error| self.decoder.under_key(self.key, error))
    }

    fn size_hint(&self) -> Option<usize> {
        de::SeqAccess::size_hint(self)
    }
}

/// A variant whose name has been read.
struct Variant<'a, 'de> {
    name: &'de str,
    content: Option<&'a mut Decoder<'de>>,
}

impl<'de> Variant<'_, 'de> {
    #[inline]
    fn content<T>(self, read: impl FnOnce(&mut Decoder<'de>) -> Result<T>) -> Result<T> {
        let value = match self.content {
            Some(decoder) => decoder.nested(read),
            None => Err(CodecError::new("the variant was written with no content")),
        };
        value.map_err(|error| error.in_field(self.name))
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'_, 'de> {
    type Error = CodecError;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        let name = BorrowedStrDeserializer::<CodecError>::new(self.name);
        Ok((seed.deserialize(name)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, 'de> {
    type Error = CodecError;

    #[inline]
    fn unit_variant(self) -> Result {
        match self.content {
            None => Ok(()),
            Some(_) => self.content(Decoder::take),
        }
    }

    #[inline]
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        self.content(|decoder| seed.deserialize(decoder))
    }

    #[inline]
    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.content(|decoder| decoder.deserialize_any(visitor))
    }

    #[inline]
    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value> {
        self.content(|decoder| decoder.deserialize_struct("", fields, visitor))
    }
}
