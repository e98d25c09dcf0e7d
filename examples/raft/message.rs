//! What Raft's nodes send each other.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub term: u64,
    /// `None` in the entry with which a leader opens its term.
    pub command: Option<u64>,
}

/// A place in a log: the term of the entry before it, and the number of entries before it.
pub type Position = (u64, usize);

#[derive(Clone, Copy, Debug)]
pub enum Message {
    AskVote {
        term: u64,
        end: Position,
    },
    Vote {
        term: u64,
    },
    Append {
        term: u64,
        at: Position,
        entry: Option<Entry>,
        commit: usize,
    },
    /// The logs agree in so many entries.
    Accept {
        term: u64,
        length: usize,
    },
    /// The logs agree in at most so many.
    Refuse {
        term: u64,
        length: usize,
    },
}

impl Message {
    /// The sender's term.
    pub fn term(self) -> u64 {
        let (Self::AskVote { term, .. }
        | Self::Vote { term }
        | Self::Append { term, .. }
        | Self::Accept { term, .. }
        | Self::Refuse { term, .. }) = self;
        term
    }
}
