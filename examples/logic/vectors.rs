//! Reads input vectors, and moves them into and out of the lanes of words.

use super::circuit::Word;
use super::text::{self, Problem};

/// What a spreadsheet writes after a `#` in a cell whose formula has failed. Taken for a comment, it
/// would drop its row, and each later output would stand beside the wrong vector.
const FAILED_CELLS: &[&str] = &["DIV/0!", "N/A", "NAME?", "NULL!", "NUM!", "REF!", "VALUE!"];

/// A value for each input.
#[derive(Debug)]
pub struct Vector {
    pub line: usize,
    pub bits: Vec<bool>,
}

/// Reads a vector of `width` bits from each line. Spaces, `_`, `,` and `;` may part the bits. Blank
/// lines are skipped, unless the circuit has no inputs, when they are all that a vector can be.
pub fn parse(text: &str, width: usize) -> Result<Vec<Vector>, Problem> {
    let mut vectors = Vec::new();
    for (line, text) in text::lines(text) {
        let (code, comment) = text::split_comment(text);
        if let Some(cell) = FAILED_CELLS.iter().find(|cell| comment.starts_with(*cell)) {
            let message = format!("a vector has only 0s and 1s, not the spreadsheet error #{cell}");
            return Err(Problem::at(line, message));
        }
        if !code.is_empty() || width == 0 {
            let bits = bits(code, width).map_err(|message| Problem::at(line, message))?;
            vectors.push(Vector { line, bits });
        }
    }
    Ok(vectors)
}

fn bits(code: &str, width: usize) -> Result<Vec<bool>, String> {
    let mut bits = Vec::with_capacity(width);
    for symbol in code.chars() {
        match symbol {
            '0' | '1' => bits.push(symbol == '1'),
            '_' | ',' | ';' => {}
            _ if symbol.is_whitespace() => {}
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
