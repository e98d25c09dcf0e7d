//! Reads input vectors, and moves them into and out of the lanes of words.

use super::circuit::Word;
use super::text::{self, Problem};

/// A value for each input.
#[derive(Debug)]
pub struct Vector {
    pub line: usize,
    pub bits: Vec<bool>,
}

/// Reads a vector of `width` bits from each line. Spaces and `_` may group the bits. Blank lines
/// are skipped, unless the circuit has no inputs, when they are all that a vector can be.
pub fn parse(text: &str, width: usize) -> Result<Vec<Vector>, Problem> {
    let lines = text::lines(text).filter(|(_, code)| !code.is_empty() || width == 0);
    lines
        .map(|(line, code)| match bits(code, width) {
            Ok(bits) => Ok(Vector { line, bits }),
            Err(message) => Err(Problem::at(line, message)),
        })
        .collect()
}

fn bits(code: &str, width: usize) -> Result<Vec<bool>, String> {
    let mut bits = Vec::with_capacity(width);
    for symbol in code.chars() {
        match symbol {
            '0' | '1' => bits.push(symbol == '1'),
            _ if symbol == '_' || symbol.is_whitespace() => {}
            _ => return Err(format!("a vector has only 0s and 1s, not {symbol:?}")),
        }
    }
    match bits.len() {
        found if found == width => Ok(bits),
        found => Err(format!(
            "expected a bit for each of the circuit's inputs ({width}), but found {found}"
        )),
    }
}

/// A word for each input, with `group[n]` in lane `n`. Spare lanes repeat the last vector, so
/// they cause no events of their own.
pub fn pack(group: &[Vector]) -> Vec<Word> {
    let mut words = vec![0; group[0].bits.len()];
    for (lane, vector) in group.iter().enumerate() {
        let is_last = lane + 1 == group.len();
        let lanes = if is_last { Word::MAX } else { 1 } << lane;
        for (word, &bit) in words.iter_mut().zip(&vector.bits) {
            *word |= lanes * Word::from(bit);
        }
    }
    words
}

/// A line of 0s and 1s for each of the first `lanes` lanes.
pub fn unpack(words: &[Word], lanes: usize) -> String {
    let mut text = String::with_capacity((words.len() + 1) * lanes);
    for lane in 0..lanes {
        let digit = |word: &Word| char::from(b'0' + (word >> lane & 1) as u8);
        text.extend(words.iter().map(digit));
        text.push('\n');
    }
    text
}
