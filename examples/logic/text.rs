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

/// The lines, numbered from 1, without `#` comments and outer space. They end in LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let code = lines.map(|line| line.split_once('#').map_or(line, |(code, _)| code).trim());
    (1..).zip(code)
}
