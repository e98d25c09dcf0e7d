//! What both kinds of file share: numbered lines, comments, and errors.

use std::fmt;

/// What is wrong with a file, and where.
#[derive(Debug)]
pub struct Problem {
    line: usize,
    message: String,
}

impl Problem {
    pub fn at(line: usize, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { line, message }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

/// The lines, numbered from 1. They end in LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// A line's code, without outer space, and the comment after its `#`.
pub fn split_comment(line: &str) -> (&str, &str) {
    let (code, comment) = line.split_once('#').unwrap_or((line, ""));
    (code.trim(), comment)
}
