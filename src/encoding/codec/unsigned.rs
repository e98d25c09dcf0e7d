//! Unsigned integers, which are most of a row or of mail. `minicbor`'s own functions for them are
//! not inlined, and took a tenth of the time of a cluster with cheap events.

/// The first byte of a number that follows in one byte. The next three are for two, four and eight.
const ONE_BYTE: u8 = 24;

#[inline(always)]
pub(super) fn write(number: u64, bytes: &mut Vec<u8>) {
    if number < ONE_BYTE.into() {
        return bytes.push(number as u8);
    }
    let size = u8::from(number > 0xFF) + u8::from(number > 0xFFFF) + u8::from(number > 0xFFFF_FFFF);
    let mut item = [ONE_BYTE + size; 9];
    item[1..].copy_from_slice(&(number << (64 - (8 << size))).to_be_bytes());
    // A copy of one length needs no branch.
    let end = bytes.len() + 1 + (1 << size);
    bytes.extend_from_slice(&item);
    bytes.truncate(end);
}

/// `None`, with nothing taken, if the next item is something else, or is near the end of the input.
#[inline(always)]
pub(super) fn read(cbor: &mut minicbor::Decoder<'_>) -> Option<u64> {
    let at = cbor.position();
    let &[first, ref rest @ ..] = cbor.input().get(at..)?.first_chunk::<9>()?;
    let (number, len) = match first.checked_sub(ONE_BYTE) {
        None => (first.into(), 0),
        Some(size @ ..4) => (u64::from_be_bytes(*rest) >> (64 - (8 << size)), 1 << size),
        Some(_) => return None,
    };
    cbor.set_position(at + 1 + len);
    Some(number)
}

#[cfg(test)]
mod tests {
    #[test]
    fn they_agree_with_minicbor() {
        let powers = (0..64).flat_map(|bits| [(1_u64 << bits) - 1, 1 << bits]);
        for number in powers.chain([23, 24, u64::MAX]) {
            let mut bytes = Vec::new();
            super::write(number, &mut bytes);
            assert_eq!(bytes, minicbor::to_vec(number).unwrap());
            let len = bytes.len();
            bytes.extend([0xFF; 8]);
            let mut cbor = minicbor::Decoder::new(&bytes);
            assert_eq!(
                (super::read(&mut cbor), cbor.position()),
                (Some(number), len)
            );
        }
    }
}
